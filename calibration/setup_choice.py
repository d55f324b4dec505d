"""Which set-up holds? What the user says comes first, then the camera, the profile and the system."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..common.errors import FovealError
from ..common.plane import Size, size_text
from .geometry import LAPTOP_SCREEN_MM, Setup
from .hardware import find_size
from .profile import Profile

ScreenOrigin = Literal["settings", "profile", "system", "assumed"]


class SetupChoice(NamedTuple):
    setup: Setup
    screen_origin: ScreenOrigin


def choose_setup(
    given: Mapping[str, Any],
    profile: Profile | None = None,
    camera_fov_deg: float | None = None,
    listed_screens_mm: Sequence[Size] = (),
) -> SetupChoice:
    """`given` holds the fields of `Setup` that the user has set, by a flag or in a file."""
    setup = profile.setup if profile else Setup((listed_screens_mm or [LAPTOP_SCREEN_MM])[0])
    origin: ScreenOrigin = "profile" if profile else "system" if listed_screens_mm else "assumed"
    if profile and profile.hardware.screen_assumed:
        origin = "assumed"
    from_camera = {} if camera_fov_deg is None else {"fov_deg": camera_fov_deg}
    return SetupChoice(
        replace(setup, **{**from_camera, **given}), "settings" if "screen_mm" in given else origin
    )


def setup_to_calibrate(in_use: SetupChoice, screen_mm: Size | None) -> Setup:
    """For a calibration that names its screen. The same set-up must hold when its profile is opened again."""
    if screen_mm is None:
        return in_use.setup
    asked = replace(in_use.setup, screen_mm=screen_mm)
    if in_use.screen_origin != "settings":
        return asked
    if not find_size(screen_mm, [in_use.setup.screen_mm]):
        raise FovealError(
            f"The daemon's settings give a screen of {size_text(in_use.setup.screen_mm)} mm, not "
            f"{size_text(screen_mm)}. Change its screen_mm, or start it without one."
        )
    return in_use.setup


def camera_size_px(profile: Profile | None) -> tuple[int, int] | None:
    """What to ask a camera for unless the user says: its size in calibration, as others may be cropped."""
    return profile.hardware.frame_px if profile and profile.hardware.camera_name else None
