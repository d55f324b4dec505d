"""From observations to a profile, and from a profile's evidence to a fit for other weights."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from ..calibration import acceptance
from ..calibration.compatibility import Conditions
from ..calibration.evidence import choose_evidence, shares_pictures
from ..calibration.eyesight import Eye, Eyesight
from ..calibration.familiarity import Familiar
from ..calibration.geometry import Setup
from ..calibration.hardware import Hardware
from ..calibration.mapper import GazeMapper
from ..calibration.observation import ByTarget, EyeCrop, Observation, stack_features
from ..calibration.personal import FIT_VERSION, CalibrationData, fit_layers
from ..calibration.profile import Mode, Profile, SessionRecord, eye_to_read
from ..calibration.quality import Quality
from ..calibration.sample import Reason
from ..calibration.scoring import MIN_TARGETS_TO_HOLD_OUT, folds_of, score, viewing_of
from ..common.plane import Point
from .model import Model
from .vision.backends import RunNetwork
from .vision.network_pass import NetworkPass


@dataclass(frozen=True)
class FitResult:
    """A calibration that was accepted. `left_out` counts the unusable frames by their reason."""

    profile: Profile
    frames_used: int
    targets_used: int
    left_out: dict[Reason, int]
    suggested_eye: Eye | None = None


class Calibrator:
    """It changes nothing. Given a network of its own, it can work on one thread while another tracks."""

    def __init__(self, network: RunNetwork, model: Model) -> None:
        self._network, self._prior = network, model.prior
        fit = msgspec.json.encode([model.weights_id, model.prior, FIT_VERSION])
        self._fit_id = hashlib.sha256(fit).hexdigest()[:16]

    def mapper(self, profile: Profile | None, setup: Setup) -> GazeMapper:
        """`profile` must come from `fit` or `refitted`."""
        if profile is None:
            return GazeMapper(setup, self._prior)
        return GazeMapper(setup, self._prior, profile.layers, profile.eyesight, profile.familiar)

    def fit(
        self,
        by_target: ByTarget,
        setup: Setup,
        mode: Mode = Mode.REPLACE,
        earlier: Profile | None = None,
        eye: Eye | None = None,
    ) -> FitResult:
        """Raises CalibrationError unless the frames, which need their crops, are good enough.

        With no `eye`, it is that of the `earlier` profile, which this one extends or replaces.
        """
        frames = [frame for each in by_target.values() for frame in each]
        sizes_px = {frame.region.frame_px for frame in frames if frame.crop and frame.region}
        for size_px in sizes_px or {None}:
            acceptance.check_can_begin(mode, earlier, Conditions(frame_px=size_px))
        base, touch_up = earlier if mode.extends else None, mode is Mode.TOUCH_UP
        eye = eye_to_read(eye, earlier)
        eyesight = base.eyesight if base else Eyesight.learn(by_target, eye)
        seen = eyesight.read_all(by_target)
        acceptance.check_readable(seen)
        usable = _only_usable(seen)
        latest = _session_data(usable, setup, touch_up)
        if base and touch_up:
            acceptance.check_touch_up(latest, base.layers.predict(latest.eyes, self._prior)[0])
        acceptance.check_eyes_followed(latest)

        kept = base.full_sessions if base else ()
        reread = [self._reread(session, eyesight) for session in kept]
        sessions = [*(_session_data(each, setup, False) for each in reread), latest]
        profile = Profile(
            setup,
            (*kept, SessionRecord(choose_evidence(usable), round(time.time()), touch_up)),
            fit_layers(sessions, self._prior),
            self._fit_id,
            base.hardware if base else Hardware(frame_px=sizes_px.pop() if len(sizes_px) == 1 else None),
            base.validation if base and touch_up else None,
            eyesight,
            _familiar([*reread, usable], eye),
        )
        return FitResult(profile, len(latest.target_ids), len(usable), acceptance.count_left_out(seen))

    def check_not_worse(self, new: Profile, rival: Profile, by_target: ByTarget) -> None:
        """For a fit with no validation of its own: each target is scored by a fit to the others."""
        usable = _only_usable(new.eyesight.read_all(by_target))
        if new.sessions[-1].touch_up:
            latest = _session_data(usable, new.setup, touch_up=True)
            acceptance.check_touch_up_helps(latest, rival.layers.predict(latest.eyes, self._prior)[0])
            return
        if len(usable) < MIN_TARGETS_TO_HOLD_OUT or shares_pictures(new.sessions[-1], rival):
            return
        fitted = {target: by_target[target] for target in usable}
        after = self.score_held_out(new, fitted, fitted, folds_of(list(usable)))
        before = score(self.mapper(rival, rival.setup), fitted, viewing_of(usable, new.setup))
        acceptance.check_not_worse(before.mean.accuracy_deg, after.mean.accuracy_deg, held_out=True)

    def score_held_out(
        self, new: Profile, fitted: ByTarget, tested: ByTarget, folds: Iterable[Sequence[Point]]
    ) -> Quality:
        """Scores each fold's frames of `tested` by a fit like `new`, whose `fitted` lacks that fold."""
        usable = _only_usable(new.eyesight.read_all(fitted))
        viewing = viewing_of(usable, new.setup)
        earlier = [
            _session_data(self._reread(each, new.eyesight), new.setup, False) for each in new.sessions[:-1]
        ]
        scored = []
        for fold in filter(None, folds):
            rest = {target: frames for target, frames in usable.items() if target not in fold}
            latest = _session_data(rest, new.setup, new.sessions[-1].touch_up)
            partial = replace(new, layers=fit_layers([*earlier, latest], self._prior))
            scored += score(
                self.mapper(partial, new.setup), {each: tested[each] for each in fold}, viewing
            ).targets
        return Quality.of(scored)

    def refitted(self, profile: Profile) -> Profile:
        """The profile as it is, or fitted again from its evidence if it was made with other weights."""
        first = self._observe(profile.sessions[0].evidence[0].crop).features
        if (
            profile.fitted_with == self._fit_id
            and profile.familiar
            and first
            and profile.layers.can_read(first)
        ):
            return profile
        eye = profile.eyesight.eye
        by_session = [self._reread(session, Eyesight(eye)) for session in profile.sessions]
        sessions = [
            _session_data(by_target, profile.setup, session.touch_up)
            for by_target, session in zip(by_session, profile.sessions, strict=True)
        ]
        return replace(
            profile,
            layers=fit_layers(sessions, self._prior),
            fitted_with=self._fit_id,
            # It measured the other weights.
            validation=None,
            eyesight=Eyesight.learn(by_session[0], eye),
            familiar=_familiar(by_session, eye),
        )

    def sessions_of(self, profile: Profile) -> list[CalibrationData]:
        """Its evidence, as these weights read it."""
        return [
            _session_data(self._reread(each, profile.eyesight), profile.setup, each.touch_up)
            for each in profile.sessions
        ]

    def _reread(self, session: SessionRecord, eyesight: Eyesight) -> ByTarget:
        """Its frames were found usable when they were taken, whatever these weights make of them."""
        by_target = defaultdict(list)
        for crop, target in session.evidence:
            seen = eyesight.read(replace(self._observe(crop, eyesight.eye), reason=None))
            by_target[target].append(replace(seen, reason=None))
        return by_target

    def _observe(self, crop: EyeCrop, eye: Eye = Eye.BOTH) -> Observation:
        seen = NetworkPass.run(self._network, crop.pixels, crop.eyes_px, crop.lens)
        return seen.observation(self._network, None, (crop.pixels.shape[1], crop.pixels.shape[0]), eye.sides)


def _only_usable(by_target: ByTarget) -> ByTarget:
    return {target: kept for target, frames in by_target.items() if (kept := [f for f in frames if f.usable])}


def _session_data(usable: ByTarget, setup: Setup, touch_up: bool) -> CalibrationData:
    targets = [target for target, frames in usable.items() for _ in frames]
    eyes = stack_features([frame for frames in usable.values() for frame in frames])
    return CalibrationData.of(eyes, targets, setup, touch_up)


def _familiar(sessions: list[ByTarget], eye: Eye) -> Familiar:
    frames = [[frame for frames in by_target.values() for frame in frames] for by_target in sessions]
    return Familiar.learn(frames, both_eyes=eye is Eye.BOTH)
