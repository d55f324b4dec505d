"""Aiming with the head, after a jump by gaze or alone."""

import math
from itertools import pairwise

from ..choices import Choices
from ..desk import Desk
from .senses import Look, Moment

# The pointer's millimetres for one of the head's, against the head's speed in mm/s. Breathing and sway
# are slower than the second speed. A turn of one degree moves the eyes by about 1.6 mm.
REFINING_GAIN = 4.0
_REFINING_GAINS = ((0.5, 0.0), (3.0, REFINING_GAIN))
_HEAD_ALONE_GAINS = (*_REFINING_GAINS, (15.0, REFINING_GAIN), (50.0, 3 * REFINING_GAIN))
# In radii of a look. Once the head is at work, only a look well away takes the pointer from it.
_JUMP_RADII, _JUMP_RADII_ONCE_STEERED = 1.5, 3.0
# The head goes along with a shift of gaze. Nobody can react to the jump any sooner.
_HEAD_FOLLOWS_S = 0.3
STEERED_MM = 6.0
_STILL_MM = 2.5


def _gain(curve: tuple[tuple[float, float], ...], speed_mm_s: float) -> float:
    for (slow, low), (fast, high) in pairwise(curve):
        if speed_mm_s < fast:
            return low + (high - low) * max(speed_mm_s - slow, 0) / (fast - slow)
    return curve[-1][1]


class HeadAim:
    """
    Attributes:
        steered: Whether the head has moved the pointer on purpose, which is to say while the eyes stayed
            where they were. A reader's head moves with the eyes. Only a steered pointer clicks by dwell.
    """

    def __init__(self, desk: Desk, choices: Choices) -> None:
        self._desk, self._choices = desk, choices
        self._alone = choices.mode == "head"
        self.point = desk.screens[0].centre
        self._jumped_to: complex | None = None
        self._jumped_s = -math.inf
        self._look: Look | None = None
        self.rest()

    @property
    def progress(self) -> float:
        return min(self._still_s / self._choices.dwell_s, 1.0) if self.steered else 0.0

    def rest(self) -> None:
        """No dwell until the head has steered again."""
        self.steered, self._steering_mm = False, 0j
        self._still_at, self._still_s = self.point, 0.0

    def follow(self, moment: Moment) -> None:
        if moment.lost:
            self.rest()
        if not moment.seen:
            return
        if not self._alone:
            self._follow_gaze(moment)
        if moment.time_s - self._jumped_s < _HEAD_FOLLOWS_S:
            return
        curve = _HEAD_ALONE_GAINS if self._alone else _REFINING_GAINS
        head_step_mm = moment.head_step_mm * self._choices.head_gain
        step_mm = head_step_mm * _gain(curve, abs(head_step_mm) / moment.step_s)
        self.point = self._desk.on_screen(self.point + step_mm)
        self._steering_mm += step_mm
        self.steered |= abs(self._steering_mm) >= STEERED_MM
        if abs(self.point - self._still_at) > _STILL_MM or not self.steered:
            self._still_at, self._still_s = self.point, 0.0
        else:
            self._still_s += moment.step_s

    def _follow_gaze(self, moment: Moment) -> None:
        look = moment.look
        if look is None or self._desk.screen_near(look.point).distance(look.point) > 4 * look.radius_mm:
            self.rest()
            self._jumped_s = moment.time_s  # Someone who turns to a visitor is not pointing.
            return
        # Not only from the pointer: it may have been steered far, to make up for the gaze's error.
        places = (self.point, self._jumped_to) if self._jumped_to is not None else ()
        away_mm = min((abs(look.point - place) for place in places), default=math.inf)
        if away_mm > look.radius_mm * (_JUMP_RADII_ONCE_STEERED if self.steered else _JUMP_RADII):
            self.point, self._jumped_to = self._desk.on_screen(look.point), look.point
            self._jumped_s, self._look = look.since_s, look
            self.rest()
        elif self._look is None or abs(look.point - self._look.point) > look.radius_mm:
            self._look = look
            self.rest()
