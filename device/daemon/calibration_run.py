"""One run of the calibration routine in the daemon. Its fit and its save are left to the worker."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ...calibration.acceptance import WorseError, check_can_begin, check_not_worse
from ...calibration.eye_suggestion import suggest_eye
from ...calibration.eyesight import Eye
from ...calibration.geometry import Setup
from ...calibration.hardware import Hardware, find_size
from ...calibration.mapper import GazeMapper
from ...calibration.observation import ByTarget, Observation
from ...calibration.profile import Mode, Profile, check_replaceable, eye_to_read
from ...calibration.routine.plan import Plan
from ...calibration.routine.presenter import TargetCue
from ...calibration.routine.result import RoutineResult
from ...calibration.routine.routine import Routine
from ...calibration.setup_choice import setup_to_calibrate
from ...calibration.store import profile_path
from ...common.errors import FovealError
from ...common.plane import Point, Size
from ..pixels import Pixels, as_image
from ..stream.messages import Notice
from ..vision.eye_region import with_crop
from .profiles import FileStamp, ProfileKeeper, file_stamp
from .saved_frames import compress, save_frames


@dataclass(frozen=True)
class CalibrationRequest:
    """What a client asked for. None leaves the profile's name or the screen's size as it is."""

    plan: Plan
    profile_name: str | None = None
    screen_mm: Size | None = None
    screen_px: Size | None = None
    frames_folder: Path | None = None


@dataclass(frozen=True)
class PreparedRun:
    """A request with all settled that does not depend on the user's eyes.

    Attributes:
        earlier: What is stored under the name, which the run extends, replaces or checks.
        before: The gaze that `earlier` gives, or else the gaze in use.
    """

    request: CalibrationRequest
    name: str
    setup: Setup
    hardware: Hardware
    earlier: Profile | None
    before: GazeMapper
    file_stamp: FileStamp

    @property
    def replaces(self) -> dict[str, Any] | None:
        if self.earlier is None or self.request.plan.mode is not Mode.REPLACE:
            return None
        return {"name": self.name, "time_unix_s": self.earlier.sessions[-1].time_unix_s}


def prepare_run(request: CalibrationRequest, keeper: ProfileKeeper, camera: Hardware) -> PreparedRun:
    """Refuse now what would otherwise fail after the user's effort. It reads files."""
    keeper.refresh()
    in_use, mode = keeper.in_use, request.plan.mode
    name = request.profile_name or in_use.name
    stamp, stored = file_stamp(name), check_replaceable(profile_path(name))
    if name != in_use.name and stored is None and mode is not Mode.REPLACE:
        raise FovealError(f"there is no profile named {name}")
    named = in_use if name == in_use.name or stored is None else keeper.as_in_use(name, stored)
    earlier = named.profile if stored else None
    choice = in_use.choice if mode is Mode.REPLACE else named.choice
    setup = setup_to_calibrate(choice, request.screen_mm)
    check_can_begin(mode, earlier, replace(keeper.conditions(camera), setup=setup))
    if mode.extends and earlier:
        setup = earlier.setup
    listed_mm = find_size(setup.screen_mm, keeper.listed_screens_mm)
    assumed = choice.screen_origin == "assumed" and request.screen_mm is None
    hardware = replace(
        camera, listed_screen_mm=listed_mm, screen_px=request.screen_px, screen_assumed=assumed
    )
    # A profile is judged with its own set-up, since that is what would go on being used.
    before = replace(named.mapper, setup=named.mapper.setup if earlier else setup, other_screens=())
    plan = replace(request.plan, eye=eye_to_read(request.plan.eye, earlier))
    return PreparedRun(replace(request, plan=plan), name, setup, hardware, earlier, before, stamp)


