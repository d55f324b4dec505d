"""Tells a living face from a picture of one, and both from a camera that has frozen."""

import math

import cv2
import numpy as np

from ...common.arrays import Array
from ..pixels import Pixels

# The watched box, in units of the eyes' separation, and the cells that it is averaged into.
_HALF_SIZE = (0.9, 0.45)
_CELLS = (16, 8)
# In grey levels of a cell. No sensor repeats itself this closely, though a video's codec may add so much.
_SAME_LEVELS = 0.35
# Noise and flicker change all cells alike. A blink, a glance or a sway changes a few by much more.
_MOVED_LEVELS, _MOVED_IN_TYPICAL_CHANGES, _SURELY_MOVED_LEVELS = 2.5, 6.0, 25.0


class Liveness:
    """Watches the pixels around one pair of eyes.

    Attributes:
        changed_s: When they last differed at all.
        moved_s: When they last differed by more than noise and light explain. None if they never have.
    """

    def __init__(self, frame: Pixels, eyes_px: Array, time_s: float) -> None:
        self.found_s = self.changed_s = self.looked_s = time_s
        self.moved_s: float | None = None
        self._start(frame, eyes_px)

    def look(self, frame: Pixels, eyes_px: Array, time_s: float) -> None:
        glance, self.looked_s = self._glance(frame), time_s
        if cv2.norm(glance, self._at_change, cv2.NORM_INF) <= _SAME_LEVELS:
            return
        self._at_change, self.changed_s = glance, time_s
        # Against the last movement and not the last look, so that a slow sway adds up.
        if _differs_by_movement(glance, self._at_move):
            self.moved_s = time_s
            self._start(frame, eyes_px)

    def _start(self, frame: Pixels, eyes_px: Array) -> None:
        (rows, columns), (x, y), separation_px = (
            frame.shape[:2],
            eyes_px.mean(0).tolist(),
            math.dist(*eyes_px),
        )
        half_width_px, half_height_px = (share * separation_px for share in _HALF_SIZE)
        self._box = _span(y, half_height_px, rows), _span(x, half_width_px, columns)
        self._at_change = self._at_move = self._glance(frame)

    def _glance(self, frame: Pixels) -> Array:
        pixels = frame[self._box]
        grey = pixels[..., 1] if pixels.ndim == 3 else pixels
        return cv2.resize(grey.astype(np.float32), _CELLS, interpolation=cv2.INTER_AREA)


def _span(middle_px: float, half_px: float, length: int) -> slice:
    start = min(max(round(middle_px - half_px), 0), length - 1)
    return slice(start, max(round(middle_px + half_px), start + 1))


def _differs_by_movement(glance: Array, before: Array) -> bool:
    exposure = (cv2.mean(before)[0] + 1) / (cv2.mean(glance)[0] + 1)
    changes = np.sort(np.abs(glance * exposure - before), axis=None)
    limit = _MOVED_LEVELS + _MOVED_IN_TYPICAL_CHANGES * changes[len(changes) // 2]
    return bool(changes[-1] > min(limit, _SURELY_MOVED_LEVELS))
