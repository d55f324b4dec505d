"""Aiming with the head, after a jump by gaze or alone."""

import cmath
import math
from itertools import pairwise

from ..choices import Choices
from ..desk import Desk
from .dwell import Dwell
from .reading import Reading
from .senses import Moment

# The pointer's millimetres for one of the head's, against the head's speed in mm/s. Breathing and sway
# are slower than the second speed. A turn of one degree moves the eyes by about 1.6 mm.
REFINING_GAIN = 2.4
_REFINING_GAINS = ((1.0, 0.0), (4.0, REFINING_GAIN))
_HEAD_ALONE_GAINS = (*_REFINING_GAINS, (20.0, REFINING_GAIN), (50.0, 12.0))
# In radii of a look. Once the head is at work, only a look well away takes the pointer from it.
_JUMP_RADII, _JUMP_RADII_AT_WORK, _AWAY_RADII = 1.5, 3.0, 4.0
_AT_WORK_S = 1.0
# A glance that is shorter holds back the click, but does not undo what the head has done.
_GLANCE_S = 0.4
# Eyes go to a target in one leap, but creep along a line of text.
_LEAP_RADII = 1.3
# A reader who stops to think, and shifts in the chair, looks much like someone pointing.
_READING_EXTRA_DWELL_S = 2.0
# Nobody can react to a jump any sooner, so until then the pointer stays with the gaze.
_LANDING_S = 0.2
_FOLLOWING_S, _FOLLOWING_MM_S = 0.65, 2.0
_STEERED_MM = 6.0


def _gain(curve: tuple[tuple[float, float], ...], speed_mm_s: float) -> float:
    for (slow, low), (fast, high) in pairwise(curve):
        if speed_mm_s < fast:
            return low + (high - low) * max(speed_mm_s - slow, 0) / (fast - slow)
    return curve[-1][1]


class HeadAim:
    """
    Attributes:
        steered: Whether the head has moved the pointer since the last jump or click, beyond going along
            with the eyes. Only a steered pointer clicks by dwell, so a look alone never does.
    """

    def __init__(self, desk: Desk, choices: Choices) -> None:
        self._desk, self._choices = desk, choices
        self._alone = choices.mode == "head"
        self.point = desk.screens[0].centre
        self._gaze: complex | None = None
        self._jumped_s = self._landing_s = self._steering_s = -math.inf
        self._jump_direction, self._reading = 0j, Reading()
        self._looked_at, self._leapt = self.point, False
        self.rest()

    @property
    def progress(self) -> float:
        dwell_s = self._choices.dwell_s + _READING_EXTRA_DWELL_S * self._reading.is_likely
        may_hurry = self._leapt and not (self._reading.is_recent or self._reading.is_moving)
        return self._dwell.progress(dwell_s, may_hurry)

    def rest(self) -> None:
        """No dwell until the head has steered again."""
        self.steered, self._steering_mm = False, 0j
        self._dwell = Dwell(self.point)

    def follow(self, moment: Moment) -> None:
        if moment.lost:
            self.rest()
        if not (moment.seen or moment.head_step_mm):
            self._dwell.follow(self.point, 0j, moment)
            return
        if moment.seen and not self._alone:
            self._follow_gaze(moment)
        if self._goes_with_the_gaze(moment):
            return
        curve = _HEAD_ALONE_GAINS if self._alone else _REFINING_GAINS
        head_step_mm = moment.head_step_mm * self._choices.head_gain
        step_mm = head_step_mm * _gain(curve, abs(head_step_mm) / moment.step_s)
        self.point = self._desk.on_screen(self.point + step_mm)
        self._steering_mm += step_mm
        self.steered |= abs(self._steering_mm) >= _STEERED_MM
        if not self.steered:
            self._dwell.wait_at(self.point)
            return
        self._dwell.follow(self.point, step_mm, moment)
        if not self._dwell.held_s:
            self._steering_s = moment.time_s
        if self._reading.is_recent and self._reading.is_moving:
            self._dwell.wait_at(self.point)  # Still reading.

    def _goes_with_the_gaze(self, moment: Moment) -> bool:
        """The head makes part of each shift of gaze, and arrives after the eyes."""
        since_s = moment.time_s - self._jumped_s
        along_mm_s = (moment.head_step_mm * self._jump_direction.conjugate()).real / moment.step_s
        if since_s >= _LANDING_S and (along_mm_s < _FOLLOWING_MM_S or since_s > _FOLLOWING_S):
            self._jump_direction = 0j
            return False
        return True

    def _follow_gaze(self, moment: Moment) -> None:
        look, time_s = moment.look, moment.time_s
        if (
            look is None
            or self._desk.screen_near(look.point).distance(look.point) > _AWAY_RADII * look.radius_mm
        ):
            self.rest()
            self._jumped_s = time_s  # Someone who turns to a visitor is not pointing.
            return
        self._reading.follow(look, time_s, moment.step_s, self._leapt)
        # Not only from the pointer: it may have been steered far, to make up for the gaze's error.
        places = () if self._gaze is None else (self.point, self._gaze)
        away_radii = min((abs(look.point - place) for place in places), default=math.inf) / look.radius_mm
        at_work = time_s - max(self._jumped_s, self._steering_s) < _AT_WORK_S
        if away_radii > (_JUMP_RADII_AT_WORK if at_work else _JUMP_RADII):
            if at_work and self.steered and time_s - look.since_s < _GLANCE_S:
                self._dwell.wait_at(self.point)
                return
            self._jumped_s = self._landing_s = time_s
            self._leapt = abs(look.point - self._looked_at) > _LEAP_RADII * look.radius_mm
            shift_mm = look.point - (self._gaze or self.point)
            self._jump_direction = cmath.rect(1, cmath.phase(shift_mm))
            if not self._leapt:
                self._reading.note_creep(shift_mm)
        self._looked_at = look.point
        if time_s - self._landing_s < _LANDING_S:
            self.point, self._gaze = self._desk.on_screen(look.point), look.point
            self.rest()
