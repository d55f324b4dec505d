"""What the frozen network saw in one frame: all that calibration needs to know of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array
from .geometry import Setup, Vector, angles_of, direction_of_one, rotated


class Sides(NamedTuple):
    """What both eyes show, whichever is read for the gaze. Pairs have the picture's left one first."""

    embedding: Array
    openness: tuple[float, float]
    present: tuple[bool, bool]


class EyeFeatures(NamedTuple):
    """Pairs are yaw and pitch in the virtual camera's frame. A stack has one more axis, in front.

    Attributes:
        origin_mm: The point between the eyes, in the real camera's frame.
        rotation: From the real camera's frame to the virtual one's.
        uncalibrated_deg: The gaze of someone with these optical axes and the usual kappa.
        gaze_deg: The gaze, up to an offset that only calibration can find.
        sigma_deg: The network's own estimate of the noise in `gaze_deg`.
        features: [yaw and pitch, features], learned for the personal layers to regress on.
        embedding: How both eyes look to the encoder. Its length is 1, so that one prior suits any weights.
    """

    origin_mm: Array
    rotation: Array
    uncalibrated_deg: Array
    gaze_deg: Array
    sigma_deg: Array
    head_deg: Array
    openness: Array
    features: Array
    embedding: Array

    @classmethod
    def stack(cls, frames: Sequence["EyeFeatures"]) -> "EyeFeatures":
        return cls(*map(np.array, zip(*frames, strict=True)))

    def angles_to(self, targets: Array, setup: Setup) -> Array:
        """The gaze that would meet these screen positions."""
        return angles_of((self.rotation @ (setup.point_mm(targets) - self.origin_mm)[..., None])[..., 0])

    def direction(self, angles_deg: Vector) -> Vector:
        """One frame's angles in the virtual camera, as a direction in the real camera's frame."""
        return rotated(self.rotation.T.tolist(), direction_of_one(*angles_deg))
