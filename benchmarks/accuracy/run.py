"""Runs a trial set through the tracker's own calibration and tracking."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from ...calibration.acceptance import CalibrationError
from ...calibration.geometry import Setup
from ...calibration.observation import Observation
from ...common.plane import Point
from ...device import Sample, Tracker
from ...device.sources import read_image
from ...device.vision.eye_region import with_crop
from .trials import Trial


@dataclass(frozen=True)
class AccuracyRun:
    """
    Attributes:
        samples: Each test picture's, by the names of its trial and itself.
        refused: Trials whose calibration was refused. They are tracked uncalibrated.
    """

    samples: dict[tuple[str, str], Sample] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)

    @property
    def predictions(self) -> dict[tuple[str, str], Point]:
        return {key: (s.x, s.y) for key, s in self.samples.items() if s.x is not None and s.y is not None}

    @property
    def invalid(self) -> Counter[str]:
        """Test samples without gaze, by reason."""
        return Counter(str(sample.reason) for sample in self.samples.values() if not sample.valid)


def run_trials(trials: Sequence[Trial], make_tracker: Callable[[Setup], Tracker]) -> AccuracyRun:
    """Every picture is a still. What the network saw in it is the same in every trial, so it runs once."""
    run = AccuracyRun()
    trackers = {setup: make_tracker(setup) for setup in {trial.setup for trial in trials}}

    @cache
    def observe(path: Path, setup: Setup) -> Observation:
        image = read_image(path)
        return with_crop(trackers[setup].observe(image), image)

    for trial in tqdm(trials, unit="trial", disable=None, leave=False):
        tracker = trackers[trial.setup]
        tracker.use(None, trial.setup)
        if trial.calibration:
            try:
                tracker.fit((observe(each.path, trial.setup), each.target) for each in trial.calibration)
            except CalibrationError:
                run.refused.append(trial.name)
        for picture in tqdm(trial.test, unit="picture", disable=None, delay=2, leave=False):
            run.samples[trial.name, picture.name] = tracker.locate(observe(picture.path, trial.setup))
    return run


@contextmanager
def runnable(model: Path | None, backend: str) -> Iterator[Callable[[Setup], Tracker]]:
    """Makes trackers of a model, or of a checkpoint from `foveal train`, which then runs in float."""
    if model is None or not model.is_file():
        yield lambda setup: Tracker(setup=setup, model=model, backend=backend)
        return
    from ...export.exporter import write_float_model
    from ...training.networks.eye import load_network

    with TemporaryDirectory() as folder:
        write_float_model(load_network(model), Path(folder))
        yield lambda setup: Tracker(setup=setup, model=folder, backend=backend, precision="float")
