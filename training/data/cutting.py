"""Cuts the eye region out of a picture, at a chosen size."""

import math

import cv2
import numpy as np

from ...calibration.geometry import Lens
from ...calibration.observation import EyeCrop
from ...common.arrays import Array
from ...device.normalise import VirtualCamera

# Room to be mis-aimed in, in pixels of the view.
_MARGIN_PX = 12


def cut_out(frame: Array, eyes_px: Array, lens: Lens, separation_px: float) -> EyeCrop:
    """In grey, with the eyes `separation_px` apart, and with the lens that would have taken just the crop."""
    pixels, corner_px = VirtualCamera.aimed_at(eyes_px, lens).grey_crop(frame, _MARGIN_PX)
    scale = separation_px / math.dist(*eyes_px)
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    points_px = np.vstack([(lens.centre_x_px, lens.centre_y_px), eyes_px])
    centre_px, *crop_eyes_px = ((points_px - corner_px + 0.5) * scale - 0.5).tolist()
    return EyeCrop(pixels, Lens(lens.focal_px * scale, *centre_px), np.array(crop_eyes_px))
