"""Reads a table that Foveal wrote as it went, row by row, even after a spreadsheet has saved it again."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from .errors import FovealError
from .tables import MAX_TITLE_LINES, NoHeaderError, find_header, not_utf8

# A calibration's row holds every point that it was scored on.
_MAX_CELL_CHARACTERS = 8 * 2**20
# Its byte-order marks, as they read when taken for UTF-8.
_UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")


class LongTable:
    """
    Args:
        required: The columns that Foveal's own header starts with.
        is_whole: Given a last line that has no end, and the columns: whether it cannot have been cut short.

    Attributes:
        line_number: That of the latest row.
    """

    def __init__(
        self, path: Path, required: Sequence[str], is_whole: Callable[[str, list[str]], bool]
    ) -> None:
        self._path, self._required, self._is_whole = path, required, is_whole
        self.line_number = 0

    def rows(self, columns: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """Each row's cells in these columns, and empty ones for those that the table lacks.

        A damaged row raises ValueError or csv.Error.
        """
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
        # Bad bytes are put off until a line is known to be whole: a crash may cut a character in two.
        with self._path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            top = list(islice(file, MAX_TITLE_LINES))
            header_index, separator, names = self._find_header(top)
            lines: Iterable[str] = chain(top[header_index + 1 :], file)
            # Spreadsheets may leave out the last line's end, and the empty cells at a row's end.
            untouched = top[0] == ",".join(names) + "\n" and top[0].startswith(",".join(self._required))
            if untouched:
                lines = (line for line in lines if line.endswith(("\n", "\r")) or self._is_whole(line, names))
            reader = csv.reader(self._only_utf8(lines), delimiter=separator, strict=True)
            pick = itemgetter(*(names.index(name) if name in names else len(names) for name in columns))
            try:
                for cells in filter(any, reader):
                    self.line_number = header_index + 1 + reader.line_num
                    if (len(cells) != len(names) and untouched) or any(cells[len(names) :]):
                        raise ValueError(f"it has {len(cells)} cells, not {len(names)}")
                    yield pick(cells + [""] * (len(names) + 1 - len(cells)))
            except csv.Error:
                self.line_number = header_index + 1 + reader.line_num
                raise

    def _find_header(self, top: list[str]) -> tuple[int, str, list[str]]:
        try:
            return find_header(self._path, top, self._required)
        except FovealError as error:
            is_utf16 = "".join(top[:1]).startswith(_UTF16_MARKS)
            raise (not_utf8(self._path) if is_utf16 else NoHeaderError(error)) from error

    def _only_utf8(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            try:
                line.encode()
            except UnicodeEncodeError as error:
                raise not_utf8(self._path) from error
            yield line
