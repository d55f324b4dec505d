"""Steadies the gaze point within a fixation, and lets go of it at a saccade."""

import math

from ...calibration.sample import MAX_GAP_S
from ...common.plane import Point
from .saccade_threshold import SaccadeThreshold

_TIME_CONSTANT_S = 0.15


class Smoother:
    """An average that forgets with elapsed time, so that dropped frames and the rate do not matter."""

    def __init__(self, threshold: SaccadeThreshold) -> None:
        self._threshold = threshold
        self._smooth = (0.0, 0.0)
        self._time_s, self._weight = -math.inf, 0.0

    def add(self, point: Point, time_s: float) -> Point:
        elapsed_s = time_s - self._time_s
        if elapsed_s > MAX_GAP_S or self._threshold.separates(point, self._smooth):
            self._weight = 0.0
        self._weight = self._weight * math.exp(-elapsed_s / _TIME_CONSTANT_S) + 1
        x, y = (old + (new - old) / self._weight for old, new in zip(self._smooth, point, strict=True))
        self._smooth, self._time_s = (x, y), time_s
        return self._smooth
