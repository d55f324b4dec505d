"""The connected screens, as far as the system knows them."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import screeninfo

from ...calibration.geometry import SCREEN_SIDE_LIMITS_MM
from ...common.plane import Size

_DRM_FOLDER = Path("/sys/class/drm")
_EDID_HEADER = b"\x00\xff\xff\xff\xff\xff\xff\x00"
_EDID_BYTES = 128
# Televisions and projectors give their shape in place of their size.
_SHAPES_ONLY = {(160, 90), (160, 100), (1600, 900)}
_SAME_SHAPE_SHARE = 0.04


@dataclass(frozen=True)
class Monitor:
    """Pixels are the desktop's own, in which the pointer moves: on macOS those are points.

    Attributes:
        place_px: Its top left corner on the desktop, x to the right and y down. Either may be negative.
        size_mm: As it stands, so a monitor on its side is taller than wide. None if it does not tell.
    """

    name: str
    place_px: tuple[int, int]
    size_px: tuple[int, int]
    size_mm: Size | None
    primary: bool


def list_monitors() -> list[Monitor]:
    """Every monitor that is lit, the primary one first. Empty where there is no desktop to ask."""
    try:
        found = screeninfo.get_monitors()
    except screeninfo.ScreenInfoError:
        return []
    monitors = []
    for number, each in enumerate(found, 1):
        size_mm = _believed_mm((each.width_mm or 0, each.height_mm or 0))
        # X11 turns a monitor's pixels with it, but not its millimetres.
        if size_mm and (size_mm[0] - size_mm[1]) * (each.width - each.height) < 0:
            size_mm = size_mm[1], size_mm[0]
        name = each.name or f"monitor {number}"
        monitors.append(
            Monitor(name, (each.x, each.y), (each.width, each.height), size_mm, bool(each.is_primary))
        )
    return sorted(monitors, key=lambda monitor: not monitor.primary)


def listed_screens_mm() -> list[Size]:
    """The size of every screen that tells it, the built-in or primary one first.

    The calibration page knows its screen only by shape. So a size is left out if a screen of the same
    shape tells none, or the page would take the one for the other.
    """
    # EDID needs neither a desktop nor /dev/dri, which the Pi's service may not open.
    if sys.platform == "linux":
        screens = [(stated_mm, _believed_mm(stated_mm)) for stated_mm in _edid_sizes_mm()]
    else:
        screens = [(monitor.size_px, monitor.size_mm) for monitor in list_monitors()]
    unknown = [width / height for (width, height), size_mm in screens if height and not size_mm]
    return [
        size_mm
        for _, size_mm in screens
        if size_mm
        and not any(
            math.isclose(size_mm[0] / size_mm[1], each, rel_tol=_SAME_SHAPE_SHARE) for each in unknown
        )
    ]


def _believed_mm(stated_mm: Size) -> Size | None:
    low_mm, high_mm = SCREEN_SIDE_LIMITS_MM
    plausible = low_mm <= min(stated_mm) <= max(stated_mm) <= high_mm and stated_mm not in _SHAPES_ONLY
    return stated_mm if plausible else None


def _edid_sizes_mm() -> Iterator[Size]:
    for path in sorted(_DRM_FOLDER.glob("*/edid"), key=lambda path: ("eDP" not in path.parent.name, path)):
        with suppress(OSError):
            edid = path.read_bytes()
            if len(edid) >= _EDID_BYTES and edid.startswith(_EDID_HEADER):
                # The first timing block has millimetres in 12 bits. The header has whole centimetres.
                exact_mm = (edid[66] | edid[68] >> 4 << 8, edid[67] | (edid[68] & 15) << 8)
                rough_mm = (10 * edid[21], 10 * edid[22])
                yield exact_mm if abs(exact_mm[0] - rough_mm[0]) <= 10 else rough_mm
