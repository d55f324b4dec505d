"""A profile: one person's fit at one screen, and the evidence that new weights refit it from."""

import os
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..common.arrays import Array
from ..common.errors import FovealError
from ..common.files import holds_something, whole_file
from ..common.plane import Point
from .eyesight import Eye, Eyesight
from .familiarity import Familiar
from .geometry import Setup
from .hardware import Hardware
from .observation import EyeCrop
from .personal import PersonalLayers
from .profile_file import (
    FORMAT_VERSION,
    Header,
    ProfileFile,
    StoredEvidence,
    StoredSession,
    read_profile_file,
    write_profile_file,
)
from .quality import Measures
from .store import (
    SUFFIX,
    keep_as_previous,
    profile_folder,
    profile_names,
    profile_path,
    remove_killed_saves,
    undoable_names,
)


class Mode(StrEnum):
    """What a calibration does with the profile that there is. A touch-up is a drift correction."""

    REPLACE = "replace"
    ADD = "add"
    TOUCH_UP = "touch-up"
    CHECK = "check"

    @property
    def extends(self) -> bool:
        return self in (Mode.ADD, Mode.TOUCH_UP)


class Evidence(NamedTuple):
    """The eyes while the user looked at `target`."""

    crop: EyeCrop
    target: Point


@dataclass(frozen=True)
class SessionRecord:
    evidence: tuple[Evidence, ...]
    time_unix_s: int
    touch_up: bool = False

    @property
    def target_count(self) -> int:
        return len({evidence.target for evidence in self.evidence})


@dataclass(frozen=True)
class Profile:
    """
    Attributes:
        fitted_with: Names the weights, the prior and the kind of fit that `layers` belong to.
        hardware: What the latest session was made with.
        validation: How well `layers` then did on targets that they were not fitted to, if that was measured.
        familiar: None in a file of the first release, until it is fitted again.
    """

    setup: Setup
    sessions: tuple[SessionRecord, ...]
    layers: PersonalLayers
    fitted_with: str
    hardware: Hardware = field(default_factory=Hardware)
    validation: Measures | None = None
    eyesight: Eyesight = field(default_factory=Eyesight)
    familiar: Familiar | None = None

    @property
    def full_sessions(self) -> tuple[SessionRecord, ...]:
        """Without a touch-up, which is about its own moment only. Any later session supersedes it."""
        return tuple(session for session in self.sessions if not session.touch_up)

    def summary(self) -> dict[str, Any]:
        return {
            "screen_mm": self.setup.screen_mm,
            "target_counts": [session.target_count for session in self.sessions],
            "time_unix_s": self.sessions[-1].time_unix_s,
            "eye": self.eyesight.eye,
            "hardware": asdict(self.hardware),
            "validation": self.validation and asdict(self.validation),
        }

    def save(self, name: str | Path) -> Path:
        """Write it whole or not at all, for its owner's eyes only. What it replaces is kept for an undo."""
        path = profile_path(name)
        check_replaceable(path)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_killed_saves(path.resolve())
        header = Header(
            format="foveal-profile",
            version=FORMAT_VERSION,
            setup=self.setup,
            fitted_with=self.fitted_with,
            sessions=[_stored(session) for session in self.sessions],
            hardware=self.hardware,
            validation=self.validation,
            eyesight=self.eyesight,
        )
        crops = [[evidence.crop.pixels for evidence in session.evidence] for session in self.sessions]
        with whole_file(path.resolve(), private=True) as file:
            write_profile_file(file, ProfileFile(header, self.layers, self.familiar, crops))
            # Only a profile that has reached the disk may cost the version before the last.
            file.flush()
            os.fsync(file.fileno())
            keep_as_previous(path)
        return path

    @classmethod
    def load(cls, name: str | Path) -> "Profile":
        path = profile_path(name)
        if not path.is_file():
            raise FovealError(f"there is no profile at {path}; make one with `foveal calibrate`")
        header, layers, familiar, crops = read_profile_file(path)
        sessions = tuple(map(_restored, header.sessions, crops))
        return cls(
            header.setup,
            sessions,
            layers,
            header.fitted_with,
            header.hardware,
            header.validation,
            header.eyesight,
            familiar,
        )


def eye_to_read(asked: Eye | None, earlier: Profile | None) -> Eye:
    """Until somebody chooses, a profile keeps the eye that it has."""
    return asked or (earlier.eyesight.eye if earlier else Eye.BOTH)


def list_profiles() -> list[dict[str, Any]]:
    """A summary of each saved profile. One that cannot be loaded has just its `name` and an `error`."""
    summaries, undoable = [], undoable_names()
    for name in profile_names():
        try:
            summaries.append({"name": name, **Profile.load(profile_folder() / f"{name}{SUFFIX}").summary()})
        except FovealError as error:
            summaries.append({"name": name, "error": str(error)})
    return [summary | {"can_undo": summary["name"] in undoable} for summary in summaries]


def check_replaceable(path: Path) -> Profile | None:
    """A typing slip must not put a profile in the place of some other file. Returns what is there."""
    return Profile.load(path) if path.is_dir() or holds_something(path) else None


def _stored(session: SessionRecord) -> StoredSession:
    evidence = [StoredEvidence(crop.lens, crop.eyes_px.tolist(), target) for crop, target in session.evidence]
    return StoredSession(session.time_unix_s, session.touch_up, evidence)


def _restored(stored: StoredSession, crops: list[Array]) -> SessionRecord:
    evidence = (
        Evidence(EyeCrop(pixels, item.lens, np.array(item.eyes_px)), item.target)
        for item, pixels in zip(stored.evidence, crops, strict=True)
    )
    return SessionRecord(tuple(evidence), stored.time_unix_s, stored.touch_up)
