"""Reading and writing CSV tables, as people and spreadsheets save them. docs/inputs.md gives the rules."""

import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .errors import FovealError
from .files import whole_file

TARGET_COLUMNS = ("image", "x", "y")
TRIAL_COLUMNS = ("protocol", "trial", "role", *TARGET_COLUMNS, "width_mm", "height_mm")

MAX_TABLE_BYTES = 32 * 2**20
# Memory goes by cells, not by bytes: a short one takes hundreds of times its length.
MAX_TABLE_CELLS = 1_000_000

# The tab comes first so that it is chosen for a table of one column, whose cells may hold the others.
_SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 50
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class NoHeaderError(FovealError):
    """The file is not a table with the columns that are required."""


@dataclass(frozen=True)
class Row:
    """One row of a table. Its methods raise a FovealError that names the file, the line and the value.

    Attributes:
        cells: Stripped text under each column's name, which is in lower case.
        decimal_marks: The marks, "." or ",", with which this table is known to write decimals.
    """

    file: Path
    line: int
    cells: Mapping[str, str]
    decimal_marks: frozenset[str]

    def error(self, problem: str) -> FovealError:
        return FovealError(f"{self.file}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        text = self.cells.get(column, "")
        if not text:
            raise self.error(f"{column} is empty.")
        return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text

    def number(self, column: str) -> float:
        text = self.text(column)
        value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r:.60}, which is not a plain number such as 0.25.")
        doubtful = _THOUSANDS_OR_DECIMAL.fullmatch(text)
        if doubtful and doubtful[1] not in self.decimal_marks:
            raise self.error(
                f"{column} is {text!r}, which could be a decimal or thousands. "
                "Use one decimal mark throughout, and no thousands separators."
            )
        return value

    def screen_fraction(self, column: str) -> float:
        text = self.text(column)
        if text.endswith(("%", "px")) or not 0 <= self.number(column) <= 1:
            raise self.error(
                f"{column} is {text!r}, but must be a fraction of the screen from 0 to 1. "
                "Divide pixels by the screen's size in pixels, and percentages by 100."
            )
        return self.number(column)

    def existing_file(self, column: str) -> Path:
        """The file that the cell names, absolutely or relative to the table, with either kind of slash."""
        text = self.text(column)
        written = text.replace("\\", "/")
        # A Mac stores "é" as two characters and others as one, so a copied name may differ unseen.
        for name in (written, *(unicodedata.normalize(form, written) for form in ("NFC", "NFD"))):
            if os.path.isfile(path := self.file.parent / name):  # noqa: PTH113 (Path's raises on long names)
                return path
        folder = str((self.file.parent / written).parent)
        raise self.error(f"{column} is {text!r:.300}, but there is no such file in {folder!r:.300}.")


@dataclass(frozen=True)
class TargetRow:
    """A picture of someone looking at x and y, in fractions of the screen from its top left."""

    image: Path
    x: float
    y: float


def read_targets(path: Path | str) -> list[TargetRow]:
    return [
        TargetRow(row.existing_file("image"), row.screen_fraction("x"), row.screen_fraction("y"))
        for row in read_table(path, TARGET_COLUMNS)
    ]


def read_table(path: Path | str, columns: Sequence[str]) -> list[Row]:
    """The rows, at least one, under the first line that names all of `columns`. Other columns are kept."""
    path = Path(path)
    lines = _read_lines(path)
    header_index, separator, names = find_header(path, lines, columns)
    records = [
        (line, cells)
        for line, cells in _split(path, lines, header_index + 1, separator)
        # Joining two files end to end repeats the header.
        if any(cells) and _column_names(cells) != names
    ]
    if not records:
        raise FovealError(f"{path} has a header but no rows.")
    decimal_marks = _decimal_marks(cell for _, cells in records for cell in cells) or frozenset(
        ".," if separator == ";" else "."
    )
    rows = []
    for line, cells in records:
        row = Row(path, line, dict(zip(names, cells, strict=False)), decimal_marks)
        if any(cells[len(names) :]):
            raise row.error(
                f"{separator.join(cells)[:200]!r} has more values than the header has columns. "
                f"Put quotes around a value that holds {separator!r}."
            )
        rows.append(row)
    return rows


