"""A calibration that needs no hands: a word of what is to come, the daemon's targets, and the outcome."""

import cmath
from typing import Any

from ..actions import Action, Calibrate
from ..desk import Desk
from ..scene import Backdrop, Dot, Scene, banner
from .senses import Moment

_INTRODUCTION_S = 3.0
_OUTCOME_S = 4.0
# With no overlay the computer's own cursor is the target. It circles, or it would be hard to find.
_CIRCLE_MM, _CIRCLES_PER_S = 1.5, 2.0
# With one, the cursor would draw the eyes. Here it is nearly out of sight, and in no hot corner.
_PARKED = (1.0, 0.7)


class Calibrating:
    """
    Attributes:
        passed: None until the outcome has been shown.
    """

    def __init__(self, desk: Desk, overlay: bool) -> None:
        self._desk, self._screen, self._overlay = desk, desk.screens[0], overlay
        self.passed: bool | None = None
        self._waited_s, self._asked = 0.0, False
        self._result: dict[str, Any] | None = None
        self._point = self._from = self._to = self._screen.centre
        self._travel_from_s, self._travel_s = 0.0, 0.0

    def hear_target(self, target: dict[str, Any]) -> None:
        self._from, self._to = self._point, self._screen.at(target["x"], target["y"])
        self._travel_from_s, self._travel_s = target["time_s"], target["travel_s"]

    def hear_result(self, result: dict[str, Any]) -> None:
        if self._asked:
            self._result, self._waited_s = result, 0.0

    def follow(self, moment: Moment) -> list[Action]:
        self._waited_s += moment.step_s
        if self._result:
            self.passed = self._result["passed"] if self._waited_s >= _OUTCOME_S else None
            return []
        if moment.lost and not self._asked:
            self._waited_s = 0.0
            return []
        if not self._asked and self._waited_s >= _INTRODUCTION_S:
            self._asked = True
            parking = [self._desk.move_to(self._screen.at(*_PARKED))] if self._overlay else []
            return [*parking, Calibrate()]
        share = (moment.time_s - self._travel_from_s) / self._travel_s if self._travel_s else 1.0
        self._point = self._from + (self._to - self._from) * min(max(share, 0.0), 1.0)
        if self._overlay:
            return []
        circling = cmath.rect(_CIRCLE_MM, cmath.tau * _CIRCLES_PER_S * moment.time_s)
        return [self._desk.move_to(self._point + circling)]

    def scene(self) -> Scene:
        # The screen lights the face, and most of what people read is on white.
        backdrop = Backdrop(self._screen, light=True)
        if self._result:
            text = "Calibrated" if self._result["passed"] else f"Not calibrated: {self._result['failure']}"
            return (backdrop, banner(self._screen, text))
        if self._asked:
            return (backdrop, Dot.at(self._point))
        return (backdrop, banner(self._screen, "Face the camera, and follow the dot"), Dot.at(self._point))
