"""What the tracker really made of real people: its errors across a screen, and its jitter through time."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...calibration.geometry import LAPTOP_SCREEN_MM, Setup
from ...calibration.sample import Sample
from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.plane import Size
from ...device import Tracker
from ...device.sources import open_source
from ..accuracy.run import run_trials
from ..accuracy.trials import Trial

DISTANCE_MM = 500.0
RATE_HZ = 30
# What is slower than this is taken for the person's own doing, and the rest for jitter.
TREND_S = 3.0
_RATE_TOLERANCE = 0.1


@dataclass(frozen=True)
class Sitting:
    """One person's errors at one sitting, with one calibration. Places and errors are complex millimetres."""

    person: str
    screen_mm: Size
    places: Array
    errors: Array

    def error_at(self, place: complex) -> complex:
        """Nearly that of the nearest target, so that errors are joined up but hardly averaged."""
        weights = 1 / (np.abs(self.places - place) + 1) ** 4
        return complex(weights @ self.errors / weights.sum())


@dataclass(frozen=True)
class Jitter:
    """A video's frame: its sample, which has the blinks, and how far gaze and head were from their trends."""

    sample: Sample
    gaze_mm: complex
    head_mm: complex


def read_sittings(trials: Sequence[Trial], make_tracker: Callable[[Setup], Tracker]) -> list[Sitting]:
    """A sitting is a folder of test pictures, and a person is the folder above."""
    predictions, sittings = run_trials(trials, make_tracker).predictions, []
    for trial in trials:
        seen = defaultdict(lambda: defaultdict(list))
        for picture in trial.test:
            if point := predictions.get((trial.name, picture.name)):
                seen[picture.path.parent][picture.target].append(point)
        for folder, by_target in seen.items():
            to_mm = np.array(trial.screen_mm) * (1, 1j)
            places = np.array(list(by_target)) @ to_mm
            points = np.array([np.median(points, axis=0) for points in by_target.values()]) @ to_mm
            sittings.append(Sitting(folder.parent.name, trial.screen_mm, places, points - places))
    if not sittings:
        raise FovealError("No gaze was found in any test picture of these trials.")
    return sittings


def read_jitter(video: Path, make_tracker: Callable[[Setup], Tracker]) -> list[Jitter]:
    tracker = make_tracker(Setup(LAPTOP_SCREEN_MM))
    with open_source(video) as source:
        samples = [tracker.process(frame.image, frame.time_s) for frame in source]
    if sum(sample.valid for sample in samples) < 2 * TREND_S * RATE_HZ:
        raise FovealError(f"{video} must show someone's gaze for {2 * TREND_S:g} s or more.")
    duration_s = (samples[-1].time_s or 0) - (samples[0].time_s or 0)
    if not math.isclose(duration_s * RATE_HZ, len(samples) - 1, rel_tol=_RATE_TOLERANCE):
        raise FovealError(f"{video} must be a video of about {RATE_HZ} frames a second.")
    # NumPy makes each None a NaN.
    angles_deg = np.array([(each.yaw_deg, each.pitch_deg) for each in samples], float)
    heads_mm = np.array([(each.head_x_mm, each.head_y_mm) for each in samples], float)
    gaze_mm = _about_trend(np.radians(angles_deg) * DISTANCE_MM) @ (1, -1j)
    head_mm = _about_trend(heads_mm) @ (-1, 1j)
    return list(map(Jitter, samples, gaze_mm.tolist(), head_mm.tolist()))


def _about_trend(values: Array) -> Array:
    frames, half = np.arange(len(values)), round(TREND_S * RATE_HZ / 2)
    known = ~np.isnan(values[:, 0])
    filled = np.stack([np.interp(frames, frames[known], axis[known]) for axis in values.T], 1)
    windows = sliding_window_view(np.pad(filled, ((half, half), (0, 0)), "edge"), 2 * half + 1, axis=0)
    return filled - np.median(windows, -1)
