"""What was seen in one frame. It is the same whoever is looking, and at whatever screen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..common.arrays import Array
from ..common.plane import Point
from .features import EyeFeatures, Sides
from .geometry import Lens
from .sample import Reason


class EyeRegion(NamedTuple):
    """Where in the frame the eyes are.

    Attributes:
        aim_px: Where they were thought to be, and so where the virtual camera was aimed.
        eyes_px: Where the network then saw them.
    """

    frame_px: tuple[int, int]
    lens: Lens
    aim_px: Array
    eyes_px: Array

    @property
    def roll_deg(self) -> float:
        """Of the line between the eyes, positive towards the user's right shoulder."""
        (first_x, first_y), (second_x, second_y) = self.eyes_px.tolist()
        return math.degrees(math.atan2(first_y - second_y, second_x - first_x))


class EyeCrop(NamedTuple):
    """The camera's own pixels around the eyes, in grey, from which any network can read them again.

    Attributes:
        lens: The lens that would have taken just the crop.
        eyes_px: Where in the crop the virtual camera was aimed.
    """

    pixels: Array
    lens: Lens
    eyes_px: Array


@dataclass(eq=False, slots=True)
class Observation:
    """
    Attributes:
        time_s: None for a still.
        reason: Why the frame gives no gaze, if it gives none, with the usual eyesight.
        features, region, sides: Known whenever the eyes were found, as in a blink too.
        recent_openness: The widest that each side's eye has been in the time of a blink. Zero for a still.
        one_eyed: For each side that was asked for, the features with the other eye covered.
        two_eyed: Once one of those has taken the place of `features`, what they were.
        crop: Kept only of frames that a calibration may use.
        jpeg: The whole picture, if that calibration was asked to save its frames.
    """

    time_s: float | None
    reason: Reason | None = None
    features: EyeFeatures | None = None
    region: EyeRegion | None = None
    sides: Sides | None = None
    recent_openness: tuple[float, float] = (0.0, 0.0)
    one_eyed: Mapping[int, EyeFeatures] | None = None
    two_eyed: EyeFeatures | None = None
    crop: EyeCrop | None = None
    jpeg: bytes | None = None

    @property
    def usable(self) -> bool:
        return self.reason is None


ByTarget = Mapping[Point, Sequence[Observation]]


def stack_features(observations: Sequence[Observation]) -> EyeFeatures:
    """Of the usable ones, of which there must be some."""
    return EyeFeatures.stack([each.features for each in observations if each.usable and each.features])
