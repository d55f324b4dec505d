"""Second looks at the pixels in which the eyes were found."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ...calibration.eyesight import may_be_usable
from ...calibration.geometry import Lens
from ...calibration.observation import EyeCrop, EyeRegion, Observation
from ...calibration.routine.seating import Advice, advise
from ...common.arrays import Array
from ..normalise import VirtualCamera, eye_patches
from ..pixels import Pixels
from .observer import grey_or_bgr

# Room around today's view, in its pixels, for training's aiming errors and a network that looks wider.
_CROP_MARGIN_PX = 12
_MAX_CROP_EYE_SEPARATION_PX = 160


def view_of_region(frame: Pixels, region: EyeRegion) -> Array:
    return VirtualCamera.aimed_at(region.aim_px, region.lens).view(grey_or_bgr(frame))


def seating_advice(frame: Pixels, region: EyeRegion, distance_mm: float) -> Advice:
    return advise(distance_mm, region.eyes_px, region.frame_px, eye_patches(view_of_region(frame, region)))


def with_crop(observation: Observation, frame: Pixels | None) -> Observation:
    """Ready for a calibration, which may come when the frame is long gone."""
    if observation.region is None or not may_be_usable(observation):
        return observation
    region = observation.region
    scale = min(_MAX_CROP_EYE_SEPARATION_PX / math.dist(*region.eyes_px), 1)
    return replace(observation, crop=cut_out(grey_or_bgr(frame), region.aim_px, region.lens, scale))


def cut_out(frame: Pixels, aim_px: Array, lens: Lens, scale: float) -> EyeCrop:
    """The camera's own pixels, not the view, so that any later normalisation can start from them."""
    pixels, (left, top) = VirtualCamera.aimed_at(aim_px, lens).grey_crop(frame, _CROP_MARGIN_PX)
    if scale != 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    def to_crop(frame_px: Array) -> Array:
        return (frame_px - (left, top) + 0.5) * scale - 0.5

    centre_px = to_crop(np.array([lens.centre_x_px, lens.centre_y_px]))
    return EyeCrop(pixels, Lens(lens.focal_px * scale, *centre_px.tolist()), to_crop(aim_px))
