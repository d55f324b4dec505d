"""Times and places in the tables that experiments write, which name their units in more than one way."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.names import composed, listed
from ...common.plane import Size, size_text
from ...common.tables import NoHeaderError, Row, read_table

_MAX_TIME_S = 1e11
# No fraction of a screen is larger, and no set of pixels is all smaller.
_MAX_FRACTION = 2.0
# Clocks and rounding let one row's end pass the next one's start by a little.
_OVERLAP_S = 0.05


def read_log(path: Path, *choices: Sequence[str]) -> tuple[list[Row], Sequence[str]]:
    """The rows, and the first of these sets of columns that the table has."""
    first_error = None
    for columns in choices:
        try:
            return read_table(path, columns), columns
        except NoHeaderError as error:
            first_error = first_error or error
    assert first_error is not None
    raise first_error


def own_rows(rows: list[Row], participant: str | None) -> list[Row]:
    """One log may hold a whole study, with a column that says whose each row is."""
    if participant is None or not has_column(rows, "participant"):
        return rows
    names = [composed(row.text("participant")) for row in rows]
    if participant not in names:
        raise FovealError(
            f"{rows[0].file} has no row of {participant!r}. Its participants are {listed(map(repr, names))}. "
            "Write the name as the manifest does, or remove that column."
        )
    return [row for row, name in zip(rows, names, strict=True) if name == participant]


def warn_of_unread_columns(rows: Sequence[Row], read: Collection[str], warn: Callable[[str], None]) -> None:
    """A misspelt column that is optional would otherwise change the result without a word."""
    if unread := [name for row in rows for name in row.cells if name and name not in read]:
        warn(f"These columns of {rows[0].file} are not read: {listed(unread)}.")


def is_filled(row: Row, column: str) -> bool:
    """R writes NA where a value is missing."""
    return row.cells.get(column, "") not in ("", "NA")


def has_column(rows: Sequence[Row], column: str) -> bool:
    return any(is_filled(row, column) for row in rows)


def times_s(rows: Sequence[Row], stem: str) -> Array | None:
    """From the column `stem`_s or `stem`_ms, if there is one."""
    for column, unit_s in ((f"{stem}_s", 1.0), (f"{stem}_ms", 0.001)):
        if has_column(rows, column):
            values_s = np.array([row.number(column) for row in rows]) * unit_s
            if len(wild := np.flatnonzero(np.abs(values_s) > _MAX_TIME_S)):
                row = rows[wild[0]]
                raise row.error(f"{column} is {row.text(column)!r}, which is too large for that unit.")
            return values_s
    return None


def order_in_time(rows: Sequence[Row], starts_s: Array, ends_s: Array, of_what: str) -> Array:
    """The indices that sort the rows, which may not overlap."""
    order = np.argsort(starts_s, kind="stable")
    if len(early := np.flatnonzero(starts_s[order][1:] < ends_s[order][:-1] - _OVERLAP_S)):
        before, row = (rows[index] for index in order[early[0] : early[0] + 2])
        raise row.error(f"this {of_what} starts before the one on line {before.line} ends.")
    return order


def screen_fractions(rows: Sequence[Row], columns: Sequence[str], screen_px: Size | None) -> Array:
    """A row for each of `rows`. The columns are across and down by turns, and all in one unit."""
    values = np.array([[row.number(column) for column in columns] for row in rows]).reshape(-1, len(columns))
    large = np.flatnonzero(np.abs(values).max(axis=1, initial=0) > _MAX_FRACTION)
    if not len(large) and not columns[0].endswith("_px"):
        return values
    if screen_px is None:
        row = rows[large[0] if len(large) else 0]
        raise row.error(
            f"{', '.join(row.text(column) for column in columns)} look like pixels. Give the screen's "
            "size in pixels, as in --screen-px 1920x1080, or fractions of the screen from 0 to 1."
        )
    if len(large) and np.abs(values).max() <= 100 < min(screen_px) / 2:
        raise rows[large[0]].error(
            f"no value in the table is over 100, so they may be percentages and not pixels of "
            f"{size_text(screen_px)}. Give fractions of the screen from 0 to 1."
        )
    return values / np.resize(screen_px, len(columns))
