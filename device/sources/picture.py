"""Pictures in YUV and turned ones, which convert and turn only the part that is asked for."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ..pixels import Picture, Pixels

ROTATIONS_DEG = (0, 90, 180, 270)
# Black and white in video's 8-bit luminance. JPEG and the Pi's preview use all of 0 to 255.
VIDEO_LEVELS = (16, 235)


class LumaPicture(Picture):
    """A picture in YUV, whose luminance needs no colour conversion.

    Args:
        luma: A view of the luminance, of 8 or 16 bits.
        levels: Its values for black and for white.
    """

    def __init__(self, luma: Array, levels: tuple[int, int], to_image: Callable[[], Array]) -> None:
        self.shape = luma.shape[0], luma.shape[1]
        self._luma, self._levels, self._to_image = luma, levels, to_image

    @classmethod
    def from_yuyv(cls, pairs: Array) -> "LumaPicture":
        """From a webcam's uncompressed buffer of [rows, columns, 2]."""
        return cls(pairs[..., 0], VIDEO_LEVELS, lambda: cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUYV))

    def _grey(self, rows: slice, columns: slice) -> Array:
        part, (black, white) = np.ascontiguousarray(self._luma[rows, columns]), self._levels
        gain = 255 / (white - black)
        return part if gain == 1 else cv2.addWeighted(part, gain, part, 0, -black * gain, dtype=cv2.CV_8U)

    def _colour(self) -> Array:
        return self._to_image()


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to lay a picture. Its axes are swapped first, and then either is reversed."""

    swaps_axes: bool = False
    reverses_rows: bool = False
    reverses_columns: bool = False

    @classmethod
    def of(cls, rotate: int = 0, flip: bool | None = False) -> "Orientation":
        """Turn it clockwise by `rotate` degrees, and then with `flip` swap left and right."""
        if rotate not in ROTATIONS_DEG:
            raise FovealError(f"rotate must be 0, 90, 180 or 270 degrees, not {rotate!r}")
        return cls(rotate in (90, 270), rotate in (180, 270), (rotate in (90, 180)) != bool(flip))

    def apply(self, pixels: Pixels) -> Pixels:
        if self == AS_IT_IS:
            return pixels
        return _TurnedPicture(pixels, self) if isinstance(pixels, Picture) else self.turn(pixels)

    def turn(self, image: Array) -> Array:
        image = cv2.transpose(image) if self.swaps_axes else image
        if self.reverses_rows and self.reverses_columns:
            return cv2.flip(image, -1)
        if self.reverses_rows or self.reverses_columns:
            return cv2.flip(image, int(self.reverses_columns))
        return image


AS_IT_IS = Orientation()


class _TurnedPicture(Picture):
    def __init__(self, stored: Picture, orientation: Orientation) -> None:
        self._stored, self._orientation = stored, orientation
        self.shape = (stored.shape[1], stored.shape[0]) if orientation.swaps_axes else stored.shape

    def _grey(self, rows: slice, columns: slice) -> Array:
        (height, width), orientation = self.shape, self._orientation
        if orientation.reverses_rows:
            rows = slice(height - rows.stop, height - rows.start)
        if orientation.reverses_columns:
            columns = slice(width - columns.stop, width - columns.start)
        part = self._stored[columns, rows] if orientation.swaps_axes else self._stored[rows, columns]
        return orientation.turn(part)

    def _colour(self) -> Array:
        return self._orientation.turn(self._stored.image)
