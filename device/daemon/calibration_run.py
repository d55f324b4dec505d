"""One run of the calibration routine in the daemon. Its fit and its save are left to the worker."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ...calibration.acceptance import check_can_begin
from ...calibration.geometry import Setup
from ...calibration.hardware import Hardware, find_size
from ...calibration.mapper import GazeMapper
from ...calibration.observation import ByTarget, Observation
from ...calibration.profile import Mode, Profile, check_replaceable
from ...calibration.routine.plan import Plan
from ...calibration.routine.routine import Routine, RoutineResult, TargetCue
from ...calibration.setup_choice import setup_to_calibrate
from ...calibration.store import profile_path
from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.plane import Point, Size
from ..stream.messages import Notice
from ..vision.eye_region import with_crop
from .profiles import ProfileKeeper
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
    """A request with all settled that does not depend on the user's eyes."""

    request: CalibrationRequest
    name: str
    setup: Setup
    hardware: Hardware
    earlier: Profile | None


def prepare_run(request: CalibrationRequest, keeper: ProfileKeeper, camera: Hardware) -> PreparedRun:
    """Refuse now what would otherwise fail after the user's effort. It reads files."""
    keeper.refresh()
    in_use, mode = keeper.in_use, request.plan.mode
    name, setup = request.profile_name or in_use.name, setup_to_calibrate(in_use.choice, request.screen_mm)
    check_replaceable(profile_path(name))
    if mode is not Mode.REPLACE and name != in_use.name:
        raise FovealError(f'the mode "{mode}" needs the profile {name} to be calibrated and in use')
    check_can_begin(mode, in_use.profile, replace(keeper.conditions(camera), setup=setup))
    if mode is not Mode.REPLACE and in_use.profile:
        setup = in_use.profile.setup
    listed_mm = find_size(setup.screen_mm, keeper.listed_screens_mm)
    hardware = replace(camera, listed_screen_mm=listed_mm, screen_px=request.screen_px)
    return PreparedRun(request, name, setup, hardware, in_use.profile)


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
        self._pictures: dict[Observation, bytes] = {}
        self._new: Profile | None = None
        self._saving: Future[dict[str, Any]] | None = None
        in_use = keeper.calibrator.mapper(prepared.earlier, prepared.setup)
        self._routine = Routine(self._plan, in_use, self._start_fit, self._show, clock)

    def add(self, observation: Observation, image: Array | None) -> dict[str, Any] | None:
        """Returns the run's result once it is over."""
        if self._saving is None:
            observation = with_crop(observation, image)
            if self._folder and image is not None and observation.usable:
                self._pictures[observation] = compress(image)
            if result := self._routine.step(observation):
                self._saving = self._worker.submit(self._conclude, result)
        return self._saving.result() if self._saving and self._saving.done() else None

    def advance(self) -> None:
        self._routine.advance()

    def abandon(self, because: str, cancelled: bool) -> dict[str, Any] | None:
        """The run's result, or None if it is too late: a save cannot be stopped, and `add` will tell."""
        if self._saving is None:
            return self._described(RoutineResult(failure=because), cancelled=cancelled)
        if not self._saving.done():
            return None
        return (
            self._described(RoutineResult(failure=because))
            if self._saving.exception()
            else self._saving.result()
        )

    def _show(self, cue: TargetCue) -> None:
        self._publish(Notice("target", {"run": self.number, "time_s": self._clock(), **asdict(cue)}))

    def _start_fit(self, by_target: ByTarget) -> Future[GazeMapper]:
        return self._worker.submit(self._fit, by_target)

    def _fit(self, by_target: ByTarget) -> GazeMapper:
        calibrator, setup = self._keeper.calibrator, self._prepared.setup
        self._new = calibrator.fit(by_target, setup, self._plan.mode, self._prepared.earlier).profile
        return calibrator.mapper(self._new, setup)

    def _conclude(self, result: RoutineResult) -> dict[str, Any]:
        if result.failure is None and self._new is not None:
            try:
                self._save(self._new, result)
            except (FovealError, OSError) as error:
                result.failure = f"the profile could not be saved: {error}"
        return self._described(result, **self._save_frames())

    def _save(self, profile: Profile, result: RoutineResult) -> None:
        if self._plan.mode is not Mode.REPLACE and self._keeper.file_has_changed:
            raise FovealError("another program changed it during this run, and that work would be lost")
        if self._plan.mode is not Mode.TOUCH_UP:
            profile = replace(profile, hardware=self._prepared.hardware)
        if result.after:
            profile = replace(profile, validation=result.after.mean)
        self._keeper.save_and_use(self._prepared.name, profile)

    def _save_frames(self) -> dict[str, str]:
        if self._folder is None or not self._routine.fitted_frames:
            return {}
        fitted, validated = map(
            self._pictures_of, (self._routine.fitted_frames, self._routine.validation_frames)
        )
        try:
            save_frames(self._folder, fitted, validated, self._prepared.setup.screen_mm)
        except (FovealError, OSError) as error:
            return {"frames_problem": f"The frames could not be saved: {error}"}
        return {"frames_folder": str(self._folder)}

    def _pictures_of(self, by_target: ByTarget) -> list[tuple[bytes, Point]]:
        return [
            (self._pictures[each], target)
            for target, frames in by_target.items()
            for each in frames
            if each.usable
        ]

    def _described(self, result: RoutineResult, **more: Any) -> dict[str, Any]:
        facts = {
            "run": self.number,
            "time_s": self._clock(),
            "passed": result.failure is None,
            "cancelled": False,
            "mode": self._plan.mode,
            "profile": self._prepared.name,
            "screen_mm": self._prepared.setup.screen_mm,
            "frames_folder": None,
            "frames_problem": None,
        }
        return facts | asdict(result) | more
