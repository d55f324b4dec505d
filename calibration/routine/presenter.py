"""Shows one target at a time, and records the eyes once they have settled on it."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TypeVar

from ...common.plane import Point
from ..acceptance import CalibrationError
from ..geometry import Setup
from ..observation import Observation
from .frame_selection import captured_s, has_arrived, settled_part, steady_part
from .plan import Pace

_Result = TypeVar("_Result")
# It receives one frame at each `yield`.
Script = Generator[None, Observation, _Result]

# With no jump to watch for, this is how long the eyes are given to find the first target.
_FIRST_TARGET_S = 0.4
_HEAD_TURN_S = 1.0
_MAX_MANUAL_WAIT_S = 120.0


@dataclass(frozen=True)
class TargetCue:
    """What to show from now on.

    Attributes:
        stage: "calibration", "pursuit", "head" or "validation".
        x, y, travel_s: Be at this place within this time, and stay until the next target.
        number, count: This is target `number`, from 1, of the stage's `count`.
        repeat: Whether it is being shown again, under the same number.
        turn: In the head stage, which way to turn the head: "left", "right", "up" or "down".
        path, path_s: In pursuit, evenly timed positions to pass through after `travel_s`, and in how long.
    """

    stage: str
    x: float
    y: float
    number: int
    count: int
    travel_s: float
    repeat: bool = False
    turn: str | None = None
    path: list[list[float]] | None = None
    path_s: float | None = None


@dataclass
class Showing:
    """`held` is every frame of the hold, good or bad. `steady` is what is fit to learn from."""

    held: list[Observation] = field(default_factory=list)
    steady: list[Observation] = field(default_factory=list)
    held_s: float = 0.0


class Presenter:
    """
    Attributes:
        blinks: The run's blinks so far, which its owner adds.
    """

    def __init__(
        self, pace: Pace, setup: Setup, show: Callable[[TargetCue], None], clock: Callable[[], float]
    ) -> None:
        self._pace, self._setup, self._show, self._clock = pace, setup, show, clock
        self.blinks: list[Observation] = []
        self._last: tuple[Point, list[Observation]] | None = None
        self._advanced = False

    def advance(self) -> None:
        self._advanced = True

    def watch(self, cue: TargetCue, hold_s: float, deadline_s: float = math.inf) -> Script[Showing]:
        """Show one target, wait for the eyes to settle on it, and record them there."""
        pace, target = self._pace, (cue.x, cue.y)
        self._advanced = False
        self._show(cue)
        if pace.manual:
            yield from self._wait_to_be_advanced()
            shown_s, settled = self._clock(), []
        else:
            shown_s = self._clock() + (_HEAD_TURN_S if cue.turn else 0 if self._last else _FIRST_TARGET_S)
            give_up_s = min(shown_s + pace.patience_s, deadline_s - hold_s)
            settled = yield from self._wait_for_arrival(cue, shown_s + pace.travel_s, give_up_s)

        showing, hold_from_s = Showing(), self._clock()
        timeout_s = min(shown_s + pace.timeout_s - pace.hold_s + hold_s, deadline_s)
        while True:
            showing.held.append((yield))
            showing.held_s = self._clock() - hold_from_s
            if showing.held_s >= hold_s or self._clock() >= timeout_s:
                # A blink just before these frames spoils the first of them too.
                showing.steady = steady_part(self.blinks + settled + showing.held)
                if showing.steady or self._clock() >= timeout_s:
                    self._last = target, showing.steady
                    return showing

    def _wait_for_arrival(self, cue: TargetCue, from_s: float, give_up_s: float) -> Script[list[Observation]]:
        """The frames that showed the eyes settled, or none if patience ran out first."""
        start, before = self._last or ((cue.x, cue.y), [])
        frames = []
        while self._clock() < give_up_s:
            frame = yield
            if captured_s(frame) < from_s:
                continue
            frames.append(frame)
            settled = settled_part(frames)
            no_jump_to_see = not before or cue.turn
            if settled and (
                no_jump_to_see or has_arrived(before, settled, start, (cue.x, cue.y), self._setup)
            ):
                return settled
        return []

    def _wait_to_be_advanced(self) -> Script[None]:
        give_up_s = self._clock() + _MAX_MANUAL_WAIT_S
        while not self._advanced:
            if self._clock() > give_up_s:
                raise CalibrationError(f"nobody advanced the target for {_MAX_MANUAL_WAIT_S:.0f} s")
            yield
