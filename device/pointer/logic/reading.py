"""Notices that the eyes are travelling along lines of text, in either direction."""

import math
from collections import deque
from itertools import pairwise

from .senses import Look

# Reading is several stretches of this length in which the gaze went on the same way, and not by leaps.
_STRETCH_S, _STRETCHES = 0.5, 3
_STRETCH_MM = (8.0, 60.0)
# The jitter of a steady look makes that pattern too, but only for a moment.
_SIGNS_S, _SIGNS_MEMORY_S = 0.5, 10.0
_CREEP_S = 0.25
# In the last stretch. The jitter of a steady look seldom goes so far.
_MOVING_MM = 20.0
_LEAP_RADII = 3.0
# A leap back to the start of a line is about this flat.
_RETURN_SLOPE = 0.5


class Reading:
    """
    Attributes:
        is_likely: From the first signs until the eyes leap out of the text. So it lasts through a stare.
        is_moving: Whether the eyes are going across the screen just now, as those at a target do not.
    """

    def __init__(self) -> None:
        self.is_likely = self.is_moving = False
        self._direction, self._signs_s = 1, 0.0
        self._trail: deque[tuple[float, complex]] = deque()

    @property
    def is_recent(self) -> bool:
        """For some seconds after that too, since a leap may have been the tracker's error."""
        return self.is_likely or self._signs_s >= _SIGNS_S

    def note_creep(self, shift_mm: complex) -> None:
        """The eyes have come this far in small steps."""
        self._signs_s += _CREEP_S * (abs(shift_mm.imag) < abs(shift_mm.real))
        self.is_likely = self.is_recent

    def follow(self, look: Look, time_s: float, step_s: float, leapt: bool) -> None:
        """`leapt` is whether the eyes came to this part of the screen in one leap."""
        before_s, before = self._trail[-1] if self._trail else (time_s, look.point)
        self._signs_s *= math.exp((before_s - time_s) / _SIGNS_MEMORY_S)
        if abs(leap := look.point - before) > _LEAP_RADII * look.radius_mm:
            self.is_likely &= abs(leap.imag) < _RETURN_SLOPE * -self._direction * leap.real
        self._trail.append((time_s, look.point))
        while time_s - self._trail[0][0] > _STRETCHES * _STRETCH_S:
            self._trail.popleft()
        places = [
            self._trail[(len(self._trail) - 1) * n // _STRETCHES][1].real for n in range(_STRETCHES + 1)
        ]
        self.is_moving = abs(places[-1] - places[-2]) > _MOVING_MM
        least_mm, most_mm = _STRETCH_MM
        for direction in (1, -1):
            if all(least_mm < direction * (after - before) < most_mm for before, after in pairwise(places)):
                self._signs_s += step_s
                self.is_likely, self._direction = self.is_recent or not leapt, direction
