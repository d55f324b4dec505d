"""Where the zoom's target lies along one axis of the screen, judged from all the looks so far.

An old calibration shifts the gaze and draws it towards the middle. One look cannot tell that from a target
which is near the middle, but several can, since the picture moves by a known amount between them. So this
keeps a chance for each combination of place, gain and offset, and applies Bayes's rule at each look.
"""

from typing import NamedTuple

import numpy as np

_GRID_MM = 0.5
# Of the Student's t law for a look's own error. Its heavy tails forgive a wild one.
_DEGREES_OF_FREEDOM = 2
# Someone whose target is out of the picture looks about this far past its edge.
_PAST_THE_EDGE_MM = 15.0
# That the user has changed their mind since the last look.
_NEW_TARGET_CHANCE = 0.01
_OFFSET_SDS = np.linspace(-2, 2, 7)


class GazeErrors(NamedTuple):
    """How the gaze may err along an axis. The widths are in radii of a look."""

    chance_by_gain: dict[float, float]
    offset_radii: float
    noise_radii: float


ACROSS = GazeErrors({0.7: 1 / 4, 1.0: 3 / 4}, 0.6, 0.7)
DOWN = GazeErrors({0.35: 1 / 6, 0.6: 1 / 6, 0.85: 1 / 3, 1.1: 1 / 3}, 0.7, 0.75)


class Whereabouts:
    """Places are in millimetres from the middle of the screen, which is `length_mm` long.

    Attributes:
        place_mm: The median.
        doubt: The length that holds the middle half of the chances, as a share of the screen's.
    """

    def __init__(self, length_mm: float, errors: GazeErrors, radius_mm: float) -> None:
        self._length_mm, self._noise_mm = length_mm, errors.noise_radii * radius_mm
        self._bounds = np.linspace(-length_mm / 2, length_mm / 2, round(length_mm / _GRID_MM) + 1)
        self._gains = np.array(list(errors.chance_by_gain))[:, None]
        self._offsets_mm = _OFFSET_SDS * errors.offset_radii * radius_mm
        # [place, gain, offset]
        self._chances = np.tile(
            np.outer(list(errors.chance_by_gain.values()), np.exp(-(_OFFSET_SDS**2) / 2)),
            (len(self._bounds) - 1, 1, 1),
        )
        self.place_mm, self.doubt = 0.0, 0.5

    def see(self, gaze_mm: float, middle_mm: float, times: float) -> None:
        """The gaze was measured there, while the picture showed `middle_mm` in its middle, so magnified."""
        places_mm = (self._bounds[1:] + self._bounds[:-1])[:, None, None] / 2
        reach_mm = self._length_mm / 2 + _PAST_THE_EDGE_MM
        looks_mm = ((places_mm - middle_mm) * times).clip(-reach_mm, reach_mm)
        misses = (gaze_mm - self._gains * looks_mm - self._offsets_mm) / self._noise_mm
        self._chances += _NEW_TARGET_CHANCE * self._chances.mean(0)
        self._chances *= (1 + misses**2 / _DEGREES_OF_FREEDOM) ** (-(_DEGREES_OF_FREEDOM + 1) / 2)
        self._chances /= self._chances.sum()
        below = np.concatenate([[0], self._chances.sum((1, 2)).cumsum()])
        low_mm, self.place_mm, high_mm = np.interp((0.25, 0.5, 0.75), below, self._bounds).tolist()
        self.doubt = (high_mm - low_mm) / self._length_mm
