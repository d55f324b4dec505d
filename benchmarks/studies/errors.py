"""The papers' two measures of a miss. Positions are fractions of the screen."""

import numpy as np

from ...calibration.geometry import angle_between_deg
from ...common.arrays import Array


def angular_error_deg(
    points: Array, targets: Array, screen_mm: tuple[float, float], distances_mm: Array
) -> Array:
    """Garde et al., equation 3: the miss as if it were seen square on."""
    sights_mm = np.concatenate([(points - targets) * screen_mm, distances_mm[..., None]], -1)
    return angle_between_deg(sights_mm, np.array([0, 0, 1.0]))


def normalised_error(points: Array, targets: Array) -> Array:
    """The second paper's, for which the screen's width and height are both 1."""
    return np.linalg.norm(points - targets, axis=-1)
