"""What calibration assumes of a person before it has seen them."""

import numpy as np
from msgspec import Struct, field

from ..common.arrays import Array


class Prior(Struct, frozen=True, kw_only=True):
    """How far real people differ from what the network expects: each is a standard deviation.

    A model's manifest carries its own copy, under the `name`s given here. Fields that it lacks take these
    values. docs/accuracy.md says how they were chosen.
    """

    yaw_offset_deg: float = 4.0
    pitch_offset_deg: float = 9.5
    gain: float = 0.17
    cross_gain: float = 0.05
    head_gain: float = 0.1
    openness_deg: float = 11.0
    features: float = 1.0
    yaw_embedding_deg: float = field(default=3.5, name="yaw_code_deg")
    pitch_embedding_deg: float = field(default=18.0, name="pitch_code_deg")
    # The noise of one target: a share of the network's own estimate, and a floor.
    noise_share: float = 0.75
    noise_floor_deg: float = 0.5
    # What a new session adds, and what is left unknown with no calibration at all.
    session_deg: float = field(default=0.7, name="sitting_deg")
    uncalibrated_deg: float = field(default=7.0, name="stranger_deg")
    # The widths that fit best are wider than people's errors then prove, by so much.
    stated_share: float = 0.9
    # Not a spread but a mean: real people look lower than the network thinks.
    pitch_bias_deg: float = -5.5

    def term_sds(self, feature_count: int, direction_count: int) -> Array:
        """[yaw and pitch, terms], in the order of the personal layers' terms."""
        return np.array(
            [
                (self.yaw_offset_deg, self.pitch_offset_deg),
                (self.gain, self.cross_gain),
                (self.cross_gain, self.gain),
                (self.head_gain, self.head_gain),
                (0, self.openness_deg),
                *[(self.features, self.features)] * feature_count,
                *[(self.yaw_embedding_deg, self.pitch_embedding_deg)] * direction_count,
            ]
        ).T

    def noise_variance(self, sigma_deg: Array) -> Array:
        return (self.noise_share * sigma_deg) ** 2 + self.noise_floor_deg**2
