"""Steadies the gaze point within a fixation, and lets go of it at a saccade."""

import math

from ...calibration.sample import MAX_GAP_S
from ...common.plane import Point
from .saccade_threshold import SaccadeThreshold

_TIME_CONSTANT_S = 0.15
# Gaze that keeps moving never agrees with itself, and is followed all the same.
_MAX_HOLD_S = 0.15


class Smoother:
    """An average of an average. Both forget with elapsed time, so dropped frames and the rate do not matter.

    One sample cannot tell a saccade from a wild frame, so the point jumps only when two agree.
    """

    def __init__(self, threshold: SaccadeThreshold) -> None:
        self._threshold = threshold
        self._once = self._twice = (0.0, 0.0)
        self._far_off: Point | None = None
        self._time_s, self._weight = -math.inf, 0.0

    def add(self, point: Point, time_s: float) -> Point:
        elapsed_s, far_off, self._far_off = time_s - self._time_s, self._far_off, None
        if elapsed_s > MAX_GAP_S:
            self._weight = 0.0
        elif self._threshold.separates(point, self._once):
            if far_off and not self._threshold.separates(point, far_off):
                self._once, self._twice, self._weight = far_off, far_off, 1.0
            elif far_off and elapsed_s > _MAX_HOLD_S:
                self._weight = 0.0
            else:
                self._far_off = point
                return self._twice
        self._weight = self._weight * math.exp(-elapsed_s / _TIME_CONSTANT_S) + 1
        self._once = _towards(self._once, point, 1 / self._weight)
        self._twice, self._time_s = _towards(self._twice, self._once, 1 / self._weight), time_s
        return self._twice


def _towards(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
