"""The way of a frame: the observer reads the eyes, and the mapper meets the screen."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from ..calibration.geometry import Setup
from ..calibration.observation import Observation
from ..calibration.profile import Profile
from ..calibration.routine.plan import choose_mode
from ..calibration.sample import Sample
from ..common.arrays import Array
from ..common.errors import FovealError
from ..common.plane import Point, Size
from .calibrator import Calibrator, FitResult
from .model import Model
from .vision.eye_region import with_crop
from .vision.observer import EyeObserver


class Tracker:
    """Turns a camera's frames into points on a screen. Use each tracker from one thread at a time.

    Args:
        screen_mm: The screen's width and height, for tracking before any calibration.
        profile: Instead: a saved profile's name or path, or a `Profile`.
        setup: Instead: the screen together with the camera's place and field of view.
        model: A folder from `foveal export`, in place of the shipped model.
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
        opened = Model.open(None if model is None else Path(model))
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

    def use(self, profile: Profile | None, setup: Setup) -> None:
        """Track another person, or nobody in particular, or at another screen. No network is loaded again."""
        self._profile = profile and self._calibrator.refitted(profile)
        self._mapper = self._calibrator.mapper(self._profile, setup)

    def process(self, frame: Array | None, time_s: float | None = None) -> Sample:
        """Track one unmirrored uint8 frame, BGR or grey. Without a time it is an unrelated still."""
        return self.locate(self.observe(frame, time_s))

    def observe(self, frame: Array | None, time_s: float | None = None) -> Observation:
        """The half of `process` that is the same for everyone."""
        return self._observer.observe(frame, time_s, self._mapper.setup.fov_deg)

    def locate(self, observation: Observation) -> Sample:
        """The personal half of `process`."""
        return self._mapper.locate(observation)

    def calibrate(self, frames: Iterable[tuple[Array | None, Point]], mode: str = "replace") -> FitResult:
        """Fit the personal layers to stills, each paired with the screen position that was looked at.

        "add" pools them with the profile's earlier sessions; "touch-up" corrects only its drift.
        The tracker then uses the new `profile`, which `profile.save(name)` keeps. If the frames are
        not good enough it raises `CalibrationError` and changes nothing.
        """
        return self.fit(((with_crop(self.observe(frame), frame), target) for frame, target in frames), mode)

    def fit(self, observations: Iterable[tuple[Observation, Point]], mode: str = "replace") -> FitResult:
        """`calibrate`, for frames that have been observed and cropped."""
        chosen_mode, by_target = choose_mode(mode), defaultdict(list)
        for observation, target in observations:
            by_target[_on_screen(target)].append(observation)
        result = self._calibrator.fit(by_target, self.setup, chosen_mode, self._profile)
        self.use(result.profile, self.setup)
        return result


def _on_screen(target: Point) -> Point:
    x, y = map(float, target)
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise FovealError(f"a target must be in fractions of the screen, from 0 to 1, not {target}")
    return x, y
