"""What Linux tells of its /dev/video nodes. Each webcam has a second one, which gives only metadata."""

import itertools
import os
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from .board import read_system_file

USB_DRIVER = "uvcvideo"

_SYSTEM_FOLDER = Path("/sys/class/video4linux")
_DEVICE_FOLDER = Path("/dev")
# From linux/videodev2.h: the request, and its struct v4l2_fmtdesc as index, type and pixelformat.
_VIDIOC_ENUM_FMT = 0xC0405602
_FORMAT_DESCRIPTION = struct.Struct("=II36x4s16x")
_CAPTURE_TYPES = (1, 9)  # With one plane, and with several.
_GREY_FORMATS = {"GREY", "Y10 ", "Y12 ", "Y16 "}


@dataclass(frozen=True)
class VideoNode:
    """A virtual camera has no `driver`. `gives_pictures` is a guess if this user may not open the node."""

    number: int
    name: str
    driver: str
    gives_pictures: bool
    only_grey: bool


def video_nodes() -> list[VideoNode]:
    numbers = (re.fullmatch(r"video(\d+)", path.name) for path in _SYSTEM_FOLDER.glob("video*"))
    return [_describe(number) for number in sorted(int(match[1]) for match in numbers if match)]


def is_usb_camera(number: int) -> bool:
    return _driver(number) == USB_DRIVER


def _driver(number: int) -> str:
    link = _SYSTEM_FOLDER / f"video{number}/device/driver"
    return link.resolve().name if link.exists() else ""


def _describe(number: int) -> VideoNode:
    folder = _SYSTEM_FOLDER / f"video{number}"
    try:
        formats = _capture_formats(_DEVICE_FOLDER / folder.name)
        gives_pictures = bool(formats)
    except OSError:
        formats, gives_pictures = set(), read_system_file(folder / "index") == "0"
    only_grey = bool(formats) and formats <= _GREY_FORMATS
    return VideoNode(number, read_system_file(folder / "name"), _driver(number), gives_pictures, only_grey)


def _capture_formats(device: Path) -> set[str]:
    """Asking neither starts a camera nor disturbs a program that is using it."""
    import fcntl  # Windows has none.

    formats, descriptor = set(), os.open(device, os.O_RDONLY | os.O_NONBLOCK)
    try:
        for capture_type in _CAPTURE_TYPES:
            for index in itertools.count():
                question = _FORMAT_DESCRIPTION.pack(index, capture_type, b"")
                try:
                    answer = fcntl.ioctl(descriptor, _VIDIOC_ENUM_FMT, question)
                except OSError:  # The end of the list.
                    break
                formats.add(_FORMAT_DESCRIPTION.unpack(answer)[2].decode("latin-1"))
    finally:
        os.close(descriptor)
    return formats
