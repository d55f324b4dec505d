"""Reads a recording back as the messages that went into it."""

import csv
import json
import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from ...common.errors import FovealError
from ...common.long_tables import LongTable
from ...common.tables import NoHeaderError
from .events import BlinkEvent, FixationEvent
from .messages import Gaze, Marker, Message, Notice
from .recording import FIRST_COLUMNS, FORMAT_NAME, FORMAT_VERSION

_LARGEST_NUMBER = 1e12
_OUT_OF_ORDER = "the sample is not later than the one before"
_ROW_ERRORS = (ValueError, KeyError, TypeError, RecursionError, csv.Error)
_FLAGS = {f"{flag}{decimals}": bool(flag) for flag in (0, 1) for decimals in ("", ".0", ",0")}


def read_recording(path: Path | str) -> Iterator[Message]:
    """The messages as they were sent, also after a spreadsheet has saved the file in its own way.

    A last row that a crash cut short is left out.
    """
    return _read(Path(path), _SAMPLE_READERS, lambda rows: _in_order(map(_from_row, rows)))


class SampleColumns:
    """What an analysis needs of the samples, in a third of the time and a tenth of the memory of messages.

    Attributes:
        gazes: For each valid sample in turn: x, y, error_deg, head_x_mm, head_y_mm and head_z_mm.
        reasons: For each sample, an index into `reason_names`. It is 0 if the sample is valid.
    """

    # Gaze there is in fractions of another screen than the one that is analysed.
    OTHER_SCREEN = "other_screen"
    _COLUMNS = ("valid", "reason", "error_deg", "head_x_mm", "head_y_mm", "head_z_mm")

    def __init__(self) -> None:
        self.times_s, self.gazes, self.reasons = array("d"), array("d"), array("I")
        self.reason_names = {"": 0}

    def read(self, path: Path) -> Iterator[Message]:
        """As `read_recording`, but the samples are kept here, and only the other messages are given."""
        return _read(path, self._COLUMNS, self._keep_samples)

    def _keep_samples(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Message]:
        names, last_s = self.reason_names, -math.inf
        for cells in rows:
            kind, time, x, y, _, _, screen, valid, reason, error_deg, *head_mm = cells
            if kind != "sample":
                yield _from_row(cells)
                continue
            if (time_s := _number(time)) <= last_s:
                raise ValueError(_OUT_OF_ORDER)
            self.times_s.append(last_s := time_s)
            if not _flag(valid):
                self.reasons.append(names.setdefault(reason or "unknown", len(names)))
            elif screen and screen != "0" and _whole_number(screen):
                self.reasons.append(names.setdefault(self.OTHER_SCREEN, len(names)))
            else:
                self.gazes.extend(map(_number, (x, y, error_deg or "0", *head_mm)))
                self.reasons.append(0)


def _read(
    path: Path,
    sample_columns: Iterable[str],
    as_messages: Callable[[Iterable[tuple[str, ...]]], Iterator[Message]],
) -> Iterator[Message]:
    table = LongTable(path, FIRST_COLUMNS, _is_whole_without_its_end)
    rows = table.rows([*_OTHER_COLUMNS, *sample_columns])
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
        yield from as_messages(rows)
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
                raise ValueError(_OUT_OF_ORDER)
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
