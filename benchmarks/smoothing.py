"""What smoothing does to the gaze of someone who follows a dot, and to jumps that are put into it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import numpy as np

from ..calibration.sample import Sample
from ..common.arrays import Array
from ..common.errors import FovealError
from ..common.plane import Size
from ..common.tables import read_table
from ..device import Tracker
from ..device.sources import open_source
from ..device.stream.messages import Gaze
from ..device.stream.pipeline import Pipeline
from .report import format_table

_JUMP_MM = 150.0
# Each jump is put into an excerpt of its own, after enough of it for the smoother to settle.
_FRAMES_BEFORE_JUMP, _FRAMES_AFTER_JUMP = 45, 15


@dataclass
class Steadiness:
    """
    Attributes:
        steps_mm: From each frame to the next, less the dot's own step.
        lags_frames: For each saccade, how many frames pass before the point has gone half of the way.
        wild_mm: For each wild frame, the furthest that it takes the point from where it would have been.
    """

    steps_mm: list[float] = field(default_factory=list)
    lags_frames: list[int] = field(default_factory=list)
    wild_mm: list[float] = field(default_factory=list)


def track_pursuit(video: Path, tracker: Tracker) -> tuple[list[Sample], Array]:
    """The samples, and the dot's place at each, from the CSV of the video's name."""
    dots = [(row.number("x"), row.number("y")) for row in read_table(video.with_suffix(".csv"), ("x", "y"))]
    with open_source(video) as source:
        samples = [
            tracker.process(frame.pixels, frame.time_s) for frame, _ in zip(source, dots, strict=False)
        ]
    return samples, np.array(dots[: len(samples)])


def measure_smoothing(
    pursuits: Sequence[tuple[list[Sample], Array]], screen_mm: Size
) -> dict[str, Steadiness]:
    unsmoothed, smoothed = results = Steadiness(), Steadiness()
    length = _FRAMES_BEFORE_JUMP + _FRAMES_AFTER_JUMP
    for samples, dots in pursuits:
        for result, points_mm in zip(results, _points_mm(samples, screen_mm), strict=True):
            steps_mm = np.hypot(*np.diff(points_mm - dots * screen_mm, axis=0).T)
            result.steps_mm += steps_mm[np.isfinite(steps_mm)].tolist()
        for first in range(0, len(samples) - length + 1, length):
            excerpt = samples[first : first + length]
            if not all(sample.valid for sample in excerpt[_FRAMES_BEFORE_JUMP:]):
                continue
            saccade, wild = (_moved_mm(excerpt, count, screen_mm) for count in (_FRAMES_AFTER_JUMP, 1))
            for result, saccade_mm, wild_mm in zip(results, saccade, wild, strict=True):
                result.lags_frames.append(int(np.argmax(np.r_[saccade_mm, math.inf] > _JUMP_MM / 2)))
                result.wild_mm.append(wild_mm.max())
    if not smoothed.lags_frames:
        raise FovealError(f"The videos need {length} frames in a row with gaze.")
    return {"x, y": unsmoothed, "smooth_x, smooth_y": smoothed}


def format_smoothing(results: dict[str, Steadiness]) -> str:
    rows = [
        [name, f"{median(each.steps_mm):.2f}", f"{median(each.lags_frames):g}", f"{median(each.wild_mm):.1f}"]
        for name, each in results.items()
    ]
    return format_table(("median", "jitter mm", "saccade lag frames", "wild frame mm"), rows)


def _moved_mm(excerpt: list[Sample], frame_count: int, screen_mm: Size) -> Array:
    """[unsmoothed and smoothed, frames from the jump]: what a jump that lasts `frame_count` changes."""
    jumped = list(excerpt)
    for index in range(_FRAMES_BEFORE_JUMP, _FRAMES_BEFORE_JUMP + frame_count):
        jumped[index] = replace(excerpt[index], x=(excerpt[index].x or 0) + _JUMP_MM / screen_mm[0])
    moved_mm = _points_mm(jumped, screen_mm) - _points_mm(excerpt, screen_mm)
    return np.linalg.norm(moved_mm[:, _FRAMES_BEFORE_JUMP:], axis=-1)


def _points_mm(samples: list[Sample], screen_mm: Size) -> Array:
    """[unsmoothed and smoothed, frames, x and y], with NaN where there is no gaze."""
    pipeline = Pipeline(screen_mm)
    messages = [m for frame, each in enumerate(samples) for m in pipeline.add(each, each.time_s or 0, frame)]
    points = [((m.x, m.y), (m.smooth_x, m.smooth_y)) for m in messages if isinstance(m, Gaze)]
    return np.array(points, float).swapaxes(0, 1) * screen_mm
