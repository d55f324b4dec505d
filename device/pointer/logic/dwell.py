"""Times how long the head has held the pointer still."""

from .senses import Moment

_STILL_MM = 4.0
# A stop of this length ends one turn of the head.
_STOP_S = 0.15
# A turn misses by a share of its length. So a short one has most likely arrived, and a long one has not.
_FINE_MM, _FINE_SHARE = 20.0, 0.6
# Faster than this, the pointer may be setting off again.
_SETTING_OFF_MM_S = 4.0
_BLINK_S = 0.5


class Dwell:
    """
    Attributes:
        held_s: It runs on through a natural blink, but the click waits for the eyes to open.
    """

    def __init__(self, point: complex) -> None:
        self.held_s, self._settled = 0.0, False
        self._at = self._turned_from = point

    def follow(self, point: complex, step_mm: complex, moment: Moment) -> None:
        self._settled = moment.seen and abs(step_mm) < _SETTING_OFF_MM_S * moment.step_s
        stopped = self.held_s >= _STOP_S
        if abs(point - self._at) > _STILL_MM:
            self._turned_from = self._at if stopped else self._turned_from
            self._at, self.held_s = point, 0.0
        elif moment.seen or (stopped and moment.time_s - moment.seen_s < _BLINK_S):
            self.held_s += moment.step_s

    def progress(self, dwell_s: float, may_hurry: bool) -> float:
        if may_hurry and abs(self._at - self._turned_from) < _FINE_MM:
            dwell_s *= _FINE_SHARE
        return min(self.held_s / dwell_s, 1.0 if self._settled else 0.99)

    def wait_at(self, point: complex) -> None:
        """Count nothing yet, but remember where the turn began."""
        self._at, self.held_s = point, 0.0
