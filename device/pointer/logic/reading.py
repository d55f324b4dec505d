"""Notices that the eyes are travelling along lines of text, in either direction."""

from collections import deque
from itertools import pairwise

from .senses import Look

# Reading is several stretches of this length in which the gaze went on the same way, and not by leaps.
_STRETCH_S, _STRETCHES = 0.5, 3
_STRETCH_MM = (8.0, 60.0)
_LEAP_RADII = 3.0
# A leap back to the start of a line is about this flat.
_RETURN_SLOPE = 0.5


class Reading:
    """
    Attributes:
        is_likely: From the first signs until the eyes leap out of the text. So it lasts through a stare.
    """

    def __init__(self) -> None:
        self.is_likely = False
        self._direction = 1
        self._trail: deque[tuple[float, complex]] = deque()

    def follow(self, look: Look, time_s: float) -> None:
        leap = look.point - self._trail[-1][1] if self._trail else 0j
        if abs(leap) > _LEAP_RADII * look.radius_mm:
            self.is_likely &= abs(leap.imag) < _RETURN_SLOPE * -self._direction * leap.real
        self._trail.append((time_s, look.point))
        while time_s - self._trail[0][0] > _STRETCHES * _STRETCH_S:
            self._trail.popleft()
        places = [
            self._trail[(len(self._trail) - 1) * n // _STRETCHES][1].real for n in range(_STRETCHES + 1)
        ]
        least_mm, most_mm = _STRETCH_MM
        for direction in (1, -1):
            if all(least_mm < direction * (after - before) < most_mm for before, after in pairwise(places)):
                self.is_likely, self._direction = True, direction
