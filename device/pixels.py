"""What the tracker takes: an array, or a picture that is decoded only where someone looks."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ..common.arrays import Array


class Picture(ABC):
    """Reads like a grey uint8 array: `picture[top:bottom, left:right]` costs only what that part needs.

    `np.asarray(picture)` is the whole of it. Do not write to either.
    """

    ndim = 2
    shape: tuple[int, int]

    @abstractmethod
    def _grey(self, rows: slice, columns: slice) -> Array:
        """Both slices have a start and a later stop inside the picture, and no step."""

    @abstractmethod
    def _colour(self) -> Array: ...

    @cached_property
    def image(self) -> Array:
        """All of it, in BGR."""
        return self._colour()

    def __getitem__(self, where: tuple[slice, slice]) -> Array:
        rows, columns = (range(length)[part] for length, part in zip(self.shape, where, strict=True))
        if "_whole" in vars(self) or not (rows and columns and rows.step == columns.step == 1):
            return self._whole[where]
        return self._grey(slice(rows.start, rows.stop), slice(columns.start, columns.stop))

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> Array:
        return self._whole.astype(dtype or np.uint8, copy=bool(copy))

    @cached_property
    def _whole(self) -> Array:
        return self._grey(slice(0, self.shape[0]), slice(0, self.shape[1]))


# An array is uint8, BGR or grey.
Pixels = Array | Picture


def as_image(pixels: Pixels) -> Array:
    return pixels.image if isinstance(pixels, Picture) else pixels
