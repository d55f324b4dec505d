"""Does a profile fit here? Every rule that says no is in this file."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto

from ..common.plane import Size, size_text
from .familiarity import Novelty
from .geometry import Setup
from .hardware import find_size
from .profile import Profile

_SAME_SHAPE_SHARE = 0.02
# Between 4:3 and 16:9, a webcam's two shapes, the stated error still holds. Far past that it does not.
_MAX_SHAPE_FACTOR = 1.4
# See `Novelty`. Each lies between what nine people's own sessions gave and what the change gives.
_MAX_MIRROREDNESS = 1.15
_MAX_STRANGENESS, _MAX_STRANGENESS_OF_A_SQUINT = 0.65, 0.55
_MAX_DISAGREEMENT_DEG = 10.0
_MAX_DISTANCE_FACTOR = 1.45
_MAX_ROLL_DEG = 25.0
# With fewer, the user's own looks about the screen are as strange as another face.
_MIN_TARGETS_TO_KNOW_A_FACE = 5


class Severity(IntEnum):
    """Any mismatch rules out adding to the profile."""

    # The same view at another scale, as a converted video has. A camera may also have cropped it.
    RESCALED = 1
    LESS_ACCURATE = 2
    WRONG = 3


class Aspect(Enum):
    CAMERA = auto()
    FRAME_SIZE = auto()
    SCREEN = auto()
    MIRRORING = auto()
    FACE = auto()


@dataclass(frozen=True)
class Mismatch:
    aspect: Aspect
    severity: Severity
    text: str


@dataclass(frozen=True)
class Conditions:
    """What is there now. Whatever is left out is unknown or vouched for, and never a mismatch.

    Attributes:
        novelty: What is typical of the last few seconds.
    """

    setup: Setup | None = None
    camera_name: str | None = None
    frame_px: tuple[int, int] | None = None
    listed_screens_mm: Sequence[Size] = ()
    novelty: Novelty | None = None


def mismatches(profile: Profile | None, now: Conditions) -> list[Mismatch]:
    if profile is None:
        return []
    return [*_of_camera(profile, now), *_of_screen(profile, now), *_of_face(profile, now.novelty)]


def may_teach(profile: Profile | None, now: Conditions) -> bool:
    """Whether a click may refine the profile. Somebody else's would spoil it for its owner."""
    if profile and now.novelty and _is_strange(profile, now.novelty):
        return False
    return all(mismatch.severity < Severity.WRONG for mismatch in mismatches(profile, now))


def _of_camera(profile: Profile, now: Conditions) -> Iterator[Mismatch]:
    made = profile.hardware
    if _is_named(made.camera_name) and _is_named(now.camera_name) and made.camera_name != now.camera_name:
        text = f"The profile was made with the camera {made.camera_name}, not {now.camera_name}."
        yield Mismatch(Aspect.CAMERA, Severity.LESS_ACCURATE, text)
    if made.frame_px and now.frame_px and made.frame_px != now.frame_px:
        severity = _severity_of_size(made.frame_px, now.frame_px)
        view = "" if severity is Severity.RESCALED else ", which have another field of view"
        sizes = f"{size_text(made.frame_px)}, not {size_text(now.frame_px)}"
        yield Mismatch(Aspect.FRAME_SIZE, severity, f"The profile was made with frames of {sizes}{view}.")


def _of_face(profile: Profile, novelty: Novelty | None) -> Iterator[Mismatch]:
    if novelty is None:
        return
    texts, strangeness = [], novelty.strangeness
    mirror_image_fits = strangeness / novelty.mirroredness < _MAX_STRANGENESS
    if mirror_image_fits and novelty.mirroredness > _MAX_MIRROREDNESS ** (1 if _knows_a_face(profile) else 3):
        text = "The face looks like the mirror image of the profile's, which would swap left and right."
        yield Mismatch(Aspect.MIRRORING, Severity.WRONG, text)
    elif _is_strange(profile, novelty):
        texts.append("The face is unlike the profile's: another person, other glasses or other light.")
    elif novelty.disagreement_deg > _MAX_DISAGREEMENT_DEG:
        texts.append("The eyes disagree. If one turns away or is covered, calibrate with the other alone.")
    if max(novelty.distance_ratio, 1 / novelty.distance_ratio) > _MAX_DISTANCE_FACTOR:
        texts.append("The face is of another size than in calibration: it has moved, or the camera zooms.")
    if novelty.roll_deg > _MAX_ROLL_DEG:
        texts.append("The face leans far from how it did in calibration, or the camera has been turned.")
    yield from (Mismatch(Aspect.FACE, Severity.LESS_ACCURATE, text) for text in texts)


def _knows_a_face(profile: Profile) -> bool:
    return sum(session.target_count for session in profile.sessions) >= _MIN_TARGETS_TO_KNOW_A_FACE


def _is_strange(profile: Profile, novelty: Novelty) -> bool:
    disagree = novelty.disagreement_deg > _MAX_DISAGREEMENT_DEG
    limit = _MAX_STRANGENESS_OF_A_SQUINT if disagree else _MAX_STRANGENESS
    return novelty.strangeness > limit and _knows_a_face(profile)


def _is_named(camera_name: str | None) -> bool:
    """Where a system gives no names, a camera goes by its number, which says nothing of it."""
    return bool(camera_name) and not re.fullmatch(r"number \d+", camera_name or "")


def _of_screen(profile: Profile, now: Conditions) -> Iterator[Mismatch]:
    listed_mm, made_mm = profile.hardware.listed_screen_mm, profile.setup.screen_mm
    if listed_mm and now.listed_screens_mm and not find_size(listed_mm, now.listed_screens_mm):
        text = f"The profile's screen, of {size_text(listed_mm)} mm, is not connected."
        yield Mismatch(Aspect.SCREEN, Severity.LESS_ACCURATE, text)
    if now.setup is None:
        return
    if not find_size(now.setup.screen_mm, [made_mm]):
        sizes = f"{size_text(made_mm)} mm, not {size_text(now.setup.screen_mm)}"
        yield Mismatch(
            Aspect.SCREEN, Severity.LESS_ACCURATE, f"The profile was made for a screen of {sizes}."
        )
    if replace(now.setup, screen_mm=made_mm) != profile.setup:
        text = "The profile was made with the camera in another place, or with another lens."
        yield Mismatch(Aspect.SCREEN, Severity.LESS_ACCURATE, text)


def _severity_of_size(made_px: Size, now_px: Size) -> Severity:
    # The field of view is along the diagonal, so scaling a picture or turning it keeps the lens.
    if math.isclose(*(max(px) / min(px) for px in (made_px, now_px)), rel_tol=_SAME_SHAPE_SHARE):
        return Severity.RESCALED
    factor = (now_px[0] / now_px[1]) / (made_px[0] / made_px[1])
    return Severity.WRONG if max(factor, 1 / factor) > _MAX_SHAPE_FACTOR else Severity.LESS_ACCURATE
