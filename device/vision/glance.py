"""A few thousand of a frame's pixels: enough to tell that searching it again would find nothing new."""

import cv2
import numpy as np

from ...common.arrays import Array
from ..pixels import Pixels

_GLANCE_PX = (64, 48)
_CHANGED_GREY_LEVELS = 20


class ChangeWatch:
    def __init__(self) -> None:
        self._searched: Array | None = None

    def has_changed(
        self, frame: Pixels, columns_px: tuple[float, float] | None = None, least_cells: int = 1
    ) -> bool:
        """In at least this many cells of the glance, between these columns, since it last said so."""
        glance = cv2.resize(np.asarray(frame), _GLANCE_PX, interpolation=cv2.INTER_NEAREST)
        glance = cv2.cvtColor(glance, cv2.COLOR_BGR2GRAY) if glance.ndim == 3 else glance
        if self._searched is not None:
            width = frame.shape[1]
            left, right = (max(round(x_px * _GLANCE_PX[0] / width), 0) for x_px in columns_px or (0, width))
            changes = cv2.absdiff(glance, self._searched)[:, left:right]
            if np.count_nonzero(changes >= _CHANGED_GREY_LEVELS) < least_cells:
                return False
        self._searched = glance
        return True
