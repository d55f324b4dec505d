"""What a run of the routine shows, and how fast."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from ...common.arrays import Array
from ...common.checking import checked
from ...common.errors import FovealError
from ...common.plane import Point
from ..acceptance import DEFAULT_CHECK_LIMIT_DEG
from ..eyesight import Eye
from ..geometry import Fraction
from ..profile import Mode

MAX_TARGETS = 50
# A crop of every sampled frame stays in memory until the fit.
_MAX_SAMPLING_S = 120.0

_Positions = Annotated[tuple[tuple[Fraction, Fraction], ...], Meta(max_length=MAX_TARGETS)]

_CENTRE = (0.5, 0.5)
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.06, 0.94, 0.08, 0.92
# Every jump has a sideways part, which a camera sees best, and none can be guessed from the last.
_NINE = (
    *(_CENTRE, (_LEFT, _TOP), (0.5, _BOTTOM), (_RIGHT, _TOP), (_LEFT, 0.5)),
    *((_RIGHT, _BOTTOM), (0.5, _TOP), (_LEFT, _BOTTOM), (_RIGHT, 0.5)),
)
LAYOUTS: dict[int, tuple[Point, ...]] = {
    1: (_CENTRE,),
    5: (_CENTRE, (_LEFT, _TOP), (_RIGHT, _BOTTOM), (_LEFT, _BOTTOM), (_RIGHT, _TOP)),
    9: _NINE,
    13: (*_NINE, (0.28, 0.29), (0.72, 0.71), (0.28, 0.71), (0.72, 0.29)),
}
VALIDATION_TARGETS: tuple[Point, ...] = ((0.36, 0.2), (0.82, 0.36), (0.18, 0.64), (0.64, 0.8))
# A touch-up's second target is whichever of these is further from its first.
_CONFIRMING_TARGETS: tuple[Point, ...] = ((_LEFT, 0.5), (_RIGHT, 0.5))
# The fit counts the frames of one target once, so each turn of the head has a target of its own.
HEAD_TURNS: dict[str, Point] = {
    "left": (0.46, 0.5),
    "right": (0.54, 0.5),
    "up": (0.5, 0.44),
    "down": (0.5, 0.56),
}


@dataclass(frozen=True)
class Pace:
    """Times from the moment that a target is announced.

    Attributes:
        travel_s: The target glides to its place. No frame from before then is used.
        patience_s: Stop waiting to see the eyes arrive, and take them as they are.
        hold_s: How long they are then recorded.
        pursuit_s: The length of the whole smooth-pursuit path.
        manual: Someone says when each target is being looked at, and the times run from then.
        scheduled: The program that draws cannot be told to wait or repeat. Each target takes exactly
            `travel_s` and `hold_s`.
    """

    travel_s: float
    patience_s: float
    hold_s: float
    pursuit_s: float
    manual: bool = False
    scheduled: bool = False

    @property
    def timeout_s(self) -> float:
        """A slow camera or a blink may stretch the hold by a third."""
        return self.patience_s + 4 / 3 * self.hold_s


PACES = {
    "normal": Pace(travel_s=0.3, patience_s=1.1, hold_s=0.3, pursuit_s=12.0),
    "slow": Pace(travel_s=0.8, patience_s=3.0, hold_s=0.75, pursuit_s=24.0),
    "manual": Pace(travel_s=0.3, patience_s=0.0, hold_s=0.75, pursuit_s=24.0, manual=True),
}


@dataclass(frozen=True)
class Plan:
    """
    Attributes:
        targets: With none, the eyes follow the smooth-pursuit path, unless this is only a check.
        eye: None leaves it as the profile has it.
        limit_deg: What a check allows.
    """

    targets: tuple[Point, ...] = _NINE
    validation_targets: tuple[Point, ...] = VALIDATION_TARGETS
    pace: Pace = PACES["normal"]
    head_turns: bool = False
    mode: Mode = Mode.REPLACE
    eye: Eye | None = None
    limit_deg: float = DEFAULT_CHECK_LIMIT_DEG
    keep_if_worse: bool = False

    @classmethod
    def choose(
        cls,
        targets: Any = None,
        validation_targets: Any = None,
        pace: Any = "normal",
        head_turns: Any = False,
        mode: Any = "replace",
        eye: Any = None,
        limit_deg: Any = None,
        keep_if_worse: Any = False,
    ) -> "Plan":
        """A plan from a user's unchecked choices. docs/api.md lists them."""
        mode = choose_mode(mode)
        pace = PACES[checked(pace, Literal[*PACES], f"pace must be one of {', '.join(PACES)}")]
        head_turns = checked(head_turns, bool, "head_turns must be true or false")
        touch_up = mode is Mode.TOUCH_UP
        keep_if_worse = checked(keep_if_worse, bool, "keep_if_worse must be true or false")
        eye = checked(eye, Eye | None, f"eye must be one of {', '.join(Eye)}")
        if eye and mode is not Mode.REPLACE:
            raise FovealError("the eye can be chosen only in a full calibration")
        if mode is Mode.CHECK:
            return cls._check(targets, validation_targets, pace, limit_deg)
        if limit_deg is not None:
            raise FovealError("limit_deg is only for a check")
        fitted = _layout(targets if targets is not None else 1 if touch_up else 9)
        if touch_up and len(fitted) == 1:
            fitted = (*fitted, max(_CONFIRMING_TARGETS, key=lambda other: math.dist(other, fitted[0])))
        if validation_targets is None:
            validated = () if touch_up else VALIDATION_TARGETS
        else:
            validated = _positions("validation_targets", validation_targets)
        if shared := set(validated) & {*fitted, *(HEAD_TURNS.values() if head_turns else ())}:
            raise FovealError(
                f"{list(min(shared))} is both fitted and validated on: give other validation_targets"
            )
        return cls(fitted, validated, pace, head_turns, mode, eye, keep_if_worse=keep_if_worse)

    @classmethod
    def _check(cls, targets: Any, validation_targets: Any, pace: Pace, limit_deg: Any) -> "Plan":
        if validation_targets is not None:
            shown = _positions("validation_targets", validation_targets)
        else:
            shown = VALIDATION_TARGETS if targets is None else _layout(targets)
        if not shown:
            raise FovealError("a check needs targets that stand still")
        return cls((), shown, pace, mode=Mode.CHECK, limit_deg=choose_limit_deg(limit_deg))

    @classmethod
    def scheduled(cls, targets: tuple[Point, ...], travel_s: float, hold_s: float) -> "Plan":
        """For a program that shows these targets by its own clock, and no others. It cannot ask the user."""
        if not targets:
            raise FovealError("there are no targets")
        if len(targets) * hold_s > _MAX_SAMPLING_S:
            raise FovealError(f"the targets may be sampled for at most {_MAX_SAMPLING_S:.0f} s in all")
        return cls(
            targets, (), Pace(travel_s, travel_s, hold_s, pursuit_s=0.0, scheduled=True), keep_if_worse=True
        )

    @property
    def budget_s(self) -> float:
        """The most that the targets may take with repeats: at normal pace, 15 s for nine and 2 s for one."""
        if self.pace.manual:
            return math.inf
        return max(2.0, 15.0 * len(self.targets) / 9) * self.pace.timeout_s / PACES["normal"].timeout_s


