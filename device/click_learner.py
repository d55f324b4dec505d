"""Refines a profile's personal layers with confirmed clicks. The profile itself never changes."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..calibration.clicks import Click, Clicks
from ..calibration.geometry import Setup
from ..calibration.mapper import GazeMapper
from ..calibration.observation import Observation
from ..calibration.personal import CalibrationData, fit_layers
from ..calibration.profile import Profile
from ..calibration.routine.frame_selection import steady_part
from ..common.plane import Point
from .calibrator import Calibrator


class ClickLearner:
    """Use it from the calibrator's thread. `profile` must come from the calibrator."""

    def __init__(self, calibrator: Calibrator, profile: Profile) -> None:
        self._calibrator, self._profile = calibrator, profile
        # An added session or a touch-up leaves the first session, and so the clicks, in place.
        first_crop = profile.sessions[0].evidence[0].crop
        self.clicks = Clicks(
            f"{profile.fitted_with} {profile.sessions[0].time_unix_s} {first_crop.pixels.sum()}"
        )

    def load(self, path: Path) -> None:
        if path.is_file():
            like = self._calibrated[0][1].eyes
            self.clicks = Clicks.load(path, self.clicks.owner, like._make(values[0] for values in like))

    def add(
        self, frames: Sequence[Observation], point: Point, setup: Setup, time_unix_s: float | None = None
    ) -> bool:
        """Whether the frames just before a click show a steady look to learn from. A still counts as one."""
        seen = [self._profile.eyesight.read(frame) for frame in frames]
        are_stills = all(frame.time_s is None for frame in seen)
        if steady := [frame for frame in seen if frame.usable] if are_stills else steady_part(seen):
            self.clicks = self.clicks.plus(Click.of(steady, point, setup, time_unix_s or time.time()))
        return bool(steady)

    def forget(self) -> None:
        self.clicks = Clicks(self.clicks.owner)

    def refined(self, mapper: GazeMapper) -> GazeMapper:
        if not self.clicks.kept:
            return replace(mapper, layers=self._profile.layers)
        timed = sorted([*self._calibrated, *self.clicks.sessions()], key=lambda each: each[0])
        return replace(mapper, layers=fit_layers([session for _, session in timed], mapper.prior))

    @cached_property
    def _calibrated(self) -> list[tuple[float, CalibrationData]]:
        # A session's time is rounded, and must still come before a click that followed it at once.
        times_s = [session.time_unix_s - 1 for session in self._profile.sessions]
        return list(zip(times_s, self._calibrator.sessions_of(self._profile), strict=True))
