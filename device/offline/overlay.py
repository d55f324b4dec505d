"""Draws what the tracker saw on a frame, for checking by eye."""

import math

import cv2
import numpy as np

from ...calibration.geometry import Setup
from ...calibration.sample import Sample
from ...common.arrays import Array

_GREEN, _RED, _WHITE, _BLACK = (80, 230, 80), (70, 70, 255), (255, 255, 255), (0, 0, 0)


def draw_sample(frame: Array, sample: Sample, setup: Setup) -> Array:
    """A copy of the frame with the eyes, their direction, a map of the screen and any reason."""
    picture = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame.copy()
    unit_px = max(picture.shape[:2]) / 640
    thickness = max(round(unit_px), 1)
    for eye_px in np.array(sample.eyes_px or []):
        separation_px = math.dist(*sample.eyes_px or ())
        centre = eye_px.round().astype(int).tolist()
        cv2.circle(
            picture,
            centre,
            round(separation_px / 3.5),
            _GREEN if sample.valid else _RED,
            thickness,
            cv2.LINE_AA,
        )
        if sample.yaw_deg is not None and sample.pitch_deg is not None:
            tip = eye_px - 2 * separation_px * np.sin(np.radians([sample.yaw_deg, sample.pitch_deg]))
            cv2.line(picture, centre, tip.round().astype(int).tolist(), _GREEN, thickness, cv2.LINE_AA)

    corner_px, size_px = (
        np.full(2, 10 * unit_px),
        np.array(setup.screen_mm) * 130 * unit_px / setup.diagonal_mm,
    )
    cv2.rectangle(picture, np.r_[corner_px, size_px].astype(int).tolist(), _BLACK, -1)
    if sample.x is not None and sample.y is not None:
        point_px = corner_px + size_px * np.clip([sample.x, sample.y], -0.05, 1.05)
        cv2.circle(picture, point_px.astype(int).tolist(), round(4 * unit_px), _GREEN, -1, cv2.LINE_AA)
    else:
        place = (corner_px + size_px * (0.06, 0.55)).astype(int).tolist()
        cv2.putText(
            picture,
            str(sample.reason),
            place,
            cv2.FONT_HERSHEY_SIMPLEX,
            0.45 * unit_px,
            _WHITE,
            thickness,
            cv2.LINE_AA,
        )
    return picture
