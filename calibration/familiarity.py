"""How far a frame is from all that a calibration saw, and what that adds to its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array
from .observation import Observation

# The directions in which a person's embeddings vary as they look about, and more for each further session.
_DIRECTIONS, _MAX_DIRECTIONS = 6, 15
_RIDGE = 0.01

# Each ramp goes from what a user's own movements and lighting give, to what they hardly ever do.
_CAMERA_ZOOMED = (0.08, 0.3)
_CAMERA_ROLLED_DEG = (5.0, 16.0)
_MIRRORED = (1.0, 1.15)
_STRANGE = (0.55, 0.8)
_STRANGE_DEG = 6.0
# The gaze lies between two eyes that disagree, and so about half of that from the one that is right.
_USUAL_DISAGREEMENT_DEG, _DISAGREEMENT_SHARE = 4.5, 0.7
_USUAL_SHIFT_DEG, _SHIFT_SHARE = 5.0, 0.15


class Novelty(NamedTuple):
    """
    Attributes:
        distance_ratio: The head's distance over the nearest that was calibrated. A zoom changes it too.
        roll_deg, shift_deg: How far the head leans and stands from where it did, as the camera sees it.
        disagreement_deg: Between the gazes that each eye gives by itself.
        strangeness: The part of the embedding, whose length is 1, that no look in calibration explains.
        mirroredness: That, over the same for the face's mirror image. Above 1, the mirror image fits better.
    """

    distance_ratio: float
    roll_deg: float
    shift_deg: float
    disagreement_deg: float
    strangeness: float
    mirroredness: float

    def added_error_deg(self, gaze_deg: Sequence[float], error_deg: float) -> float:
        """For a gaze at these angles from the camera. A camera that has changed misreads in proportion."""
        from_camera_deg = math.hypot(*gaze_deg) + error_deg
        zoomed = _ramp(abs(math.log(self.distance_ratio)), _CAMERA_ZOOMED) * abs(1 / self.distance_ratio - 1)
        rolled = _ramp(self.roll_deg, _CAMERA_ROLLED_DEG) * math.radians(self.roll_deg)
        return math.hypot(
            zoomed * from_camera_deg,
            rolled * from_camera_deg,
            _ramp(self.mirroredness, _MIRRORED) * (2 * abs(gaze_deg[0]) + error_deg),
            _ramp(self.strangeness, _STRANGE) * _STRANGE_DEG,
            _DISAGREEMENT_SHARE * max(self.disagreement_deg - _USUAL_DISAGREEMENT_DEG, 0),
            _SHIFT_SHARE * max(self.shift_deg - _USUAL_SHIFT_DEG, 0),
        )


@dataclass(frozen=True, eq=False)
class Familiar:
    """What a calibration saw. All that a frame needs of it is one product with its embedding.

    Attributes:
        probes: [embedding, probes]. The mean embedding and its main directions, then the mirror images of
            those, then two that give the eyes' disagreement in yaw and pitch.
        at_mean: What the probes give for the mean embedding, or for its mirror image.
        pose_limits: The least and the most of `_pose` among the sessions.
    """

    probes: Array
    at_mean: Array
    pose_limits: Array

    @classmethod
    def learn(cls, sessions: Sequence[Sequence[Observation]], both_eyes: bool) -> "Familiar":
        """From usable frames. Without `both_eyes`, the two are free to disagree."""
        frames = [frame for session in sessions for frame in session]
        embeddings = np.array([frame.sides.embedding for frame in frames if frame.sides], float)
        gazes_deg = np.array([frame.features.gaze_deg for frame in frames if frame.features])
        mean = embeddings.mean(0)
        spread, half = embeddings - mean, len(mean) // 2
        count = min(_DIRECTIONS + 3 * (len(sessions) - 1), _MAX_DIRECTIONS, len(frames) - 1)
        own = np.column_stack([mean, np.linalg.eigh(spread.T @ spread)[1][:, ::-1][:, :count]])
        first, second = (_ridge(side, gazes_deg - gazes_deg.mean(0)) for side in np.hsplit(spread, 2))
        disagreement = np.vstack([first, -second]) * both_eyes
        # The network sees one eye mirrored, so mirroring a face only swaps the two halves.
        probes = np.hstack([own, np.roll(own, half, axis=0), disagreement])
        poses = [np.median([_pose(frame) for frame in session], axis=0) for session in sessions]
        at_mean = np.r_[mean @ own, mean @ own, mean @ disagreement]
        return cls(
            probes.astype(np.float32), at_mean, np.array([np.min(poses, axis=0), np.max(poses, axis=0)])
        )

    def novelty(self, observation: Observation) -> Novelty:
        """Plain floats after the one product, since this runs on every frame."""
        assert observation.sides is not None
        *along, yaw_deg, pitch_deg = (observation.sides.embedding.dot(self.probes) - self.at_mean).tolist()
        half = len(along) // 2
        own, mirrored = self._unexplained(*along[:half]), self._unexplained(*along[half:])
        log_distance, roll_deg, right_deg, down_deg = map(
            _beyond, _pose(observation), *self.pose_limits.tolist()
        )
        shift_deg, disagreement_deg = math.hypot(right_deg, down_deg), math.hypot(yaw_deg, pitch_deg)
        return Novelty(
            math.exp(log_distance), abs(roll_deg), shift_deg, disagreement_deg, own, own / mirrored
        )

    def _unexplained(self, along_mean: float, *along_directions: float) -> float:
        """The length of what is left of a unit embedding, less the mean and its main directions."""
        from_mean_squared = 1 - self.at_mean.item(0) - 2 * along_mean
        return math.sqrt(max(from_mean_squared - math.hypot(*along_directions) ** 2, 1e-6))


def _beyond(value: float, low: float, high: float) -> float:
    return value - low if value < low else value - high if value > high else 0.0


def _pose(observation: Observation) -> tuple[float, float, float, float]:
    assert observation.features is not None
    assert observation.region is not None
    x_mm, y_mm, z_mm = observation.features.origin_mm.tolist()
    right_deg, down_deg = math.degrees(math.atan2(x_mm, z_mm)), math.degrees(math.atan2(y_mm, z_mm))
    return math.log(math.hypot(x_mm, y_mm, z_mm)), observation.region.roll_deg, right_deg, down_deg


def _ridge(spread: Array, wanted: Array) -> Array:
    # The penalty is for nine frames, and grows with more, which mostly repeat each other.
    penalty = _RIDGE * max(len(spread) / 9, 1) * np.eye(spread.shape[1])
    return np.linalg.solve(spread.T @ spread + penalty, spread.T @ wanted)


def _ramp(value: float, limits: tuple[float, float]) -> float:
    low, high = limits
    return 0.0 if value <= low else min((value - low) / (high - low), 1.0)
