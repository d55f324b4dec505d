"""Accuracy, precision and data loss, as ETDQualitizer (Niehorster and others) defines them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from ..common.arrays import Array
from ..common.plane import Point
from .geometry import Setup, angle_between_deg, direction_of

_Measure = Annotated[float, Meta(ge=0, lt=1e6)]

# The share of samples inside the ellipse whose area is the BCEA.
_ELLIPSE_SHARE = 0.68


@dataclass(frozen=True)
class Viewing:
    """Angles are those of an eye at `distance_mm` in front of the screen's centre."""

    screen_mm: tuple[float, float]
    distance_mm: float

    @classmethod
    def of(cls, setup: Setup, eyes_mm: ArrayLike) -> "Viewing":
        """From the eyes' places over time, in the camera's frame."""
        distance_mm = (np.median(np.asarray(eyes_mm), axis=0) - setup.top_left_mm) @ setup.screen_axes[2]
        return cls(setup.screen_mm, float(distance_mm))

    def angles_deg(self, fractions: ArrayLike) -> Array:
        """Azimuth and elevation."""
        x_mm, y_mm = np.moveaxis((np.asarray(fractions) - 0.5) * self.screen_mm, -1, 0)
        azimuth, elevation = (
            np.arctan2(x_mm, self.distance_mm),
            np.arctan2(y_mm, np.hypot(self.distance_mm, x_mm)),
        )
        return np.degrees(np.stack([azimuth, elevation], -1))

    def offset_deg(self, points: ArrayLike, target: ArrayLike) -> float:
        """The angle between the target and the points' mean direction."""
        mean_direction = direction_of(self.angles_deg(points)).mean(0)
        return float(angle_between_deg(mean_direction, direction_of(self.angles_deg(target))))


@dataclass(frozen=True)
class Measures:
    """Of unsmoothed gaze. A measure is None where too few samples were valid to give it.

    Attributes:
        accuracy_deg: From the target to the mean gaze, so without the noise.
        rms_s2s_deg: The root mean square step between successive valid samples.
        data_loss: The share of samples that were not valid.
        effective_rate_hz: Valid samples a second, which also shows frames that never came.
    """

    accuracy_deg: _Measure | None
    rms_s2s_deg: _Measure | None
    std_deg: _Measure | None
    bcea_deg2: _Measure | None
    data_loss: _Measure
    effective_rate_hz: _Measure


@dataclass(frozen=True)
class TargetQuality:
    target: Point
    points: list[Point]
    measures: Measures


@dataclass(frozen=True)
class Quality:
    """`mean` averages each measure over the targets that have it."""

    mean: Measures
    targets: list[TargetQuality]

    @classmethod
    def of(cls, targets: Sequence[TargetQuality]) -> "Quality":
        columns = zip(*(vars(target.measures).values() for target in targets), strict=True)
        known = ([value for value in column if value is not None] for column in columns)
        accuracy, rms, std, bcea, loss, rate = (fmean(values) if values else None for values in known)
        return cls(Measures(accuracy, rms, std, bcea, loss or 0.0, rate or 0.0), list(targets))


def measure_target(
    target: Point, points: Sequence[Point | None], duration_s: float, viewing: Viewing
) -> TargetQuality:
    """`points` are every sample taken during `duration_s`, in order, with None for an invalid one."""
    valid = [point for point in points if point is not None]
    angles_deg = viewing.angles_deg(np.array([point or (np.nan, np.nan) for point in points]).reshape(-1, 2))
    # A step across a gap is not from one sample to the next.
    steps_deg2 = (np.diff(angles_deg, axis=0) ** 2).sum(1)
    steps_deg2 = steps_deg2[~np.isnan(steps_deg2)]
    angles_deg = angles_deg[~np.isnan(angles_deg[:, 0])]
    measures = Measures(
        accuracy_deg=viewing.offset_deg(valid, target) if valid else None,
        rms_s2s_deg=math.sqrt(steps_deg2.mean()) if len(steps_deg2) else None,
        std_deg=math.sqrt(angles_deg.var(0).sum()) if len(valid) > 1 else None,
        bcea_deg2=_ellipse_area_deg2(angles_deg) if len(valid) > 2 else None,
        data_loss=1 - len(valid) / len(points) if points else 1.0,
        effective_rate_hz=len(valid) / duration_s if duration_s else 0.0,
    )
    return TargetQuality(target, valid, measures)


def _ellipse_area_deg2(angles_deg: Array) -> float:
    determinant = max(float(np.linalg.det(np.cov(angles_deg.T))), 0.0)
    return -2 * math.log(1 - _ELLIPSE_SHARE) * math.pi * math.sqrt(determinant)
