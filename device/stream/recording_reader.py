"""Reads a recording back as the messages that went into it."""

import csv
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...common.errors import FovealError
from ...common.long_tables import LongTable, NoHeaderError
from .events import BlinkEvent, FixationEvent
from .messages import Gaze, Marker, Message, Notice
from .recording import FIRST_COLUMNS, FORMAT_NAME, FORMAT_VERSION

_LARGEST_NUMBER = 1e12
_ROW_ERRORS = (ValueError, KeyError, TypeError, RecursionError, csv.Error)
_FLAGS = {f"{flag}{decimals}": bool(flag) for flag in (0, 1) for decimals in ("", ".0", ",0")}


def read_recording(path: Path | str) -> Iterator[Message]:
    """The messages as they were sent, also after a spreadsheet has saved the file in its own way.

    A last row that a crash cut short is left out.
    """
    path = Path(path)
    table = LongTable(path, FIRST_COLUMNS, _is_whole_without_its_end)
    rows = table.rows([*_OTHER_COLUMNS, *_SAMPLE_READERS])
    try:
        start = _checked_start(_from_row(next(rows)))
    except (*_ROW_ERRORS, StopIteration, NoHeaderError) as error:
        raise FovealError(
            f"{path} is not a recording from `--record`, or its first rows are lost."
        ) from error
    if start.body["version"] > FORMAT_VERSION:
        raise FovealError(
            f"{path} is from a newer Foveal (format {start.body['version']}). Upgrade to read it."
        )
    yield start
    try:
        yield from _in_order(map(_from_row, rows))
    except _ROW_ERRORS as error:
        raise FovealError(
            f"{path}, line {table.line_number}: this is not a row of a recording ({error!s:.80})."
        ) from error


def _is_whole_without_its_end(line: str, names: list[str]) -> bool:
    """Where text is the last column, a row without any is whole once it has all its commas."""
    has_no_text = line.startswith(("sample,", "fixation,", "blink,"))
    return names[-1] == "text" and has_no_text and line.count(",") == len(names) - 1


def _checked_start(start: Message) -> Notice:
    if not isinstance(start, Notice) or start.body["format"] != FORMAT_NAME or start.body["version"] < 1:
        raise ValueError(start)
    return start


def _in_order(messages: Iterator[Message]) -> Iterator[Message]:
    last_s = -math.inf
    for message in messages:
        if isinstance(message, Gaze):
            if message.time_s <= last_s:
                raise ValueError("the sample is not later than the one before")
            last_s = message.time_s
        yield message


def _from_row(cells: tuple[str, ...]) -> Message:
    """An hour has over 100,000 rows, so this builds no dictionaries."""
    kind, time, x, y, duration, text, screen, *sample = cells
    match kind:
        case "sample":
            readers = zip(_SAMPLE_READERS.values(), sample, strict=True)
            values: list[Any] = [read(cell) if cell else None for read, cell in readers]
            return _checked_sample(Gaze(*values))
        case "fixation":
            return FixationEvent(
                _number(time),
                _number(duration, 0),
                _number(x),
                _number(y),
                True,
                _whole_number(screen or "0"),
            )
        case "blink":
            return BlinkEvent(_number(time), _number(duration, 0))
        case "marker":
            return Marker(_number(time), text.removeprefix("'"))
    if not text.startswith("{"):
        raise ValueError(f"its type is {kind!r}")
    return Notice(kind, json.loads(text))


def _checked_sample(gaze: Gaze) -> Gaze:
    if None in (gaze.time_s, gaze.valid) or (gaze.valid and not (gaze.point and gaze.head_mm)):
        raise ValueError("a value of the sample is missing")
    return gaze


def _number(cell: str, least: float = -_LARGEST_NUMBER) -> float:
    value = float(cell.replace(",", "."))
    if not least <= value <= _LARGEST_NUMBER:
        raise ValueError(f"{cell} is out of range")
    return value


def _whole_number(cell: str) -> int:
    """pandas writes 12.0 in a column that has empty cells."""
    if not (value := _number(cell)).is_integer():
        raise ValueError(f"{cell} is not a whole number")
    return int(value)


def _flag(cell: str) -> bool:
    if cell not in _FLAGS:
        raise ValueError(f"{cell!r} is not 1 or 0")
    return _FLAGS[cell]


_OTHER_COLUMNS = ("type", "time_s", "x", "y", "duration_s", "text", "screen")
_READERS: dict[object, Callable[[str], Any]] = {
    annotation: read
    for kind, read in {float: _number, int: _whole_number, bool: _flag, str: str}.items()
    for annotation in (kind, kind | None)
}
_SAMPLE_READERS = {field.name: _READERS[field.type] for field in fields(Gaze)}
