"""A camera's JPEG, of which only the luminance is decoded, and only in the rows that are asked for.

Most of a JPEG's cost is its Huffman code, which can be entered only at its start or at a restart marker.
So a band of rows is handed to libjpeg-turbo as a shorter JPEG: the same header with another height, and the
code from the last such place above the band. Columns cannot be left out in this way.
"""

import math
import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

from ...common.arrays import Array
from ..pixels import Picture

_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"
_BASELINE_FRAME, _RESTART_INTERVAL, _START_OF_SCAN, _FIRST_RESTART = 0xC0, 0xDD, 0xDA, 0xD0
_RESTART_NUMBERS = 8
_BLOCK_PX = 8
# The network often looks again a little to one side, which should not need a second decoding.
_SPARE_ROWS = 4
# What libjpeg itself puts where data are missing.
_BLANK_LEVEL = 128


class _Layout(NamedTuple):
    """Of a baseline JPEG with one scan. A unit is its minimum coded unit, and offsets are in bytes."""

    height_offset: int
    code_offset: int
    unit_height_px: int
    units_across: int
    restart_units: int


class JpegPicture(Picture):
    def __init__(self, content: bytes) -> None:
        """Raises ValueError unless it starts as a JPEG does."""
        height, width, _, _ = simplejpeg.decode_jpeg_header(content, strict=False)
        self.shape = int(height), int(width)
        self._content = content
        self._band = 0, np.empty((0, 0), np.uint8)

    @property
    def is_whole(self) -> bool:
        return self._content.rstrip(b"\0").endswith(_END_OF_IMAGE)

    def _colour(self) -> Array:
        return _decode(self._content, "BGR", (*self.shape, 3))

    def _grey(self, rows: slice, columns: slice) -> Array:
        top, band = self._band
        if not top <= rows.start < rows.stop <= top + len(band):
            top, band = self._band = self._decode_band(
                max(rows.start - _SPARE_ROWS, 0), rows.stop + _SPARE_ROWS
            )
        return band[rows.start - top : rows.stop - top, columns]

    def _decode_band(self, top: int, bottom: int) -> tuple[int, Array]:
        """At least these rows, and the number of the first that is returned."""
        content, (height, width) = self._content, self.shape
        layout = None if top == 0 and bottom >= height else _read_layout(content)
        if layout is None:
            return 0, _decode(content, "GRAY", (height, width, 1))[..., 0]
        bottom = min(math.ceil(bottom / layout.unit_height_px) * layout.unit_height_px, height)
        top, code = _code_from(content, layout, top, bottom, height)
        shorter = b"".join(
            (
                content[: layout.height_offset],
                struct.pack(">H", bottom - top),
                content[layout.height_offset + 2 : layout.code_offset],
                code.data,
                _END_OF_IMAGE,
            )
        )
        return top, _decode(shorter, "GRAY", (bottom - top, width, 1))[..., 0]


def _decode(content: bytes, colours: str, shape: tuple[int, int, int]) -> Array:
    try:
        # Webcams pad their frames and lose parts of them, and a shortened JPEG has code to spare.
        return simplejpeg.decode_jpeg(content, colours, strict=False)
    except ValueError:
        return np.full(shape, _BLANK_LEVEL, np.uint8)


def _read_layout(content: bytes) -> _Layout | None:
    """None for any other kind of JPEG. Its header has already passed libjpeg's checks."""
    offset, frame_offset, restart_units = len(_START_OF_IMAGE), None, 0
    while content[offset : offset + 1] == b"\xff" and offset + 6 <= len(content):
        marker, length, first_word = struct.unpack_from(">xBHH", content, offset)
        if marker == _BASELINE_FRAME:
            frame_offset = offset
        elif marker == _RESTART_INTERVAL:
            restart_units = first_word
        elif marker == _START_OF_SCAN and frame_offset:
            width, component_count = struct.unpack_from(">HB", content, frame_offset + 7)
            if content[offset + 4] != component_count:
                return None
            # Each component's sampling is a byte, across and then down. A lone one's does not count.
            components = content[frame_offset + 10 : frame_offset + 10 + 3 * component_count]
            samplings = components[1::3] if component_count > 1 else b"\x11"
            across, down = max(each >> 4 for each in samplings), max(each & 15 for each in samplings)
            units_across = math.ceil(width / (across * _BLOCK_PX))
            return _Layout(
                frame_offset + 5, offset + 2 + length, down * _BLOCK_PX, units_across, restart_units
            )
        offset += 2 + length
    return None


def _code_from(content: bytes, layout: _Layout, top: int, bottom: int, height: int) -> tuple[int, Array]:
    """The last row at or above `top` at which decoding can start, and the code from there to `bottom`."""
    code = np.frombuffer(content, np.uint8, offset=layout.code_offset)
    if not layout.restart_units:
        return 0, code
    # Inside the code, 0xFF is followed by zero unless it starts a marker.
    after_escapes = np.flatnonzero(code[:-1] == 0xFF) + 1
    restarts = after_escapes[code[after_escapes] // _RESTART_NUMBERS == _FIRST_RESTART // _RESTART_NUMBERS]

    def intervals_above(row: int) -> int:
        units = math.ceil(row / layout.unit_height_px) * layout.units_across
        return math.ceil(units / layout.restart_units)

    # With a marker lost on the way, the count no longer tells the row.
    if len(restarts) < intervals_above(height) - 1:
        return 0, code
    entry_rows = math.lcm(layout.restart_units, layout.units_across) // layout.units_across
    top -= top % (entry_rows * layout.unit_height_px)
    first, last = intervals_above(top), intervals_above(bottom)
    start = restarts[first - 1] + 1 if first else 0
    band = code[start : restarts[last - 1] - 1 if last <= len(restarts) else None].copy()
    inside = restarts[first : last - 1] - start
    band[inside] = _FIRST_RESTART + np.arange(len(inside)) % _RESTART_NUMBERS
    return top, band
