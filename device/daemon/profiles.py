"""Holds the profile in use, and follows its file as that is replaced or deleted."""

from dataclasses import dataclass, replace
from typing import Any

from ...calibration.compatibility import Conditions, mismatches
from ...calibration.hardware import Hardware
from ...calibration.mapper import GazeMapper
from ...calibration.profile import Profile
from ...calibration.setup_choice import SetupChoice, choose_setup
from ...calibration.store import DEFAULT_PROFILE, profile_path
from ...common.errors import FovealError
from ..calibrator import Calibrator
from ..host.screens import listed_screens_mm
from ..stream.status import tracking_status
from .settings import Settings


@dataclass(frozen=True)
class InUse:
    """It is replaced whole, so any thread may read it.

    Attributes:
        revision: Goes up with each change of the mapper.
        name: The profile's, or if there is none yet, where a calibration will be saved.
        problem: Why the file of that name is not what is in use.
    """

    revision: int
    name: str
    profile: Profile | None
    choice: SetupChoice
    mapper: GazeMapper
    problem: str | None = None


class ProfileKeeper:
    """Its methods read files and refit them, so they belong on the worker's thread. Reading it is free."""

    def __init__(self, settings: Settings, calibrator: Calibrator) -> None:
        self._given_setup, self.calibrator = settings.setup, calibrator
        self.listed_screens_mm = listed_screens_mm()
        self._camera_fov_deg: float | None = None
        self._revision = 0
        name = settings.profile or DEFAULT_PROFILE
        self._stamp = _file_stamp(name)
        try:
            self._adopt(name, self._open(name) if self._stamp else None)
        except FovealError as error:
            if settings.profile is not None:
                raise
            # Nobody asked for it, and on a Pi with no screen it is the page that can delete it.
            self._adopt(name, None, f"The default profile is ignored: {error}.")

    @property
    def file_has_changed(self) -> bool:
        return _file_stamp(self.in_use.name) != self._stamp

    def use(self, name: str) -> None:
        self._stamp, profile = _file_stamp(name), self._open(name)
        self._adopt(name, profile)

    def save_and_use(self, name: str, profile: Profile) -> None:
        profile.save(name)
        self._stamp = _file_stamp(name)
        self._adopt(name, profile)

    def refresh(self) -> None:
        """Catch up with what other programs have done to the profile's file."""
        if not self.file_has_changed:
            return
        name = self.in_use.name
        self._stamp = _file_stamp(name)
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
        warnings = [mismatch.text for mismatch in mismatches(in_use.profile, self.conditions(camera))]
        warnings += [in_use.problem] if in_use.problem else []
        return tracking_status(in_use.name, in_use.profile, in_use.choice, warnings, self.listed_screens_mm)

    def _open(self, name: str) -> Profile:
        return self.calibrator.refitted(Profile.load(name))

    def _adopt(self, name: str, profile: Profile | None, problem: str | None = None) -> None:
        choice = choose_setup(self._given_setup, profile, self._camera_fov_deg, self.listed_screens_mm)
        self._revision += 1
        mapper = self.calibrator.mapper(profile, choice.setup)
        self.in_use = InUse(self._revision, name, profile, choice, mapper, problem)


def _file_stamp(name: str) -> tuple[int, ...] | None:
    try:
        facts = profile_path(name).stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_mtime_ns, facts.st_size
