"""From an observation to a point on a screen: the cheap and personal half of tracking."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .eyesight import Eyesight
from .familiarity import Familiar
from .features import EyeFeatures
from .geometry import Setup, angles_of_one
from .observation import Observation
from .personal import PersonalLayers, predict_uncalibrated
from .prior import Prior
from .sample import Reason, Sample
from .screens import nearest_screen

# Two thirds of a round normal law lie within this many of its standard deviations.
_TWO_THIRDS_RADIUS = 1.48


@dataclass(frozen=True, eq=False)
class GazeMapper:
    """It never changes, so any thread may use it. With no `layers`, it serves someone uncalibrated."""

    setup: Setup
    prior: Prior
    layers: PersonalLayers | None = None
    eyesight: Eyesight = field(default_factory=Eyesight)
    familiar: Familiar | None = None
    other_screens: tuple[Setup, ...] = ()

    @property
    def screens(self) -> tuple[Setup, ...]:
        return self.setup, *self.other_screens

    def locate(self, observation: Observation) -> Sample:
        seen = self.eyesight.read(observation)
        time_s, eyes = seen.time_s, seen.features
        if eyes is None:
            return Sample(time_s, False, seen.reason)
        face = _face(seen, eyes)
        if not seen.usable:
            return Sample(time_s, False, seen.reason, **face)

        predict = self.layers.predict if self.layers else predict_uncalibrated
        gaze_deg, variance = map(np.ndarray.tolist, predict(eyes, self.prior))
        origin_mm, direction = eyes.origin_mm.tolist(), eyes.direction(gaze_deg)
        screen = nearest_screen(self.screens, origin_mm, direction) if self.other_screens else 0
        x, y, distance_mm = self.screens[screen].cast(origin_mm, direction)
        if math.isnan(x):
            return Sample(time_s, False, Reason.LOOKING_AWAY, **face)

        error_deg = _TWO_THIRDS_RADIUS * math.sqrt(sum(variance) / 2)
        error_deg *= self.prior.stated_share if self.layers else 1
        if self.familiar and seen.sides:
            added_deg = self.familiar.novelty(seen).added_error_deg(gaze_deg, error_deg)
            error_deg = math.hypot(error_deg, added_deg)
        error_mm = math.radians(error_deg) * distance_mm
        return Sample(
            time_s, True, None, x, y, error_deg, error_mm, *angles_of_one(direction), **face, screen=screen
        )


def _face(seen: Observation, eyes: EyeFeatures) -> dict[str, Any]:
    """What is known with or without gaze."""
    x_mm, y_mm, z_mm = eyes.origin_mm.tolist()
    yaw_deg, pitch_deg = angles_of_one(eyes.direction(eyes.head_deg.tolist()))
    face = {
        "head_x_mm": x_mm,
        "head_y_mm": y_mm,
        "head_z_mm": z_mm,
        "openness": float(eyes.openness),
        "head_yaw_deg": yaw_deg,
        "head_pitch_deg": pitch_deg,
    }
    if seen.region and seen.sides:
        first, second = seen.region.eyes_px.tolist()
        (right, left), (right_shows, left_shows) = seen.sides.openness, seen.sides.present
        face |= {
            "head_roll_deg": seen.region.roll_deg,
            "left_openness": left if left_shows else None,
            "right_openness": right if right_shows else None,
            "eyes_px": (tuple(first), tuple(second)),
        }
    return face
