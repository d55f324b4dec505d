"""Holds the profile in use, and follows its file as that is replaced or deleted."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...calibration.compatibility import Conditions
from ...calibration.hardware import Hardware
from ...calibration.mapper import GazeMapper
from ...calibration.observation import Observation
from ...calibration.profile import Profile
from ...calibration.profile_check import ProfileCheck
from ...calibration.setup_choice import SetupChoice, choose_setup
from ...calibration.store import (
    clicks_path,
    folder_stamp,
    last_in_use,
    profile_folder,
    profile_path,
    remember_in_use,
)
from ...common.errors import FovealError
from ...common.plane import Point
from ..calibrator import Calibrator
from ..click_learner import ClickLearner
from ..host.screens import listed_screens_mm
from ..stream.status import tracking_status
from .settings import Settings


@dataclass(frozen=True)
class InUse:
    """It is replaced whole, so any thread may read it.

    Attributes:
        revision: Goes up with each change of the profile or the set-up, but not with a click.
        name: The profile's, or if there is none yet, where a calibration will be saved.
        problem: Why the file of that name is not what is in use.
    """

    revision: int
    name: str
    profile: Profile | None
    choice: SetupChoice
    mapper: GazeMapper
    check: ProfileCheck
    learner: ClickLearner | None
    problem: str | None = None


# Not at every click, which would wear a Pi's card out.
_SAVE_CLICKS_AFTER_S = 30.0

FileStamp = tuple[int, ...] | None


class ProfileKeeper:
    """Its methods read files and refit them, so they belong on the worker's thread. Reading it is free.

    Attributes:
        failed_run: A warning that stands until somebody chooses, checks or makes a profile.
        clicks_problem: Why clicks could not be saved. It is tried again, while this profile is in use.
    """

    def __init__(self, settings: Settings, calibrator: Calibrator) -> None:
        self._settings, self.calibrator = settings, calibrator
        self.listed_screens_mm = listed_screens_mm()
        self.folder_stamp = folder_stamp()
        self.failed_run: str | None = None
        self.clicks_problem: str | None = None
        self._camera_fov_deg: float | None = None
        self._revision = 0
        self._unsaved_since_s: float | None = None
        name = settings.profile or last_in_use()
        self._stamp = file_stamp(name)
        try:
            self._adopt(name, self._open(name) if self._stamp else None)
        except FovealError as error:
            if settings.profile is not None:
                raise
            # Nobody asked for it, and on a Pi with no screen it is the page that can delete it.
            self._adopt(name, None, f"The profile {name} is ignored: {error}.")

    def use(self, name: str, missing_ok: bool = False) -> None:
        """With `missing_ok`, someone who has no profile yet is tracked uncalibrated."""
        stamp = file_stamp(name)
        self._switch_to(name, None if missing_ok and stamp is None else self._open(name), stamp)

    def save_and_use(self, name: str, profile: Profile) -> None:
        profile.save(name)
        self._switch_to(name, profile, file_stamp(name))

    def as_in_use(self, name: str, stored: Profile) -> InUse:
        """How it would be if it were put to use."""
        return self._prepared(name, self.calibrator.refitted(stored))

    def learn(self, look: Sequence[Observation], point: Point, screen: int) -> bool:
        in_use = self.in_use
        if in_use.learner is None:
            raise FovealError("learning from clicks needs a profile: calibrate first")
        if screen >= len(in_use.mapper.screens):
            raise FovealError(f"there is no screen {screen}")
        if not (in_use.check.may_teach and in_use.learner.add(look, point, in_use.mapper.screens[screen])):
            return False
        self.in_use = replace(in_use, mapper=in_use.learner.refined(in_use.mapper))
        self._unsaved_since_s = self._unsaved_since_s or time.monotonic()
        return True

    def forget_clicks(self) -> None:
        if learner := self.in_use.learner:
            learner.forget()
            self.in_use = replace(self.in_use, mapper=learner.refined(self.in_use.mapper))
        self._unsaved_since_s = self.clicks_problem = None
        clicks_path(profile_path(self.in_use.name)).unlink(missing_ok=True)

    def save_clicks(self, after_s: float = 0) -> None:
        in_use, since_s = self.in_use, self._unsaved_since_s
        if since_s is None or time.monotonic() - since_s < after_s:
            return
        self._unsaved_since_s = self.clicks_problem = None
        # A profile that has been purged must leave nothing behind.
        if in_use.learner and file_stamp(in_use.name):
            try:
                in_use.learner.clicks.save(clicks_path(profile_path(in_use.name)))
            except (FovealError, OSError) as error:
                self.clicks_problem = f"What clicks have taught cannot be saved. {error}"
                self._unsaved_since_s = time.monotonic()

    def refresh(self) -> None:
        """Catch up with what other programs have done to the profile's file."""
        self.save_clicks(after_s=_SAVE_CLICKS_AFTER_S)
        self.folder_stamp, name = folder_stamp(), self.in_use.name
        if file_stamp(name) == self._stamp:
            return
        self._stamp = file_stamp(name)
        try:
            self._adopt(name, self._open(name) if self._stamp else None)
        except (FovealError, OSError) as error:
            problem = f"The profile's file has changed, and is ignored: {error}."
            self.in_use = replace(self.in_use, problem=problem)

    def use_lens(self, fov_deg: float | None) -> None:
        """Of a camera that knows its field of view."""
        if fov_deg != self._camera_fov_deg:
            self._camera_fov_deg = fov_deg
            self._adopt(self.in_use.name, self.in_use.profile, self.in_use.problem)

    def refresh_screens(self) -> None:
        self.listed_screens_mm = listed_screens_mm()

    def conditions(self, camera: Hardware) -> Conditions:
        return Conditions(
            self.in_use.mapper.setup, camera.camera_name, camera.frame_px, self.listed_screens_mm
        )

    def status(self, camera: Hardware) -> dict[str, Any]:
        in_use = self.in_use
        found = [mismatch.text for mismatch in in_use.check.mismatches(self.conditions(camera))]
        problems = list(
            filter(None, (in_use.problem, self.clicks_problem, in_use.profile and self.failed_run))
        )
        status = tracking_status(
            in_use.name, in_use.profile, in_use.choice, found, self.listed_screens_mm, problems
        )
        status["screen"]["others_mm"] = [other.screen_mm for other in in_use.mapper.other_screens]
        status["profile"]["clicks"] = len(in_use.learner.clicks.kept) if in_use.learner else 0
        return status | {"profiles_stamp": self.folder_stamp}

    def _open(self, name: str) -> Profile:
        return self.calibrator.refitted(Profile.load(name))

    def _switch_to(self, name: str, profile: Profile | None, stamp: FileStamp) -> None:
        problem = None
        try:
            if profile_path(name).parent == profile_folder():
                remember_in_use(profile_path(name).stem)
        except (FovealError, OSError) as error:
            problem = f"This choice of profile will not outlast a restart. {error}"
        self._stamp, self.failed_run, self.folder_stamp = stamp, None, folder_stamp()
        self._adopt(name, profile, problem)

    def _adopt(self, name: str, profile: Profile | None, problem: str | None = None) -> None:
        if self._unsaved_since_s is not None:
            self.save_clicks()
        self._revision, self._unsaved_since_s, self.clicks_problem = self._revision + 1, None, None
        prepared = self._prepared(name, profile)
        self.in_use = replace(prepared, problem=problem or prepared.problem)

    def _prepared(self, name: str, profile: Profile | None) -> InUse:
        choice = choose_setup(self._settings.setup, profile, self._camera_fov_deg, self.listed_screens_mm)
        others = tuple(other.beside(choice.setup) for other in self._settings.other_screens)
        mapper = replace(self.calibrator.mapper(profile, choice.setup), other_screens=others)
        learner, problem = profile and ClickLearner(self.calibrator, profile), None
        if learner:
            try:
                learner.load(clicks_path(profile_path(name)))
            except FovealError as error:
                problem = f"{error}."
            mapper = learner.refined(mapper)
        return InUse(self._revision, name, profile, choice, mapper, ProfileCheck(profile), learner, problem)


def file_stamp(name: str) -> FileStamp:
    try:
        facts = profile_path(name).stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns, facts.st_size
