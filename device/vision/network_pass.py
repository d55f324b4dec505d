"""One run of the eye network on a frame, and what its outputs mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from ...calibration.eyesight import Eyesight
from ...calibration.features import EyeFeatures, Sides
from ...calibration.geometry import Lens
from ...calibration.observation import EyeRegion, Observation
from ...calibration.sample import Reason
from ...common.arrays import Array
from ..normalise import VIEW_EYES_PX, VirtualCamera, eye_line, eye_patches
from ..pixels import Pixels
from . import columns
from .backends import RunNetwork

EYE_SEPARATION_MM = 63.0
# The mean of both eyes in Garde et al. 2021, Table 1: towards the nose, and up. The network sees
# each eye with the nose to its right, which is a negative yaw.
_TYPICAL_KAPPA_DEG = (-3.78, 3.48)

_MAX_HEAD_TURN_DEG = 50.0
# Beyond this it is more likely the camera that lies on its side, and the screen with it.
_MAX_ROLL_RAD = math.radians(60)
# In units of the eyes' separation.
_EYE_HALF_SIZE = (0.2, 0.12)
_USUAL_EYESIGHT = Eyesight()
# Below this an iris is under six pixels wide.
_MIN_EYE_SEPARATION_PX = 28.0

_UNMIRROR = np.ones((2, columns.SUPERVISED_COUNT))
for _pair in (columns.AXIS_DEG, columns.GAZE_DEG, columns.EYE_OFFSET_PX, columns.HEAD_DEG):
    _UNMIRROR[1, _pair.start] = -1
_LOG_SIGMAS = np.r_[columns.AXIS_LOG_SIGMA, columns.GAZE_LOG_SIGMA]
# Each side gives half of its features to yaw and half to pitch. As [yaw and pitch, features] of both rows.
_FEATURES = np.hstack(
    [np.r_[columns.FEATURES].reshape(2, -1) + side * columns.SUPERVISED_COUNT for side in (0, 1)]
)


@dataclass(eq=False)
class NetworkPass:
    """
    Attributes:
        aim_px: Where in the frame the eyes were thought to be.
        eyes_px: Where the network then saw them.
        miss_px: The most that the two differ by, in pixels of the view.
        sides: The network's supervised outputs, no longer mirrored.
        embeddings: The rest of its rows.
        present: Whether each side shows an eye.
        lid_gaps: Each side's openness.
    """

    lens: Lens
    camera: VirtualCamera
    view: Array
    aim_px: Array
    eyes_px: Array
    miss_px: float
    sides: Array
    embeddings: Array
    present: tuple[bool, bool]
    lid_gaps: tuple[float, float]

    @classmethod
    def run(cls, network: RunNetwork, frame: Pixels, aim_px: Array, lens: Lens) -> "NetworkPass":
        return cls._through(VirtualCamera.aimed_at(aim_px, lens), network, frame, aim_px, lens)

    def again(self, network: RunNetwork, frame: Pixels) -> "NetworkPass":
        """With the same aim, on another frame."""
        return self._through(self.camera, network, frame, self.aim_px, self.lens)

    @classmethod
    def _through(
        cls, camera: VirtualCamera, network: RunNetwork, frame: Pixels, aim_px: Array, lens: Lens
    ) -> "NetworkPass":
        rows = network.on_view(view := camera.view(frame))
        sides = rows[:, : columns.SUPERVISED_COUNT] * _UNMIRROR
        offsets_px = sides[:, columns.EYE_OFFSET_PX]
        first, second = sides.item(0, columns.PRESENCE_LOGIT) > 0, sides.item(1, columns.PRESENCE_LOGIT) > 0
        if first != second:
            # An eye that cannot be seen is taken to move with the other.
            offsets_px = offsets_px[[int(second)] * 2]
        eyes_px = camera.to_frame(VIEW_EYES_PX + offsets_px)
        miss_px = max(map(abs, offsets_px.ravel().tolist()))

        # Past the frame's edge the view is smeared, which the network can mistake for an eye.
        inside = _inside(eyes_px, frame)
        for side in (0, 1):
            if not inside[side]:
                sides[side, _LOG_SIGMAS] = math.inf
        present = (first and inside[0], second and inside[1])
        embeddings, lid_gaps = rows[:, columns.EMBEDDING], _lid_gaps(sides)
        return cls(lens, camera, view, aim_px, eyes_px, miss_px, sides, embeddings, present, lid_gaps)

    @property
    def separation_px(self) -> float:
        return math.dist(*self.eyes_px.tolist())

    def observation(
        self, network: RunNetwork, time_s: float | None, frame_px: tuple[int, int], sides: Sequence[int] = ()
    ) -> Observation:
        """`sides` are also read alone, at the cost of one more pass each."""
        return Observation(
            time_s,
            self.fault(),
            self.features,
            EyeRegion(frame_px, self.lens, self.aim_px, self.eyes_px),
            Sides(self.features.embedding, self.lid_gaps, self.present),
            one_eyed={side: self._one_eyed(network, side) for side in sides} if sides else None,
        )

    def _one_eyed(self, network: RunNetwork, side: int) -> EyeFeatures:
        """Each side's answer draws on both eyes, so the other one must be hidden from the network itself."""
        view = self.view.copy()
        hidden = eye_patches(view)[1 - side]
        hidden[:] = hidden.mean()
        rows = network.on_view(view)
        sides = rows[:, : columns.SUPERVISED_COUNT] * _UNMIRROR
        sides[1 - side, _LOG_SIGMAS] = math.inf
        alone = replace(
            self,
            sides=sides,
            embeddings=rows[:, columns.EMBEDDING],
            present=(side == 0, side == 1),
            lid_gaps=_lid_gaps(sides),
        )
        return alone.features._replace(origin_mm=self.features.origin_mm, head_deg=self.features.head_deg)

    @cached_property
    def features(self) -> EyeFeatures:
        first, second = self.sides.tolist()
        pairs = zip(_pooled(first, second, 0), _pooled(first, second, 1), strict=True)
        uncalibrated_deg, gaze_deg, sigma_deg, head_deg = map(np.array, pairs)
        embedding = self.embeddings.ravel()
        return EyeFeatures(
            origin_mm=self._origin_mm(head_deg.item(0)),
            rotation=self.camera.rotation,
            uncalibrated_deg=uncalibrated_deg,
            gaze_deg=gaze_deg,
            sigma_deg=sigma_deg,
            head_deg=head_deg,
            # Of the more open of the eyes that show: one open eye is enough to track.
            openness=np.array(max(compress(self.lid_gaps, self.present), default=0.0)),
            features=self.sides.take(_FEATURES),
            embedding=embedding / (math.sqrt(embedding.dot(embedding)) or 1),
        )

    def fault(self) -> Reason | None:
        """Why this pass gives no gaze, if it gives none."""
        features = self.features
        rolled = self.camera.rotation.item(0) < math.cos(_MAX_ROLL_RAD)
        if rolled or math.hypot(*features.head_deg.tolist()) > _MAX_HEAD_TURN_DEG:
            return Reason.HEAD_TURNED
        if self.separation_px < _MIN_EYE_SEPARATION_PX:
            return Reason.TOO_SMALL
        return _USUAL_EYESIGHT.fault(features)

    def _origin_mm(self, head_yaw_deg: float) -> Array:
        _, (x, y, z), half_separation_rad = eye_line(self.eyes_px, self.lens)
        # A turned head brings the eyes closer together in the picture.
        half_width_mm = EYE_SEPARATION_MM / 2 * math.cos(math.radians(head_yaw_deg))
        distance_mm = half_width_mm / math.tan(half_separation_rad)
        return np.array((x * distance_mm, y * distance_mm, z * distance_mm))


