"""Trials, as notices on the stream and so in recordings. docs/api.md defines each field."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, ClassVar

from msgspec import Meta

from ...common.errors import FovealError
from .messages import Notice

MAX_AREAS = 50
MAX_CONDITIONS = 50
MAX_NAME_CHARACTERS = 100
MAX_TEXT_CHARACTERS = 1000
# In screens from the top left: room for a long page that has been scrolled.
MAX_REACH = 1000
# Control characters, lone surrogates, and the separators of lines and paragraphs.
_NOT_ON_ONE_LINE = {"Cc", "Cs", "Zl", "Zp"}

_Edge = Annotated[float, Meta(ge=-MAX_REACH, le=MAX_REACH)]
_Time = Annotated[float, Meta(ge=-1e12, le=1e12)]
# Left, top, right and bottom, in fractions of the screen.
Box = tuple[_Edge, _Edge, _Edge, _Edge]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARACTERS)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS)]
# An area with no box is not on show.
Areas = Annotated[dict[Name, Box | None], Meta(max_length=MAX_AREAS)]
Code = (
    Text
    | bool
    | Annotated[int, Meta(gt=-(2**63), lt=2**63 - 1)]
    | Annotated[float, Meta(ge=-1e300, le=1e300)]
)
Codes = Annotated[dict[Name, Code | None], Meta(max_length=MAX_CONDITIONS)]


@dataclass(frozen=True)
class TrialStart:
    """A trial has begun. `number` counts the daemon's trials from 1.

    Attributes:
        stimulus: The name of what is shown, such as a picture's file. The daemon never opens it.
        stimulus_box: Where that is. None is the whole screen.
    """

    TYPE: ClassVar = "trial_start"

    time_s: _Time
    participant: Name | None = None
    conditions: Codes = field(default_factory=dict)
    stimulus: Text | None = None
    stimulus_box: Box | None = None
    areas: Areas = field(default_factory=dict)
    number: int = 0

    def __post_init__(self) -> None:
        _check_codes(self.conditions)
        check_one_line(self.stimulus or "", "a stimulus's name")
        _check_boxes(self.areas, self.stimulus_box)


@dataclass(frozen=True)
class AreaMove:
    """Areas have moved. Those that it does not name stay where they were."""

    TYPE: ClassVar = "trial_move"

    time_s: _Time
    areas: Areas = field(default_factory=dict)
    stimulus_box: Box | None = None
    number: int = 0

    def __post_init__(self) -> None:
        _check_boxes(self.areas, self.stimulus_box)


@dataclass(frozen=True)
class TrialEnd:
    """A trial has ended. Unless `completed`, the program that ran it broke off."""

    TYPE: ClassVar = "trial_end"

    time_s: _Time
    results: Codes = field(default_factory=dict)
    completed: bool = True
    number: int = 0

    def __post_init__(self) -> None:
        _check_codes(self.results)


TrialNews = TrialStart | AreaMove | TrialEnd
TRIAL_TYPES = {kind.TYPE: kind for kind in (TrialStart, AreaMove, TrialEnd)}


def as_notice(news: TrialNews) -> Notice:
    return Notice(news.TYPE, asdict(news))


class TrialKeeper:
    """Knows the one trial that is going on. Each method returns the notices to send, in order."""

    def __init__(self) -> None:
        self._count = 0
        self._start: TrialStart | None = None
        self._layout = AreaMove(0.0)

    @property
    def number(self) -> int | None:
        """That of the trial that is going on."""
        return self._start and self._start.number

    def start(self, start: TrialStart) -> list[Notice]:
        """A trial that is still going on ends where this one starts."""
        ended = self.end(TrialEnd(start.time_s)) if self._start else []
        self._count += 1
        self._start = replace(start, number=self._count)
        self._layout = AreaMove(start.time_s, start.areas, start.stimulus_box, self._count)
        return [*ended, as_notice(self._start)]

    def move(self, move: AreaMove) -> list[Notice]:
        number, before = self._going_on().number, self._layout
        areas = before.areas | move.areas
        if len(areas) > MAX_AREAS:
            raise FovealError(f"a trial may have at most {MAX_AREAS} areas")
        move = replace(move, time_s=max(move.time_s, before.time_s), number=number)
        self._layout = replace(move, areas=areas, stimulus_box=move.stimulus_box or before.stimulus_box)
        return [as_notice(move)]

    def end(self, end: TrialEnd) -> list[Notice]:
        start, self._start = self._going_on(), None
        return [as_notice(replace(end, time_s=max(end.time_s, start.time_s), number=start.number))]

    def so_far(self) -> list[Notice]:
        """What a recording that starts now must be told."""
        return [as_notice(self._start), as_notice(self._layout)] if self._start else []

    def _going_on(self) -> TrialStart:
        if self._start is None:
            raise FovealError("no trial is going on: start one first")
        return self._start


def check_one_line(text: str, what: str) -> None:
    if not text.isprintable() and any(unicodedata.category(each) in _NOT_ON_ONE_LINE for each in text):
        raise FovealError(f"{what} must be one line, with no control characters")


def _check_codes(codes: Mapping[str, object]) -> None:
    _check_names(codes, "a condition's or result's name")
    for name, code in codes.items():
        if isinstance(code, str):
            check_one_line(code, f"the value of {name!r}")


def _check_boxes(areas: Mapping[str, Box | None], stimulus_box: Box | None) -> None:
    _check_names(areas, "an area's name")
    for name, box in (*areas.items(), ("stimulus_box", stimulus_box)):
        if box and not (box[0] < box[2] and box[1] < box[3]):
            raise FovealError(
                f"{name!r} is {list(box)}, but a box is [left, top, right, bottom], "
                "in fractions of the screen from its top left"
            )
        # No area is this many screens wide and high, though a long page may be one of the two.
        if box and min(box[2] - box[0], box[3] - box[1]) > 10:
            raise FovealError(
                f"{name!r} is {list(box)}, which looks like pixels. Divide by the screen's size."
            )


def _check_names(names: Iterable[str], what: str) -> None:
    for name in names:
        check_one_line(name, what)
