"""The cameras of this machine, and which of them the user means."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2

from ...common.errors import FovealError
from ..host.board import pi_model
from ..host.libraries import LibraryError
from ..host.video_nodes import USB_DRIVER, is_usb_camera, video_nodes
from .pi_camera import camera_modules

NAME_PREFIX = "camera:"

_NUMBER = re.compile(r"[0-9]{1,2}")
_LINUX_NODE = re.compile(r"/dev/(?:video([0-9]+)|v4l/by-(?:id|path)/.+)")
_INFRARED_NAME = re.compile(r"\bIR\b|[Ii]nfrared")


@dataclass(frozen=True)
class Camera:
    """
    Attributes:
        infrared: It is for face login, as far as its name or its formats tell.
        module: It is on a Raspberry Pi's camera connector, and `number` is picamera2's.
    """

    number: int
    name: str
    infrared: bool = False
    module: bool = False

    def __str__(self) -> str:
        return f"{self.number} ({self.name})"


def names_camera(text: str | Path) -> bool:
    """A file or folder called "0" comes before camera 0."""
    text = str(text)
    if _NUMBER.fullmatch(text):
        return not Path(text).exists()
    return text.lower().startswith(NAME_PREFIX) or bool(_LINUX_NODE.fullmatch(text))


def list_cameras() -> list[Camera] | None:
    """None where OpenCV is too old to tell, which is before 5.1 on Windows and macOS."""
    if sys.platform != "linux":
        enumerate_devices = getattr(cv2.videoio_registry, "enumerateDevices", None)
        if enumerate_devices is None:
            return None
        # Each backend lists them again, and the first is the one that OpenCV opens.
        names = {device.cam_idx: device.cam_name for device in reversed(enumerate_devices())}
        return [Camera(number, name, _named_infrared(name)) for number, name in sorted(names.items())]
    cameras, on_pi = [], pi_model() is not None
    with suppress(LibraryError):
        modules = camera_modules() if on_pi else []
        cameras += [Camera(number, model, module=True) for number, model in enumerate(modules)]
    # A Pi's other nodes are parts of its image processor.
    nodes = [
        node
        for node in video_nodes()
        if node.gives_pictures and (not on_pi or node.driver in (USB_DRIVER, ""))
    ]
    has_colour = not all(node.only_grey for node in nodes)
    return cameras + [
        Camera(node.number, node.name, _named_infrared(node.name) or (node.only_grey and has_colour))
        for node in nodes
    ]


def describe_cameras(cameras: list[Camera]) -> str:
    """Those that are worth choosing."""
    return ", ".join(str(camera) for camera in cameras if not camera.infrared) or "none"


def find_camera(text: str, same_as: str | None = None) -> Camera:
    """By its number, by `camera:` and a part of its name, or by its node on Linux.

    `same_as` is the name that it had when it was last open. Plugged in again, it may get another number,
    and another camera may have its old one.
    """
    cameras = list_cameras()
    if cameras and same_as and _NUMBER.fullmatch(text) and same_as != _unnamed(int(text)).name:
        namesakes = [camera for camera in cameras if camera.name == same_as]
        if not namesakes:
            raise FovealError(f"{same_as} is unplugged. Plug it in, or start Foveal again to use another.")
        return min(namesakes, key=lambda camera: (camera.number != int(text), camera.infrared))
    if text.lower().startswith(NAME_PREFIX):
        return _by_name(text[len(NAME_PREFIX) :].strip(), cameras)
    if _NUMBER.fullmatch(text):
        number = int(text)
        if pi_model() and not is_usb_camera(number):
            camera_modules()  # If picamera2 is broken, that is the cause to name.
    elif (node := _LINUX_NODE.fullmatch(str(Path(text).resolve()))) and node[1]:
        number, cameras = int(node[1]), [camera for camera in cameras or () if not camera.module]
    else:
        raise FovealError(f"{text} is not connected. Cameras here: {describe_cameras(cameras or [])}.")
    for camera in cameras or ():
        if camera.number == number:
            return camera
    if cameras:
        raise FovealError(f"There is no camera {text}. Cameras here: {describe_cameras(cameras)}.")
    # A sandbox may hide the list and still allow the camera.
    return _unnamed(number)


def _unnamed(number: int) -> Camera:
    return Camera(number, f"number {number}")


def _by_name(wanted: str, cameras: list[Camera] | None) -> Camera:
    if cameras is None:
        raise FovealError("Cameras have names only with OpenCV 5.1 or later. Give the camera's number.")
    found = [camera for camera in cameras if wanted.casefold() in camera.name.casefold()]
    # A laptop's infrared camera may have the very name of its colour one.
    found = [camera for camera in found if not camera.infrared] or found
    found = [camera for camera in found if camera.name.casefold() == wanted.casefold()] or found
    if not found:
        raise FovealError(f"No camera has {wanted!r} in its name. Cameras here: {describe_cameras(cameras)}.")
    if len(found) > 1:
        raise FovealError(
            f"Several cameras have {wanted!r} in their names: {', '.join(map(str, found))}. "
            "Give more of the name, or the number."
        )
    return found[0]


def _named_infrared(name: str) -> bool:
    return bool(_INFRARED_NAME.search(name))
