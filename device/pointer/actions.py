"""What the pointer's logic asks for: input from the system, and requests to the daemon."""

from typing import Literal

from msgspec import Struct

ButtonName = Literal["left", "right"]
# Under pynput's names. The last is also the Windows key, and Super.
Modifier = Literal["shift", "ctrl", "alt", "cmd"]


class _Action(Struct, frozen=True, tag=True):
    pass


class Move(_Action, frozen=True):
    """To this place on the desktop, in the system's pixels."""

    x: int
    y: int


class Click(_Action, frozen=True):
    button: ButtonName
    count: int = 1


class Button(_Action, frozen=True):
    button: ButtonName
    down: bool


class Scroll(_Action, frozen=True):
    notches_up: int


class Key(_Action, frozen=True):
    """One character, or one of `sinks.keys.NAMED_KEYS`. What is `held` is down for this key alone."""

    name: str
    held: tuple[Modifier, ...] = ()


class Learn(_Action, frozen=True):
    """The user looked at these fractions of this screen, at this time on the daemon's clock."""

    x: float
    y: float
    screen: int
    time_s: float


class Calibrate(_Action, frozen=True):
    pass


Input = Move | Click | Button | Scroll | Key
Action = Input | Learn | Calibrate
