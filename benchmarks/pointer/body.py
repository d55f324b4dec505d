"""A simulated user's eyes and head in front of the pointer's real logic, seen through replayed errors."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

from ...calibration.sample import Sample
from ...device.pointer.actions import Click, Move
from ...device.pointer.box import Box
from ...device.pointer.choices import Choices
from ...device.pointer.desk import Desk
from ...device.pointer.logic.machine import Pointer
from ...device.stream.messages import Gaze
from .recordings import DISTANCE_MM, RATE_HZ, Jitter, Sitting

_Shape = TypeVar("_Shape")

# From the light that leaves the face to the cursor on the screen.
_DELAY_S = 0.1
# The eyes are this far in front of the neck's axis.
NECK_MM = 90.0
# How much of each shift of gaze the head makes. It differs from one person to the next.
_HEAD_SHARES = (0.0, 0.3)
_HEAD_FOLLOWS_S = 0.5
# A long saccade falls short, and a second one makes it good.
_UNDERSHOOT_SHARE, _UNDERSHOOT_FROM_MM, _CORRECTION_S = 0.1, 80.0, 0.15
_PX_PER_MM = 5


@dataclass(frozen=True)
class _Turn:
    from_s: float
    duration_s: float
    by_mm: complex

    def done_mm(self, time_s: float) -> complex:
        """The path of least jerk."""
        share = min((time_s - self.from_s) / self.duration_s, 1.0)
        return self.by_mm * share**3 * (10 - 15 * share + 6 * share**2)


class Body:
    """
    Attributes:
        cursor: Where the user sees it.
        clicks: Each with its place.
    """

    def __init__(self, choices: Choices, sitting: Sitting, jitter: Sequence[Jitter], random: Random) -> None:
        self._desk = Desk((Box(0, 0, *sitting.screen_mm).scaled(_PX_PER_MM),), sitting.screen_mm)
        self._pointer, self._sitting, self._jitter = Pointer(self._desk, choices), sitting, jitter
        self.screen, self.random = self._desk.screens[0], random
        self._frame = random.randrange(len(jitter))
        self.has_switch = "dwell" not in choices.clicks
        self._head_share = random.uniform(*_HEAD_SHARES)
        self.time_s, self._head_mm = 0.0, 0j
        self._turns: list[_Turn] = []
        self._on_the_way: deque[Gaze] = deque()
        self.gaze = self.cursor = self.screen.centre
        self._fixate(self.gaze)
        self.clicks: list[tuple[Click, complex]] = []

    def sees(self, kind: type[_Shape]) -> list[_Shape]:
        return [shape for shape in self._pointer.scene() if isinstance(shape, kind)]

    def about(self, median_s: float, spread: float = 0.25) -> float:
        """A human's times are log-normal."""
        return self.random.lognormvariate(math.log(median_s), spread)

    def look(self, place: complex) -> None:
        shift_mm = place - self.gaze
        self.turn(shift_mm * self._head_share * NECK_MM / DISTANCE_MM, _HEAD_FOLLOWS_S)
        if abs(shift_mm) > _UNDERSHOOT_FROM_MM:
            self._fixate(place - shift_mm * _UNDERSHOOT_SHARE)
            self.wait(_CORRECTION_S)
        self._fixate(place)

    def turn(self, by_mm: complex, duration_s: float) -> None:
        """Start to move the head, so that the eyes travel this far."""
        self._turns.append(_Turn(self.time_s, duration_s, by_mm))

    def press_switch(self) -> None:
        self._pointer.press_switch()
        self.wait(_DELAY_S)

    def wait(self, seconds: float) -> None:
        for _ in range(max(round(seconds * RATE_HZ), 1)):
            self.time_s += 1 / RATE_HZ
            self._on_the_way.append(self._sample())
            if len(self._on_the_way) > _DELAY_S * RATE_HZ:
                for action in self._pointer.hear(self._on_the_way.popleft()):
                    if isinstance(action, Move):
                        self.cursor = complex(action.x + 0.5, action.y + 0.5) / _PX_PER_MM
                    elif isinstance(action, Click):
                        self.clicks.append((action, self.cursor))

    def _fixate(self, place: complex) -> None:
        self.gaze, self._measured = place, place + self._sitting.error_at(place)

    def _sample(self) -> Gaze:
        while self._turns and self.time_s > self._turns[0].from_s + self._turns[0].duration_s:
            self._head_mm += self._turns.pop(0).by_mm
        self._frame += 1
        jitter = self._jitter[self._frame % len(self._jitter)]
        real = jitter.sample
        if real.head_mm is None:
            return Gaze(self.time_s, False, real.reason)
        head_mm = self._head_mm + sum(turn.done_mm(self.time_s) for turn in self._turns) + jitter.head_mm
        x, y = self.screen.fractions(self._measured + jitter.gaze_mm) if real.valid else (None, None)
        lids = {name: getattr(real, name) for name in ("openness", "left_openness", "right_openness")}
        head: dict[str, Any] = {
            "head_x_mm": -head_mm.real,
            "head_y_mm": head_mm.imag,
            "head_z_mm": DISTANCE_MM,
        }
        # By way of a Sample, so that it is rounded as on the stream.
        sample = Sample(self.time_s, real.valid, real.reason, x, y, **lids, **head)
        return Gaze.of(sample, self.time_s, self._frame, None, False)