def _lid_gaps(sides: Array) -> tuple[float, float]:
    return max(sides.item(0, columns.OPENNESS), 0.0), max(sides.item(1, columns.OPENNESS), 0.0)


def _pooled(first: list[float], second: list[float], angle: int) -> tuple[float, float, float, float]:
    """From both sides' rows, in yaw (0) or pitch (1): uncalibrated gaze, gaze, its sigma, and the head."""
    kappa_deg = _TYPICAL_KAPPA_DEG[angle]
    axis, axis_sigma = columns.AXIS_DEG.start + angle, columns.AXIS_LOG_SIGMA.start + angle
    gaze, gaze_sigma = columns.GAZE_DEG.start + angle, columns.GAZE_LOG_SIGMA.start + angle
    visual_axes_deg = first[axis] + kappa_deg, second[axis] + (kappa_deg if angle else -kappa_deg)
    uncalibrated_deg, _ = _by_precision(*visual_axes_deg, first[axis_sigma], second[axis_sigma])
    gaze_deg, sigma_deg = _by_precision(first[gaze], second[gaze], first[gaze_sigma], second[gaze_sigma])
    head = columns.HEAD_DEG.start + angle
    return uncalibrated_deg, gaze_deg, sigma_deg, (first[head] + second[head]) / 2


def _by_precision(
    first: float, second: float, first_log_sigma: float, second_log_sigma: float
) -> tuple[float, float]:
    """The mean of two estimates, and its sigma."""
    first_precision, second_precision = _precision(first_log_sigma), _precision(second_log_sigma)
    precision = first_precision + second_precision
    return (first * first_precision + second * second_precision) / precision, precision**-0.5


def _precision(log_sigma: float) -> float:
    low, high = columns.LOG_SIGMA_LIMITS
    return math.exp(-2 * (low if log_sigma < low else high if log_sigma > high else log_sigma))


def _inside(eyes_px: Array, frame: Pixels) -> list[bool]:
    eyes, (rows, columns) = eyes_px.tolist(), frame.shape[:2]
    separation_px = math.dist(*eyes)
    margin_x, margin_y = _EYE_HALF_SIZE[0] * separation_px, _EYE_HALF_SIZE[1] * separation_px
    return [margin_x < x < columns - margin_x and margin_y < y < rows - margin_y for x, y in eyes]
