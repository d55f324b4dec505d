"""Hands the same decoded pixels to each tracker's worker, and takes back what it measured."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...common.arrays import Array
from ...device.sources import read_image
from ..accuracy.trials import Predictions, Trial
from ..child import run_child
from ..clip import Clip, demo_calibration
from ..timing import Timing
from . import worker

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
# Otherwise glibc may hand each frame's memory back to the system, and page faults double a decoder's time.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


@dataclass(frozen=True)
class Speed:
    timing: Timing
    valid_share: float


class Job:
    """The input as arrays in `folder`, so that no tracker depends on the decoder in its own environment."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved_count = 0
        self.content: dict[str, list] = {
            "calibration": [(self._save(image), target) for image, target in demo_calibration()],
            "clips": [],
            "trials": [],
        }

    def add_clip(self, clip: Clip, min_frames: int, buffer_kinds: Sequence[str | None] = (None,)) -> None:
        """It is played once as each of `BUFFER_KINDS` that is named. None is already decoded."""
        played = {"frames": self._save(clip.images), "playlist": clip.playlist(min_frames)}
        self.content["clips"] += [{**played, "buffer": kind} for kind in buffer_kinds]

    def add_trials(self, trials: Sequence[Trial]) -> None:
        paths = {picture.path for trial in trials for picture in (*trial.calibration, *trial.test)}
        saved = {path: self._save(_read_colour(path)) for path in paths}
        self.content["trials"] += [
            {
                "name": trial.name,
                "calibration": [(saved[picture.path], picture.target) for picture in trial.calibration],
                "test": [(saved[picture.path], picture.name) for picture in trial.test],
            }
            for trial in trials
        ]

    def _save(self, pixels: Array | list[Array]) -> str:
        self._saved_count += 1
        name = f"{self._saved_count}.npy"
        np.save(self.folder / name, pixels)
        return name


@dataclass(frozen=True)
class Contestant:
    """A tracker that is installed and ready to run.

    Attributes:
        adapter: Its adapter's module. With a leading dot, one in this package.
        settings: The adapter's arguments.
        gives_gaze: False for a reference that is only timed.
        has_foveal: Whether `python` has Foveal installed. If not, it borrows `benchmarks` from this one.
    """

    name: str
    version: str
    python: Path
    adapter: str
    settings: dict[str, Any] = field(default_factory=dict)
    gives_gaze: bool = True
    has_foveal: bool = False

    @classmethod
    def foveal(cls, backend: str, model: Path | None) -> "Contestant":
        settings = {"backend": backend, "model": model and str(model.absolute())}
        return cls(
            "Foveal", version("foveal"), Path(sys.executable), ".foveal_adapter", settings, has_foveal=True
        )

    def run(self, job: Job) -> tuple[list[Speed], Predictions]:
        """Its speed on each of the job's clips, and its gaze in the job's trials."""
        content = {**job.content, "adapter": self.adapter, "settings": self.settings}
        (job.folder / worker.JOB_NAME).write_text(json.dumps(content), encoding="utf-8")
        module, environment = worker.__name__, os.environ | _ONE_THREAD | _KEEP_MEMORY
        if not self.has_foveal:
            module = module.removeprefix("foveal.")
            environment["PYTHONPATH"] = str(Path(__file__).parents[2])
        run_child([self.python, "-m", module], f"run {self.name}", cwd=job.folder, env=environment)

        result_path = job.folder / worker.RESULT_NAME
        result = json.loads(result_path.read_bytes())
        result_path.unlink()
        speeds = [Speed(Timing(**speed["timing"]), speed["valid_share"]) for speed in result["speeds"]]
        return speeds, {(trial, picture): (x, y) for trial, picture, x, y in result["predictions"]}


def _read_colour(path: Path) -> Array:
    image = read_image(path)
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
