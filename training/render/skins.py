"""Lays the brows, folds and cheeks of labelled photographs over rendered people, whose gaze stays exact."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...calibration.geometry import angles_of
from ...common.arrays import Array
from ...common.errors import FovealError
from ...device.normalise import EYE_SEPARATION_PX, VIEW_CENTRE_PX, VIEW_EYES_PX, VIEW_SIZE_PX, VirtualCamera
from ..assets.head import Head, smoothstep
from ..assets.portraits import MAP_PX_PER_MM, MAP_SIZE_PX, map_px
from ..data.shards import PHOTOGRAPHS_PATTERN, LabelledImage, read_images

# A skin map is a neutral face seen from the front, so only such photographs fit it.
_MAX_TURN_DEG = 10.0
_LID_GAPS_MM = (5.5, 11.5)
_MIN_TRUST = 0.9
# The lids' margins stay the portraits', since only those were fitted to the mesh.
_FROM_MARGINS_MM = (1.0, 3.2)
# The face's oval and an eye, in pixels of the view.
_OVAL_CENTRE_PX, _OVAL_RADII_PX = (87.5, 48), (78, 56)
_EYE_HALF_WIDTH_PX, _EYE_HALF_HEIGHT_PX_PER_MM, _LASHES_PX = 18, 0.64, 2.5
# Anything broader is the photograph's own light and colour.
_DETAIL_SIZE_PX = (91, 91)


def frontal_photographs(folder: Path) -> list[LabelledImage]:
    shards = sorted(folder.glob(PHOTOGRAPHS_PATTERN))
    photographs = [image for shard in shards for image in read_images(shard) if _is_frontal(image.label)]
    if not photographs:
        raise FovealError(f"{folder} holds no photograph from `foveal label` of someone who faces the camera")
    return photographs


def _is_frontal(label: Array) -> bool:
    turns_deg = angles_of(np.array([label["head"], label["gaze"]]))
    gaps_mm, (narrowest_mm, widest_mm) = label["lid_gaps_mm"], _LID_GAPS_MM
    eyes_open = narrowest_mm < gaps_mm.min() and gaps_mm.max() < widest_mm
    return eyes_open and np.abs(turns_deg).max() < _MAX_TURN_DEG and label["trust"].mean() > _MIN_TRUST


class Skins:
    def __init__(self, photographs: list[LabelledImage], head: Head) -> None:
        self._photographs = photographs
        lids_px = map_px(head.neutral_mm[head.lids])
        eyes_px = lids_px[:, 0, [0, -1]].mean(1)
        scale = np.ptp(eyes_px[:, 0]) / EYE_SEPARATION_PX
        shift_px = eyes_px.mean(0) - scale * np.array(VIEW_CENTRE_PX)
        self._view_to_map = np.column_stack([scale * np.eye(2), shift_px])

        skin = np.full(MAP_SIZE_PX[::-1], 255, np.uint8)
        for upper, lower in lids_px:
            cv2.fillPoly(skin, [np.concatenate([upper, lower[::-1]]).round().astype(np.int32)], (0,))
        from_margins_mm = cv2.distanceTransform(skin, cv2.DIST_L2, 5) / MAP_PX_PER_MM
        view_px = np.dstack(np.meshgrid(*map(np.arange, VIEW_SIZE_PX)))
        oval = smoothstep(1, 0.8, np.linalg.norm((view_px - _OVAL_CENTRE_PX) / _OVAL_RADII_PX, 3, axis=-1))
        self._opacity = (smoothstep(*_FROM_MARGINS_MM, from_margins_mm) * self._on_map(oval))[..., None]

    def over(self, random: Generator, skin_map: Array) -> Array:
        photograph = self._photographs[random.integers(len(self._photographs))]
        # The offset keeps the noise of black pixels from becoming contrast.
        grey = self._on_map(_without_eyes(photograph))[:, :: random.choice([1, -1])] + 8
        detail = (grey / cv2.blur(grey, _DETAIL_SIZE_PX)).clip(0.1, 1.5) ** random.uniform(0.6, 1)
        painted = detail[..., None] * cv2.blur(skin_map, _DETAIL_SIZE_PX)
        return (skin_map + (painted - skin_map) * self._opacity).clip(0, 255).astype(np.uint8)

    def _on_map(self, view: Array) -> Array:
        return cv2.warpAffine(
            view.astype(np.float32),
            self._view_to_map,
            MAP_SIZE_PX,
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )


def _without_eyes(photograph: LabelledImage) -> Array:
    """Its view. A photographed iris would stay on the lids while the rendered one moves."""
    label = photograph.label
    view = VirtualCamera.aimed_at(label["eyes_px"].astype(float), photograph.lens).view(photograph.grey())
    eyes = np.zeros_like(view)
    for (x_px, y_px), gap_mm in zip(VIEW_EYES_PX.astype(int).tolist(), label["lid_gaps_mm"], strict=True):
        radii_px = _EYE_HALF_WIDTH_PX, int(gap_mm * _EYE_HALF_HEIGHT_PX_PER_MM + _LASHES_PX)
        cv2.ellipse(eyes, (x_px, y_px - 1), radii_px, 0, 0, 360, (255,), -1)
    return cv2.inpaint(view, eyes, 2, cv2.INPAINT_TELEA)