def choose_limit_deg(limit_deg: object) -> float:
    if limit_deg is None:
        return DEFAULT_CHECK_LIMIT_DEG
    return checked(limit_deg, Annotated[float, Meta(gt=0, le=90)], "limit_deg must be over 0 and at most 90")


def choose_mode(mode: object) -> Mode:
    return checked(mode, Mode, f"mode must be one of {', '.join(Mode)}")


def pursuit_path(progress: Array) -> Array:
    """A Lissajous curve that starts and ends at rest in the centre. `progress` is from 0 to 1."""
    progress = np.clip(progress, 0, 1)
    # Eyes need a moment to lock on, so the dot gathers speed.
    turn = 2 * np.pi * (progress - 0.1 * np.sin(2 * np.pi * progress))
    return _CENTRE + np.stack([(_RIGHT - 0.5) * np.sin(2 * turn), (_BOTTOM - 0.5) * np.sin(3 * turn)], -1)


def _layout(choice: Any) -> tuple[Point, ...]:
    if choice == "pursuit":
        return ()
    if type(choice) is int and choice in LAYOUTS:
        return LAYOUTS[choice]
    if not isinstance(choice, list | tuple) or not choice:
        raise FovealError('targets must be 1, 5, 9, 13, "pursuit" or a list of [x, y]')
    return _positions("targets", choice)


def _positions(name: str, points: Any) -> tuple[Point, ...]:
    expected = f"a list of at most {MAX_TARGETS} [x, y], in fractions of the screen (0 to 1)"
    positions = checked(points, _Positions, f"{name} must be {expected}: {{}}")
    if len(set(positions)) < len(positions):
        raise FovealError(f"{name} names a position twice")
    return positions
