"""The sizes of the connected screens, as far as the system knows them."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...calibration.geometry import SCREEN_SIDE_LIMITS_MM
from ...common.plane import Size

_DRM_FOLDER = Path("/sys/class/drm")
_EDID_HEADER = b"\x00\xff\xff\xff\xff\xff\xff\x00"
_EDID_BYTES = 128
# Televisions and projectors give their shape in place of their size.
_SHAPES_ONLY = {(160, 90), (160, 100), (1600, 900)}


def listed_screens_mm() -> list[Size]:
    """Every screen on Linux, a built-in one first. The main one on macOS and Windows."""
    low_mm, high_mm = SCREEN_SIDE_LIMITS_MM
    return [
        (round(width_mm), round(height_mm))
        for width_mm, height_mm in _system_sizes_mm()
        if low_mm <= min(width_mm, height_mm) <= max(width_mm, height_mm) <= high_mm
        and (width_mm, height_mm) not in _SHAPES_ONLY
    ]


def _system_sizes_mm() -> list[Size]:
    if sys.platform == "win32":
        return [_windows_size_mm()]
    if sys.platform == "darwin":
        return [_macos_size_mm()]
    return list(_linux_sizes_mm())


def _linux_sizes_mm() -> Iterator[Size]:
    for path in sorted(_DRM_FOLDER.glob("*/edid"), key=lambda path: ("eDP" not in path.parent.name, path)):
        with suppress(OSError):
            edid = path.read_bytes()
            if len(edid) >= _EDID_BYTES and edid.startswith(_EDID_HEADER):
                # The first timing block has millimetres in 12 bits. The header has whole centimetres.
                exact_mm = (edid[66] | edid[68] >> 4 << 8, edid[67] | (edid[68] & 15) << 8)
                rough_mm = (10 * edid[21], 10 * edid[22])
                yield exact_mm if abs(exact_mm[0] - rough_mm[0]) <= 10 else rough_mm


def _macos_size_mm() -> Size:
    class CGSize(ctypes.Structure):
        _fields_ = (("width", ctypes.c_double), ("height", ctypes.c_double))

    graphics = ctypes.CDLL("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics")
    graphics.CGDisplayScreenSize.restype = CGSize
    size = graphics.CGDisplayScreenSize(graphics.CGMainDisplayID())
    return size.width, size.height


def _windows_size_mm() -> Size:
    horizontal_size, vertical_size = 4, 6
    libraries = ctypes.windll  # pyright: ignore[reportAttributeAccessIssue]
    libraries.user32.GetDC.restype = ctypes.c_void_p
    context = ctypes.c_void_p(libraries.user32.GetDC(None))
    try:
        measure = libraries.gdi32.GetDeviceCaps
        return measure(context, horizontal_size), measure(context, vertical_size)
    finally:
        libraries.user32.ReleaseDC(None, context)
