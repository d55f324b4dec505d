"""A webcam through OpenCV: asking for a good mode, and timing each picture."""

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2

from ...common.arrays import Array
from ...common.errors import FovealError

_LINUX_CAMERAS = Path("/sys/class/video4linux")
_LOG_NOTHING = 0
_MAX_DRIVER_DELAY_S = 0.25


class CameraMode(NamedTuple):
    width_px: int
    height_px: int
    rate_hz: float = 30.0


# At arm's length this puts the eyes about 100 pixels apart, and the network uses 80. Unasked, OpenCV
# gives 640x480, which has half of that. More pixels only cost decoding.
DEFAULT_MODE = CameraMode(1280, 720)


class Webcam:
    """Iterates over BGR pictures and their times on the clock of `time.perf_counter`."""

    def __init__(self, index: int, wanted: CameraMode) -> None:
        # OpenCV would log each failed try. Its switch moved in version 5.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_LOG_NOTHING)  # pyright: ignore[reportAttributeAccessIssue]
        self._index = index
        self._capture = cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise FovealError(
                f"Cannot open camera {index}. Check that it is connected, that no other program is using it, "
                "and that this one has permission to."
            )
        # Uncompressed, USB 2 carries 720p at only 10 frames a second. A driver picks its nearest mode.
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, wanted.width_px)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, wanted.height_px)
        self._capture.set(cv2.CAP_PROP_FPS, wanted.rate_hz)
        rate_hz = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate_hz = rate_hz if rate_hz > 0 else None
        self.name = linux_camera_name(index)
        self.fov_deg = None  # No webcam tells it.

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        for count in itertools.count():
            succeeded, picture = self._capture.read()
            if not succeeded and not count:
                raise FovealError(f"Camera {self._index} sends no pictures. Another program may be using it.")
            if not succeeded:
                raise FovealError(f"Camera {self._index} stopped sending pictures after {count} frames.")
            yield picture, capture_time_s(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)

    def close(self) -> None:
        self._capture.release()


def capture_time_s(driver_s: float) -> float:
    """The driver's stamp of a frame that has just arrived, if that is on the clock of `time.perf_counter`."""
    # Before Python 3.13, time.monotonic moves in steps of 16 ms on Windows.
    arrival_s = time.perf_counter()
    # Linux's drivers stamp each frame on the same clock, before transfer and decoding. Others' do not.
    return driver_s if 0 <= arrival_s - driver_s <= _MAX_DRIVER_DELAY_S else arrival_s


def is_usb_camera(index: int) -> bool:
    """As far as Linux tells."""
    return (_LINUX_CAMERAS / f"video{index}/device/driver").resolve().name == "uvcvideo"


def linux_camera_name(index: int) -> str:
    with suppress(OSError):
        return (_LINUX_CAMERAS / f"video{index}/name").read_text("utf-8", "replace").strip()
    return f"number {index}"