def _read_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise FovealError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_TABLE_BYTES:
        raise FovealError(f"{path} is larger than the {MAX_TABLE_BYTES >> 20} MB that a table may be.")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    if text.count("\n") + max(map(text.count, _SEPARATORS)) > MAX_TABLE_CELLS:
        raise FovealError(f"{path} has more than the {MAX_TABLE_CELLS:,} cells that a table may. Split it.")
    return list(io.StringIO(text))


def not_utf8(path: Path) -> FovealError:
    return FovealError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')


def find_header(path: Path, lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's index in `lines`, the separator that it uses, and its column names."""
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in _SEPARATORS:
            names = _column_names(line.replace('"', "").split(separator))
            if not set(columns) <= set(names):
                continue
            # Split properly now that the separator is known: another column's name may hold it.
            names = _column_names(next(_split(path, lines, index, separator))[1])
            if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
                raise FovealError(f"{path}, line {index + 1}: two columns are named {repeated[0]!r}.")
            return index, separator, names
    first_line = next((line.strip() for line in lines if line.strip()), None)
    found = f"It starts with {first_line[:60]!r}" if first_line else "It is empty"
    raise NoHeaderError(f"{path} needs a header row with the columns: {', '.join(columns)}. {found}.")


def _column_names(cells: list[str]) -> list[str]:
    """Reads "Time (s)" as time_s. A percent sign is kept, so that "x (%)" does not pass for x."""
    names = ["_".join(re.findall(r"[^\W_]+|%", cell.casefold())) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _split(path: Path, lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record from `lines[start]` on, with the number of the line on which it begins."""
    # Strict, because an unclosed quote would otherwise swallow the rows after it without a word.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise FovealError(f"{path}, line {line}: {error} in {lines[line - 1].strip()[:60]!r}.") from error


def _decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """The marks that some number uses in a way that cannot mean thousands."""
    clear = [cell for cell in cells if _NUMBER.fullmatch(cell) and not _THOUSANDS_OR_DECIMAL.fullmatch(cell)]
    return frozenset(mark for mark in ".," if any(mark in cell for cell in clear))


@contextmanager
def write_table(path: Path | str, columns: Sequence[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yields a function that writes one row. The file appears only if the block ends without an error.

    A row that the disk does not take raises FovealError and leaves no part of itself. A caller that catches
    that inside the block keeps the rows before it.

    None becomes an empty cell. Pass numbers as numbers: text that starts like a formula, as "-0.5" does,
    gets the apostrophe that makes a spreadsheet show it instead of running it.
    """
    with _open_whole_or_not_at_all(Path(path)) as file:

        def write_row(values: Iterable[object]) -> None:
            line = io.StringIO()
            csv.writer(line).writerow(as_cell(value) for value in values)
            # A file name need not be valid Unicode.
            content, written = line.getvalue().encode("utf-8", "backslashreplace"), 0
            try:
                while written < len(content):
                    written += file.write(content[written:])
            except OSError as error:
                if not file.seekable():
                    raise
                if written:
                    file.truncate(file.seek(-written, io.SEEK_CUR))
                raise FovealError(f"Cannot write {path}: {error.strerror}.") from error

        write_row(columns)
        yield write_row


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, str | Path) and str(value).lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def _open_whole_or_not_at_all(path: Path) -> AbstractContextManager[IO[Any]]:
    # A pipe or a device, such as /dev/stdout, must be written to and never replaced.
    if path.exists() and not path.is_file():
        return path.open("wb", buffering=0)
    return whole_file(path.resolve(), buffering=0)
