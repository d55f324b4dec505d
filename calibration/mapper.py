"""From an observation to a point on the screen: the cheap and personal half of tracking."""

import math
from dataclasses import dataclass

from .geometry import Setup, angles_of_one
from .observation import Observation
from .personal import PersonalLayers, predict_uncalibrated
from .prior import Prior
from .sample import Reason, Sample

# Two thirds of a round normal law lie within this many of its standard deviations.
_TWO_THIRDS_RADIUS = 1.48


@dataclass(frozen=True, eq=False)
class GazeMapper:
    """It never changes, so any thread may use it. With no `layers`, it serves someone uncalibrated."""

    setup: Setup
    prior: Prior
    layers: PersonalLayers | None = None

    def locate(self, observation: Observation) -> Sample:
        time_s, features, region = observation.time_s, observation.features, observation.region
        if features is None:
            return Sample(time_s, False, observation.reason)
        head_mm = features.origin_mm.tolist()
        face = {
            "head_x_mm": head_mm[0],
            "head_y_mm": head_mm[1],
            "head_z_mm": head_mm[2],
            "openness": float(features.openness),
            "eyes_px": region and tuple(map(tuple, region.eyes_px.tolist())),
        }
        if not observation.usable:
            return Sample(time_s, False, observation.reason, **face)

        predict = self.layers.predict if self.layers else predict_uncalibrated
        gaze_deg, variance = predict(features, self.prior)
        direction = features.direction(gaze_deg)
        x, y = self.setup.intersect(features.origin_mm, direction).tolist()
        if math.isnan(x):
            return Sample(time_s, False, Reason.LOOKING_AWAY, **face)

        error_deg = _TWO_THIRDS_RADIUS * math.sqrt(sum(variance.tolist()) / 2)
        error_mm = math.radians(error_deg) * math.dist(self.setup.point_mm((x, y)).tolist(), head_mm)
        return Sample(time_s, True, None, x, y, error_deg, error_mm, *angles_of_one(direction), **face)
