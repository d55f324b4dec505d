"""A trial set: pictures of known targets, split into calibration and test under named protocols."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from ...calibration.geometry import Setup
from ...common.plane import Point
from ...common.tables import TRIAL_COLUMNS, read_table, write_table

PREDICTION_COLUMNS = ("trial", "image", "x", "y")

# By trial and image name. A frame without gaze is missing.
Predictions = Mapping[tuple[str, str], Point]


@dataclass(frozen=True)
class Picture:
    name: str
    path: Path
    target: Point

    @property
    def person(self) -> str:
        """A session is a folder, and sessions that lie side by side are one person's."""
        return self.path.absolute().parent.parent.name


@dataclass(frozen=True)
class Trial:
    protocol: str
    name: str
    screen_mm: Point
    calibration: list[Picture] = field(default_factory=list)
    test: list[Picture] = field(default_factory=list)
    # Only where the camera's place and lens were measured.
    measured_setup: Setup | None = None

    @property
    def setup(self) -> Setup:
        return self.measured_setup or Setup(self.screen_mm)

    def error_percent(self, picture: Picture, point: Point | None) -> float:
        """Of the screen's diagonal. A point is clipped to the screen, and a missing one is its centre."""
        misses_mm = (
            (min(max(seen, 0.0), 1.0) - true) * side_mm
            for seen, true, side_mm in zip(point or (0.5, 0.5), picture.target, self.screen_mm, strict=True)
        )
        return 100 * math.hypot(*misses_mm) / math.hypot(*self.screen_mm)


def read_trials(path: Path) -> list[Trial]:
    trials: dict[str, Trial] = {}
    for row in read_table(path, TRIAL_COLUMNS):
        stated = Trial(
            row.text("protocol"), row.text("trial"), (row.number("width_mm"), row.number("height_mm"))
        )
        trial = trials.setdefault(stated.name, stated)
        if (trial.protocol, trial.screen_mm) != (stated.protocol, stated.screen_mm):
            raise row.error(f"trial {trial.name!r} had another protocol or screen on an earlier line.")
        pictures = {"calibration": trial.calibration, "test": trial.test}.get(row.text("role").casefold())
        if pictures is None:
            raise row.error(f"role is {row.text('role')!r}, but must be calibration or test.")
        target = (row.screen_fraction("x"), row.screen_fraction("y"))
        pictures.append(Picture(row.text("image"), row.existing_file("image"), target))
    return [trial for trial in trials.values() if trial.test]


def score(trials: Sequence[Trial], predictions: Predictions) -> dict[str, float]:
    """Each protocol's error, averaged within each trial and then over trials, fewest targets first."""
    errors = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: len({picture.target for picture in trial.calibration})):
        errors[trial.protocol].append(
            fmean(
                trial.error_percent(picture, predictions.get((trial.name, picture.name)))
                for picture in trial.test
            )
        )
    return {protocol: fmean(by_trial) for protocol, by_trial in errors.items()}


def write_predictions(path: Path, trials: Sequence[Trial], predictions: Predictions) -> None:
    with write_table(path, PREDICTION_COLUMNS) as write_row:
        for trial in trials:
            for picture in trial.test:
                point = predictions.get((trial.name, picture.name))
                x, y = (round(value, 5) for value in point) if point else (None, None)
                write_row([trial.name, picture.name, x, y])
