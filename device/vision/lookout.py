"""Looks for other faces beside the one that is followed, where the view has changed."""

import math

import numpy as np

from ...common.arrays import Array
from ..pixels import Pixels
from .face import Face, FaceFinder, is_small
from .glance import ChangeWatch
from .liveness import middle_px
from .roster import SENIOR_FACTOR, apart

# In units of the eyes' separation.
_OWN_HALF_WIDTH = 1.5
# The smallest head that can be tracked covers about 40 cells of a glance. Hair and shoulders stir a few.
_NEWCOMER_CELLS = 10


class Lookout:
    """Serves one followed face. Side 0 is the picture's left of it, and side 1 its right."""

    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self._watches = ChangeWatch(), ChangeWatch()
        self._sides_with_company: set[int] = set()

    def others(self, frame: Pixels, eyes_px: Array, only_nearer: bool) -> list[Face]:
        """With `only_nearer`, a face too far away to take over from the followed one may be missed."""
        # Of a picture this is the luminance. Its colours would cost a second decoding.
        frame = np.asarray(frame)
        separation_px = math.dist(*eyes_px.tolist())
        middle_x_px, half_px = middle_px(eyes_px)[0], _OWN_HALF_WIDTH * separation_px
        columns_px = (0, middle_x_px - half_px), (middle_x_px + half_px, frame.shape[1])
        sides = self._sides_with_company | {
            side
            for side, watch in enumerate(self._watches)
            if watch.has_changed(frame, columns_px[side], _NEWCOMER_CELLS)
        }
        # In colour, though not in grey, one run of the detector finds every face that is not small.
        one_run_finds_all = frame.ndim == 3 and not is_small(SENIOR_FACTOR * separation_px, frame)
        if len(sides) == 2 and only_nearer and one_run_finds_all:
            boxes = self._finder.detect(frame, look_closer=False)
        else:
            boxes = self._finder.detect_beside(frame, eyes_px, sides) if sides else []
        faces = (self._finder.mesh(frame, box) for box in boxes if apart(box.eyes_px, eyes_px) > 1)
        others = [face for face in faces if face and apart(face.eyes_px, eyes_px) > 1]
        self._sides_with_company = {int(middle_px(face.eyes_px)[0] > middle_x_px) for face in others}
        return others
