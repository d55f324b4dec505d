"""From observations to a profile, and from a profile's evidence to a fit for other weights."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ..calibration import acceptance
from ..calibration.compatibility import Conditions
from ..calibration.features import EyeFeatures
from ..calibration.geometry import Setup
from ..calibration.hardware import Hardware
from ..calibration.mapper import GazeMapper
from ..calibration.observation import ByTarget, EyeCrop, stack_features
from ..calibration.personal import FIT_VERSION, CalibrationData, fit_layers
from ..calibration.profile import Evidence, Mode, Profile, SessionRecord
from ..calibration.sample import Reason
from ..calibration.scoring import drift_deg
from .model import Model
from .vision.backends import RunNetwork
from .vision.network_pass import NetworkPass

CROPS_PER_TARGET = 4
MAX_CROPS_PER_SESSION = 128


@dataclass(frozen=True)
class FitResult:
    """A calibration that was accepted. `left_out` counts the unusable frames by their reason."""

    profile: Profile
    frames_used: int
    targets_used: int
    left_out: dict[Reason, int]


class Calibrator:
    """It changes nothing. Given a network of its own, it can work on one thread while another tracks."""

    def __init__(self, network: RunNetwork, model: Model) -> None:
        self._network, self._prior = network, model.prior
        fit = msgspec.json.encode([model.weights_id, model.prior, FIT_VERSION])
        self._fit_id = hashlib.sha256(fit).hexdigest()[:16]

    def mapper(self, profile: Profile | None, setup: Setup) -> GazeMapper:
        """`profile` must come from `fit` or `refitted`."""
        return GazeMapper(setup, self._prior, profile and profile.layers)

    def fit(
        self, by_target: ByTarget, setup: Setup, mode: Mode = Mode.REPLACE, earlier: Profile | None = None
    ) -> FitResult:
        """Raises CalibrationError unless the frames, which need their crops, are good enough."""
        sizes_px = {
            each.region.frame_px
            for frames in by_target.values()
            for each in frames
            if each.crop and each.region
        }
        for size_px in sizes_px or {None}:
            acceptance.check_can_begin(mode, earlier, Conditions(frame_px=size_px))
        acceptance.check_readable(by_target)
        usable = {
            target: kept for target, frames in by_target.items() if (kept := [f for f in frames if f.usable])
        }
        targets = [target for target, frames in usable.items() for _ in frames]
        eyes = stack_features([frame for frames in usable.values() for frame in frames])
        touch_up = mode is Mode.TOUCH_UP
        latest = CalibrationData.of(eyes, targets, setup, touch_up)
        if touch_up:
            acceptance.check_drift(drift_deg(self.mapper(earlier, setup), usable))
        acceptance.check_eyes_followed(latest)

        if earlier is None or mode is Mode.REPLACE:
            kept, hardware = (), Hardware(frame_px=sizes_px.pop() if len(sizes_px) == 1 else None)
        else:
            kept, hardware = earlier.full_sessions, earlier.hardware
        layers = fit_layers([*(self._reread(session, setup) for session in kept), latest], self._prior)
        session = SessionRecord(_choose_evidence(usable), round(time.time()), touch_up)
        validation = earlier.validation if earlier and touch_up else None
        profile = Profile(setup, (*kept, session), layers, self._fit_id, hardware, validation)
        return FitResult(profile, len(targets), len(usable), acceptance.count_left_out(by_target))

    def refitted(self, profile: Profile) -> Profile:
        """The profile as it is, or fitted again from its evidence if it was made with other weights."""
        first = profile.sessions[0].evidence[0]
        if profile.fitted_with == self._fit_id and profile.layers.can_read(self._features(first.crop)):
            return profile
        layers = fit_layers(
            [self._reread(session, profile.setup) for session in profile.sessions], self._prior
        )
        # The validation measured the other weights.
        return replace(profile, layers=layers, fitted_with=self._fit_id, validation=None)

    def _reread(self, session: SessionRecord, setup: Setup) -> CalibrationData:
        eyes = EyeFeatures.stack([self._features(crop) for crop, _ in session.evidence])
        return CalibrationData.of(eyes, [target for _, target in session.evidence], setup, session.touch_up)

    def _features(self, crop: EyeCrop) -> EyeFeatures:
        return NetworkPass.run(self._network, crop.pixels, crop.eyes_px, crop.lens).features


def _choose_evidence(usable: ByTarget) -> tuple[Evidence, ...]:
    chosen = list(_most_typical(usable))
    spread = np.linspace(0, len(chosen) - 1, MAX_CROPS_PER_SESSION).round().astype(int)
    return tuple(chosen[index] for index in np.unique(spread))


def _most_typical(usable: ByTarget) -> Iterator[Evidence]:
    """For each target, the frames nearest to its median gaze."""
    for target, frames in usable.items():
        gazes_deg = stack_features(frames).gaze_deg
        order = np.abs(gazes_deg - np.median(gazes_deg, axis=0)).sum(1).argsort()
        crops = (frames[index].crop for index in order[:CROPS_PER_TARGET])
        yield from (Evidence(crop, target) for crop in crops if crop)
