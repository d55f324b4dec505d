"""Tells a living face from a picture of one, and both from a camera that has frozen."""

import math

import cv2
import numpy as np

from ...common.arrays import Array
from ..pixels import Pixels

# The watched box, in units of the eyes' separation, and the cells that it is averaged into.
_SIZE = (1.8, 0.9)
_CELLS = (16, 8)
# In grey levels of a cell. No sensor repeats itself this closely.
_SAME_LEVELS = 0.35
# A codec repaints a frozen picture at each key frame: after a rest, by little, and for a few frames.
_REST_S, _REPAINTED_LEVELS, _REPAINTING_S = 0.25, 6.0, 0.3
# Noise and flicker change all cells alike. A blink, a glance or a sway changes a few by much more.
_MOVED_LEVELS, _MOVED_IN_TYPICAL_CHANGES, _SURELY_MOVED_LEVELS = 2.5, 6.0, 25.0


class Liveness:
    """Watches the pixels around one pair of eyes.

    Attributes:
        changed_s: When they last differed, other than by a key frame.
        moved_s: When they last differed by more than noise and light explain. None if they never have.
    """

    def __init__(self, frame: Pixels, eyes_px: Array, time_s: float) -> None:
        self.found_s = self.changed_s = self.looked_s = self._differed_s = time_s
        self.moved_s: float | None = None
        self._stirred_s = -math.inf
        self._start(frame, eyes_px)

    def look(self, frame: Pixels, eyes_px: Array, time_s: float) -> None:
        rested_s = self.looked_s - self._differed_s
        glance, self.looked_s = self._glance(frame), time_s
        change_levels = cv2.norm(glance, self._at_change, cv2.NORM_INF)
        if change_levels <= _SAME_LEVELS:
            return
        self._at_change, self._differed_s = glance, time_s
        if rested_s >= _REST_S:
            self._stirred_s = time_s
        if time_s - self._stirred_s < _REPAINTING_S and change_levels < _REPAINTED_LEVELS:
            self._at_move = glance
            return
        self.changed_s = time_s
        # Against the last movement and not the last look, so that a slow sway adds up.
        if _differs_by_movement(glance, self._at_move):
            self.moved_s = time_s
            self._start(frame, eyes_px)

    def _start(self, frame: Pixels, eyes_px: Array) -> None:
        (x, y), separation_px = middle_px(eyes_px), math.dist(*eyes_px.tolist())
        self._box = (
            _span(y, _SIZE[1] * separation_px, _CELLS[1], frame.shape[0]),
            _span(x, _SIZE[0] * separation_px, _CELLS[0], frame.shape[1]),
        )
        self._at_change = self._at_move = self._glance(frame)

    def _glance(self, frame: Pixels) -> Array:
        pixels = frame[self._box]
        grey = cv2.extractChannel(pixels, 1) if pixels.ndim == 3 else pixels
        return cv2.resize(grey.astype(np.float32), _CELLS, interpolation=cv2.INTER_AREA)


def middle_px(eyes_px: Array) -> tuple[float, float]:
    (first_x, first_y), (second_x, second_y) = eyes_px.tolist()
    return (first_x + second_x) / 2, (first_y + second_y) / 2


def _span(centre_px: float, size_px: float, cell_count: int, length: int) -> slice:
    """Cells of whole pixels are averaged twice as fast."""
    size_px = max(round(size_px / cell_count), 1) * cell_count
    start = min(max(round(centre_px - size_px / 2), 0), length - 1)
    return slice(start, start + size_px)


def _differs_by_movement(glance: Array, before: Array) -> bool:
    exposure = (cv2.mean(before)[0] + 1) / (cv2.mean(glance)[0] + 1)
    changes = np.sort(np.abs(glance * exposure - before), axis=None)
    limit = _MOVED_LEVELS + _MOVED_IN_TYPICAL_CHANGES * changes[len(changes) // 2]
    return bool(changes[-1] > min(limit, _SURELY_MOVED_LEVELS))
