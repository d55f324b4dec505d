"""Runs a trial set through the tracker's own calibration and tracking."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import hypot
from pathlib import Path

from tqdm import tqdm

from ...calibration.acceptance import CalibrationError
from ...calibration.geometry import Setup, angle_between_deg
from ...calibration.observation import Observation
from ...common.plane import Point
from ...device import Sample, Tracker
from ...device.sources import read_image
from ...device.vision.eye_region import with_crop
from .trials import Picture, Trial


@dataclass(frozen=True)
class AccuracyRun:
    """
    Attributes:
        inside: For each protocol, whether each valid sample's `error_mm` reached its target.
        errors_deg: For each protocol, each valid sample's miss as seen from the eyes.
        invalid: Test samples without gaze, by reason.
        refused: Trials whose calibration was refused. They are tracked uncalibrated.
    """

    predictions: dict[tuple[str, str], Point] = field(default_factory=dict)
    inside: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    errors_deg: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    invalid: Counter[str] = field(default_factory=Counter)
    refused: list[str] = field(default_factory=list)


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
            _record(run, trial, picture, tracker.locate(observe(picture.path, trial.setup)))
    return run


def _record(run: AccuracyRun, trial: Trial, picture: Picture, sample: Sample) -> None:
    if sample.x is None or sample.y is None or sample.error_mm is None:
        run.invalid[str(sample.reason)] += 1
        return
    run.predictions[trial.name, picture.name] = (sample.x, sample.y)
    (x, y), (width_mm, height_mm) = picture.target, trial.screen_mm
    run.inside[trial.protocol].append(
        hypot((sample.x - x) * width_mm, (sample.y - y) * height_mm) <= sample.error_mm
    )
    seen, true = trial.setup.point_mm([(sample.x, sample.y), picture.target]) - sample.head_mm
    run.errors_deg[trial.protocol].append(float(angle_between_deg(seen, true)))