class CalibrationRun:
    """The profile in use stays in use, and on disk, until a run has passed and been saved."""

    def __init__(
        self,
        number: int,
        prepared: PreparedRun,
        keeper: ProfileKeeper,
        worker: Executor,
        publish: Callable[[Notice], None],
        clock: Callable[[], float],
    ) -> None:
        self.number, self._prepared, self._keeper, self._worker = number, prepared, keeper, worker
        self._publish, self._clock = publish, clock
        self._plan, self._folder = prepared.request.plan, prepared.request.frames_folder
        self._new: Profile | None = None
        self._result: RoutineResult | None = None
        self._saving: Future[dict[str, Any]] | None = None
        self._routine = Routine(
            self._plan, prepared.before, prepared.setup, self._start_fit, self._show, clock
        )

    @property
    def can_be_kept(self) -> bool:
        """It worked, and was refused only because the saved profile did better."""
        return bool(self._new and self._result and self._result.cause == WorseError.cause)

    def add(self, observation: Observation, image: Pixels | None) -> dict[str, Any] | None:
        """Returns the run's result once it is over."""
        if self._saving is None:
            observation = with_crop(observation, image)
            if self._folder and image is not None and observation.crop:
                observation.jpeg = compress(as_image(image))
            if result := self._routine.step(observation):
                self._result, self._saving = result, self._worker.submit(self._conclude, result)
        return self._saving.result() if self._saving and self._saving.done() else None

    def keep(self) -> dict[str, Any]:
        """Save it all the same, on the worker's thread. Returns the new result."""
        assert self._new is not None
        assert self._result is not None
        if self._file_has_changed():
            raise FovealError(f"the profile {self._prepared.name} has changed since then: calibrate again")
        self._save(self._new, self._result)
        self._result.failure = self._result.cause = None
        return self._described(self._result)

    def advance(self) -> None:
        self._routine.advance()

    def abandon(self, because: str, cancelled: bool) -> dict[str, Any] | None:
        """The run's result, or None if it is too late: a save cannot be stopped, and `add` will tell."""
        if self._saving and not self._saving.done():
            return None
        if self._saving and not self._saving.exception():
            return self._saving.result()
        self._note_failure()
        return self._described(RoutineResult(because, "cancelled" if cancelled else "error"))

    def _show(self, cue: TargetCue) -> None:
        self._publish(Notice("target", {"run": self.number, "time_s": self._clock(), **asdict(cue)}))

    def _start_fit(self, by_target: ByTarget) -> Future[GazeMapper]:
        return self._worker.submit(self._fit, by_target)

    def _fit(self, by_target: ByTarget) -> GazeMapper:
        calibrator, setup, plan = self._keeper.calibrator, self._prepared.setup, self._plan
        self._new = calibrator.fit(by_target, setup, plan.mode, self._prepared.earlier, plan.eye).profile
        return calibrator.mapper(self._new, setup)

    def _conclude(self, result: RoutineResult) -> dict[str, Any]:
        if result.failure is None and self._new is not None:
            try:
                self._check_not_worse(self._new, result)
                self._save(self._new, result)
            except WorseError as error:
                result.failure, result.cause = str(error), error.cause
            except (FovealError, OSError) as error:
                result.failure, result.cause = f"the profile could not be saved: {error}", "error"
        if result.failure and result.cause != WorseError.cause:
            self._note_failure()
        elif self._plan.mode is Mode.CHECK and self._prepared.name == self._keeper.in_use.name:
            self._keeper.failed_run = None
        shown = self._routine.shown_frames
        eye = suggest_eye(shown, self._prepared.setup) if self._plan.eye is Eye.BOTH else None
        return self._described(result, suggested_eye=eye, **self._save_frames())

    def _check_not_worse(self, new: Profile, result: RoutineResult) -> None:
        earlier = self._prepared.earlier
        if earlier is None or self._plan.keep_if_worse:
            return
        if result.before and result.after:
            check_not_worse(result.before.mean.accuracy_deg, result.after.mean.accuracy_deg)
        else:
            self._keeper.calibrator.check_not_worse(new, earlier, self._routine.fitted_frames)

    def _note_failure(self) -> None:
        """Whoever sits there now may be tracked with somebody else's profile."""
        name = self._prepared.name
        if self._plan.mode is Mode.REPLACE and self._keeper.in_use.profile:
            self._keeper.failed_run = (
                f"The last calibration, for {name}, did not pass. This profile is older."
            )

    def _file_has_changed(self) -> bool:
        return file_stamp(self._prepared.name) != self._prepared.file_stamp

    def _save(self, profile: Profile, result: RoutineResult) -> None:
        if self._plan.mode.extends and self._file_has_changed():
            raise FovealError("another program changed it during this run, and that work would be lost")
        if self._plan.mode is not Mode.TOUCH_UP:
            profile = replace(profile, hardware=self._prepared.hardware)
        if result.after:
            profile = replace(profile, validation=result.after.mean)
        self._keeper.save_and_use(self._prepared.name, profile)

    def _save_frames(self) -> dict[str, str]:
        if self._folder is None or not self._routine.fitted_frames:
            return {}
        fitted, validated = map(_pictures_of, (self._routine.fitted_frames, self._routine.validation_frames))
        try:
            save_frames(self._folder, fitted, validated, self._prepared.setup.screen_mm)
        except (FovealError, OSError) as error:
            return {"frames_problem": f"The frames could not be saved: {error}"}
        return {"frames_folder": str(self._folder)}

    def _described(self, result: RoutineResult, **more: Any) -> dict[str, Any]:
        facts = {
            "run": self.number,
            "time_s": self._clock(),
            "passed": result.failure is None,
            "cancelled": result.cause == "cancelled",
            "mode": self._plan.mode,
            "profile": self._prepared.name,
            "screen_mm": self._prepared.setup.screen_mm,
            "replaced": self._prepared.replaces if result.failure is None else None,
            "limit_deg": self._plan.limit_deg if self._plan.mode is Mode.CHECK else None,
            "suggested_eye": None,
            "frames_folder": None,
            "frames_problem": None,
        }
        return facts | asdict(result) | more


def _pictures_of(by_target: ByTarget) -> list[tuple[bytes, Point]]:
    return [
        (each.jpeg, target)
        for target, frames in by_target.items()
        for each in frames
        if each.jpeg and each.usable
    ]
