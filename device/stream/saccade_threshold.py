"""Tells a move of the eyes from the noise of a camera."""

import math
from collections import deque
from statistics import median

from ...calibration.sample import MAX_GAP_S
from ...common.plane import Point, Size

_MIN_SACCADE_DEG = 1.5
# Round normal noise passes 2.5 median steps about once in 5,000 samples.
_SACCADE_IN_STEPS = 2.5
_STEPS_REMEMBERED = 45


class SaccadeThreshold:
    """It measures unsmoothed gaze, so no choice of filter can change it."""

    def __init__(self, screen_mm: Size) -> None:
        self._screen_mm = screen_mm
        self._distance_mm = math.inf
        self._steps_deg: deque[float] = deque(maxlen=_STEPS_REMEMBERED)
        self._last, self._last_s = (0.0, 0.0), -math.inf
        self._threshold_deg = _MIN_SACCADE_DEG

    def add(self, point: Point, distance_mm: float, time_s: float) -> None:
        self._distance_mm = distance_mm
        if time_s - self._last_s <= MAX_GAP_S:
            # Most steps are within fixations, so their median measures the noise.
            self._steps_deg.append(self._apart_deg(point, self._last))
            if len(self._steps_deg) > 4:
                self._threshold_deg = max(_MIN_SACCADE_DEG, _SACCADE_IN_STEPS * median(self._steps_deg))
        self._last, self._last_s = point, time_s

    def separates(self, first: Point, second: Point) -> bool:
        """Whether they are further apart than noise explains."""
        return self._apart_deg(first, second) > self._threshold_deg

    def _apart_deg(self, first: Point, second: Point) -> float:
        """Near enough for the short steps that matter here."""
        width_mm, height_mm = self._screen_mm
        apart_mm = math.hypot((first[0] - second[0]) * width_mm, (first[1] - second[1]) * height_mm)
        return math.degrees(apart_mm / self._distance_mm)
