"""What the network would report of a person whose every quirk is known."""

from dataclasses import dataclass, field

import numpy as np

from foveal.calibration.features import EyeFeatures
from foveal.calibration.geometry import Setup, angles_of
from foveal.calibration.observation import Observation

SETUP = Setup((344, 194))
EYES_MM = np.array([0.0, 20.0, 520.0])
_FEATURES, _EMBEDDING = 16, 48


@dataclass
class SimulatedEyes:
    """The gaze is misread by an amount that the features and the embedding each give away in part.

    Attributes:
        by_features_deg, by_embedding_deg: The spread of those two parts.
        sigma_deg: What the network says of its noise, which is `noise_deg` in truth.
    """

    offset_deg: tuple = (0.0, 0.0)
    gain: tuple = (1.0, 1.0)
    by_features_deg: float = 0.0
    by_embedding_deg: float = 0.0
    noise_deg: float = 0.0
    sigma_deg: float = 1.0
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def looking_at(self, target, time_s=None):
        hidden = self.random.normal(size=(2, 2))
        gaze_deg = angles_of(SETUP.point_mm(target) - EYES_MM) * self.gain + self.offset_deg
        gaze_deg += self.by_features_deg * hidden[0] + self.by_embedding_deg * hidden[1]
        gaze_deg += self.random.normal(0, self.noise_deg, 2)
        features, embedding = np.zeros((2, _FEATURES)), np.zeros(_EMBEDDING)
        features[:, 3] = hidden[0] * bool(self.by_features_deg)
        embedding[:3] = 1, *(0.3 * hidden[1] * bool(self.by_embedding_deg))
        eyes = EyeFeatures(
            origin_mm=EYES_MM,
            rotation=np.eye(3),
            uncalibrated_deg=gaze_deg,
            gaze_deg=gaze_deg,
            sigma_deg=np.full(2, self.sigma_deg),
            head_deg=np.zeros(2),
            openness=np.array(1.0),
            features=features,
            embedding=embedding / np.linalg.norm(embedding),
        )
        return Observation(time_s, None, eyes)
