"""Foveal's renders, cut and equalised as the real patches are."""

from pathlib import Path

import cv2
import numpy as np

from ...calibration.geometry import angles_of
from ...common.arrays import Array
from ...device.normalise import EYE_SEPARATION_PX, VIEW_EYES_PX, VirtualCamera
from ...training.data.shards import LabelledImage, read_people
from .subjects import PATCH_SIZE_PX

# The real patches have a focal length of 960 pixels at 600 mm, and eyes are about 63 mm apart.
_PATCH_PX_PER_VIEW_PX = 960 / 600 * 63 / EYE_SEPARATION_PX
# Real patches are not cut exactly either.
_AIM_ERROR_PX = 2.0
_SHUT_GAP_MM = 3.0


def read_rendered_eyes(folder: Path, people: int) -> tuple[Array, Array]:
    """Open eyes as in `Subject.eyes`, and their gaze in degrees as the virtual camera sees it."""
    random = np.random.default_rng(0)
    shots = [shot for person in read_people(folder, people) for shot in person]
    eyes, gazes_deg = zip(
        *(_cut(random, shot) for shot in shots if shot.label["lid_gaps_mm"].min() > _SHUT_GAP_MM), strict=True
    )
    return np.array(eyes), np.array(gazes_deg)


def _cut(random: np.random.Generator, shot: LabelledImage) -> tuple[list[Array], Array]:
    camera = VirtualCamera.aimed_at(shot.label["eyes_px"].astype(float), shot.lens)
    view = camera.view(shot.grey())
    zoom = _PATCH_PX_PER_VIEW_PX * random.normal(1, 0.05)
    shifts_px = (
        np.subtract(PATCH_SIZE_PX, 1) / 2 - zoom * VIEW_EYES_PX + random.normal(0, _AIM_ERROR_PX, (2, 2))
    )
    warps = (np.column_stack([zoom * np.eye(2), shift_px]) for shift_px in shifts_px)
    eyes = [cv2.equalizeHist(cv2.warpAffine(view, warp, PATCH_SIZE_PX)) for warp in warps]
    return eyes, angles_of(camera.rotation @ shot.label["gaze"])
