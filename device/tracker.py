"""The way of a frame: the observer reads the eyes, and the mapper meets the screen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from ..calibration.acceptance import CalibrationError, check_readable, check_within_limit
from ..calibration.compatibility import Severity
from ..calibration.eye_suggestion import advise_eye, suggest_eye
from ..calibration.eyesight import EACH_SIDE
from ..calibration.geometry import Setup
from ..calibration.observation import ByTarget, Observation
from ..calibration.profile import Mode, Profile
from ..calibration.profile_check import ProfileCheck
from ..calibration.quality import Quality
from ..calibration.routine.plan import Plan, choose_limit_deg
from ..calibration.sample import Sample
from ..calibration.scoring import score, viewing_of
from ..common.errors import FovealError
from ..common.plane import Point, Size
from .calibrator import Calibrator, FitResult
from .click_learner import ClickLearner
from .model import Model
from .pixels import Pixels
from .vision.eye_region import with_crop
from .vision.observer import EyeObserver


class Tracker:
    """Turns a camera's frames into points on a screen. Use each tracker from one thread at a time.

    Args:
        screen_mm: The screen's width and height, for tracking before any calibration.
        profile: Instead: a saved profile's name or path, or a `Profile`.
        setup: Instead: the screen together with the camera's place and field of view.
        model: "small", which is the default, "large", or a folder from `foveal export`.
        backend: "tflite", or "onnx" with the `onnx` extra.
        follow: With False, the face mesh runs on every frame, at several times the cost.
    """

    def __init__(
        self,
        screen_mm: Size | None = None,
        *,
        profile: Profile | str | Path | None = None,
        setup: Setup | None = None,
        model: str | Path | None = None,
        backend: str = "tflite",
        precision: str = "int8",
        threads: int = 1,
        follow: bool = True,
    ) -> None:
        if sum(choice is not None for choice in (screen_mm, profile, setup)) != 1:
            raise FovealError("give a tracker exactly one of screen_mm, profile and setup")
        if not isinstance(setup, Setup | None):
            raise FovealError(f"setup must be a Setup, not {setup!r}; give a size as screen_mm")
        opened = Model.open(model)
        network = opened.load(backend, precision, threads)
        self._observer = EyeObserver(network, threads, follow)
        self._calibrator = Calibrator(network, opened)
        if profile is None:
            self.use(None, setup or Setup(cast(Size, screen_mm)))
        else:
            stored = profile if isinstance(profile, Profile) else Profile.load(profile)
            self.use(stored, stored.setup)

    @property
    def profile(self) -> Profile | None:
        return self._profile

    @property
    def setup(self) -> Setup:
        return self._mapper.setup

    @property
    def warnings(self) -> list[str]:
        """Why the profile does not fit the latest frames, such as a mirrored picture or another face."""
        found = self.profile_check.mismatches()
        return [mismatch.text for mismatch in found if mismatch.severity > Severity.RESCALED]

    @property
    def calibrator(self) -> Calibrator:
        return self._calibrator

    def use(self, profile: Profile | None, setup: Setup) -> None:
        """Track another person, or nobody in particular, or at another screen. No network is loaded again."""
        self._profile = profile and self._calibrator.refitted(profile)
        self._mapper = self._calibrator.mapper(self._profile, setup)
        self.profile_check = ProfileCheck(self._profile)
        self._learner = self._profile and ClickLearner(self._calibrator, self._profile)

    def process(self, frame: Pixels | None, time_s: float | None = None) -> Sample:
        """Track one unmirrored uint8 frame, BGR or grey. Without a time it is an unrelated still."""
        return self.locate(self.observe(frame, time_s))

    def observe(self, frame: Pixels | None, time_s: float | None = None) -> Observation:
        """The half of `process` that is the same for everyone."""
        return self._observer.observe(
            frame, time_s, self._mapper.setup.fov_deg, self._mapper.eyesight.eye.sides
        )

    def observe_for_fit(self, frame: Pixels | None, time_s: float | None = None) -> Observation:
        """With all that `fit` may need: the crop of the eyes, and each eye read alone."""
        return with_crop(self._observer.observe(frame, time_s, self.setup.fov_deg, EACH_SIDE), frame)

    def locate(self, observation: Observation) -> Sample:
        """The personal half of `process`."""
        sample = self._mapper.locate(observation)
        if sample.valid:
            self.profile_check.add(observation)
        return sample

    def calibrate(
        self,
        frames: Iterable[tuple[Pixels | None, Point]],
        mode: str = "replace",
        *,
        eye: str | None = None,
        keep_if_worse: bool = False,
    ) -> FitResult:
        """Fit the personal layers to stills, each paired with the screen position that was looked at.

        "add" pools them with the profile's earlier sessions; "touch-up" corrects only its drift.
        The tracker then uses the new `profile`, which `profile.save(name)` keeps. If the frames are not good
        enough, or the profile in use does better on them, it raises `CalibrationError` and changes nothing.
        """
        return self.fit(self._observed(frames), mode, eye=eye, keep_if_worse=keep_if_worse)

    def fit(
        self,
        observations: Iterable[tuple[Observation, Point]],
        mode: str = "replace",
        *,
        eye: str | None = None,
        keep_if_worse: bool = False,
    ) -> FitResult:
        """`calibrate`, for what `observe_for_fit` has given."""
        plan, by_target = Plan.choose(mode=mode, eye=eye), _by_target(observations)
        if plan.mode is Mode.CHECK:
            raise FovealError("to check a profile, call `check`")
        suggested_eye = None if plan.eye or plan.mode.extends else suggest_eye(by_target, self.setup)
        try:
            result = self._calibrator.fit(by_target, self.setup, plan.mode, self._profile, plan.eye)
        except CalibrationError as error:
            if suggested_eye is None:
                raise
            raise CalibrationError(f"{error}. {advise_eye(suggested_eye)}") from error
        if self._profile and not keep_if_worse:
            self._calibrator.check_not_worse(result.profile, self._profile, by_target)
        self.use(result.profile, self.setup)
        return replace(result, suggested_eye=suggested_eye)

    def learn(self, look: Sequence[Observation], point: Point, time_unix_s: float | None = None) -> bool:
        """Refine the gaze with a click at `point`, given the third of a second before it. `use` undoes all.

        Returns False if the eyes were not steady then, or seem to be another's. Never give it a point that
        gaze alone has chosen.
        """
        if self._learner is None:
            raise FovealError("learning from clicks needs a profile: calibrate first")
        point = _on_screen(point)
        if learned := self.profile_check.may_teach and self._learner.add(
            look, point, self.setup, time_unix_s
        ):
            self._mapper = self._learner.refined(self._mapper)
        return learned

    def check(self, frames: Iterable[tuple[Pixels | None, Point]], limit_deg: float | None = None) -> Quality:
        """Score stills of known targets, and change nothing. Over the limit it raises `CalibrationError`."""
        limit_deg, by_target = choose_limit_deg(limit_deg), _by_target(self._observed(frames))
        seen = self._mapper.eyesight.read_all(by_target)
        check_readable(seen)
        quality = score(self._mapper, by_target, viewing_of(seen, self.setup))
        check_within_limit(quality, limit_deg)
        return quality

    def _observed(self, frames: Iterable[tuple[Pixels | None, Point]]) -> Iterator[tuple[Observation, Point]]:
        return ((self.observe_for_fit(frame), target) for frame, target in frames)


def _by_target(observations: Iterable[tuple[Observation, Point]]) -> ByTarget:
    by_target = defaultdict(list)
    for observation, target in observations:
        by_target[_on_screen(target)].append(observation)
    return by_target


def _on_screen(target: Point) -> Point:
    x, y = map(float, target)
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise FovealError(f"a target must be in fractions of the screen, from 0 to 1, not {target}")
    return x, y
