"""Tells whether a face is the mirror image of the one in a profile."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...calibration.observation import EyeRegion
from ...calibration.profile import Profile
from ...common.arrays import Array
from .eye_region import view_of_crop, view_of_region

_VIEWS_COMPARED = 16
_VIEW_EVERY_S = 0.2
# Unmirrored sessions of four people correlated at -0.39 or more in every pairing, even from one frame.
_MIRRORED_CORRELATION = -0.5
# Blurs, in pixels of the view. Brows, lids and moles lie between the first two, and lighting mostly above.
_FINE_PX, _COARSE_PX, _CONTRAST_PX = 1.0, 3.0, 8.0
_DARK_NOISE_LEVEL = 8
_CONTRAST_FLOOR = 0.01


class MirrorCheck:
    def __init__(self, profile: Profile) -> None:
        latest = (profile.full_sessions or profile.sessions)[-1]
        self._calibrated_views = [view_of_crop(crop) for crop, _ in latest.evidence]
        self._views: list[Array] = []
        self._next_view_s = -math.inf

    def add(self, frame: Array, region: EyeRegion, time_s: float | None) -> bool:
        """Returns whether enough has been seen."""
        if time_s is None or time_s >= self._next_view_s:
            self._next_view_s = (time_s or 0) + _VIEW_EVERY_S
            self._views.append(view_of_region(frame, region))
        return len(self._views) >= _VIEWS_COMPARED

    def looks_mirrored(self) -> bool:
        return bool(
            self._views
            and _asymmetry(self._calibrated_views) @ _asymmetry(self._views) < _MIRRORED_CORRELATION
        )


def _asymmetry(views: Sequence[Array]) -> Array:
    """How a face's two halves differ in fine detail, as a unit vector. Mirroring the face negates it."""
    detail = np.mean([_fine_detail(view) for view in views], axis=0)
    difference = (detail - detail[:, ::-1]).ravel()
    return difference / (np.linalg.norm(difference) or 1)


def _fine_detail(view: Array) -> Array:
    def blurred(picture: Array, sigma_px: float) -> Array:
        return cv2.GaussianBlur(picture, (0, 0), sigma_px)

    levels = np.log(view.astype(np.float32) + _DARK_NOISE_LEVEL)
    detail = blurred(levels, _FINE_PX) - blurred(levels, _COARSE_PX)
    # Otherwise the eyes, which move, would outweigh the skin.
    return detail / (blurred(np.abs(detail), _CONTRAST_PX) + _CONTRAST_FLOOR)
