"""Does a profile fit here? Every rule that says no is in this file."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from ..common.plane import Size, size_text
from .geometry import Setup
from .hardware import find_size
from .profile import Profile

_SAME_SHAPE_SHARE = 0.02
# Between 4:3 and 16:9, a webcam's two shapes, the stated error still holds. Far past that it does not.
_MAX_SHAPE_FACTOR = 1.4


class Severity(IntEnum):
    """Any mismatch rules out adding to the profile."""

    # The same view at another scale, as a converted video has. A camera may also have cropped it.
    RESCALED = 1
    LESS_ACCURATE = 2
    WRONG = 3


@dataclass(frozen=True)
class Mismatch:
    severity: Severity
    text: str


@dataclass(frozen=True)
class Conditions:
    """What is there now. Whatever is left out is unknown or vouched for, and never a mismatch.

    Attributes:
        mirrored: The face looks like the mirror image of the profile's.
    """

    setup: Setup | None = None
    camera_name: str | None = None
    frame_px: tuple[int, int] | None = None
    listed_screens_mm: Sequence[Size] = ()
    mirrored: bool = False


def mismatches(profile: Profile | None, now: Conditions) -> list[Mismatch]:
    return [] if profile is None else [*_of_camera(profile, now), *_of_screen(profile, now)]


def _of_camera(profile: Profile, now: Conditions) -> Iterator[Mismatch]:
    made = profile.hardware
    if _is_named(made.camera_name) and _is_named(now.camera_name) and made.camera_name != now.camera_name:
        text = f"The profile was made with the camera {made.camera_name}, not {now.camera_name}."
        yield Mismatch(Severity.LESS_ACCURATE, text)
    if made.frame_px and now.frame_px and made.frame_px != now.frame_px:
        severity = _severity_of_size(made.frame_px, now.frame_px)
        view = "" if severity is Severity.RESCALED else ", which have another field of view"
        sizes = f"{size_text(made.frame_px)}, not {size_text(now.frame_px)}"
        yield Mismatch(severity, f"The profile was made with frames of {sizes}{view}.")
    if now.mirrored:
        text = "The face looks like the mirror image of the profile's, which would swap left and right."
        yield Mismatch(Severity.WRONG, text)


def _is_named(camera_name: str | None) -> bool:
    """Where a system gives no names, a camera goes by its number, which says nothing of it."""
    return bool(camera_name) and not re.fullmatch(r"number \d+", camera_name or "")


def _of_screen(profile: Profile, now: Conditions) -> Iterator[Mismatch]:
    listed_mm, made_mm = profile.hardware.listed_screen_mm, profile.setup.screen_mm
    if listed_mm and now.listed_screens_mm and not find_size(listed_mm, now.listed_screens_mm):
        text = f"The profile's screen, of {size_text(listed_mm)} mm, is not connected."
        yield Mismatch(Severity.LESS_ACCURATE, text)
    if now.setup is None:
        return
    if not find_size(now.setup.screen_mm, [made_mm]):
        sizes = f"{size_text(made_mm)} mm, not {size_text(now.setup.screen_mm)}"
        yield Mismatch(Severity.LESS_ACCURATE, f"The profile was made for a screen of {sizes}.")
    if replace(now.setup, screen_mm=made_mm) != profile.setup:
        text = "The profile was made with the camera in another place, or with another lens."
        yield Mismatch(Severity.LESS_ACCURATE, text)


def _severity_of_size(made_px: Size, now_px: Size) -> Severity:
    # The field of view is along the diagonal, so scaling a picture or turning it keeps the lens.
    if math.isclose(*(max(px) / min(px) for px in (made_px, now_px)), rel_tol=_SAME_SHAPE_SHARE):
        return Severity.RESCALED
    factor = (now_px[0] / now_px[1]) / (made_px[0] / made_px[1])
    return Severity.WRONG if max(factor, 1 / factor) > _MAX_SHAPE_FACTOR else Severity.LESS_ACCURATE
