"""A webcam through OpenCV: agreeing on a good mode, and timing each picture."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from ...common.errors import FovealError
from ...common.quiet import native_stderr_silenced
from ..pixels import Pixels
from .jpeg import JpegPicture
from .picture import LumaPicture

LEAST_USEFUL_RATE_HZ = 15.0

_LOG_NOTHING = 0
_MAX_DRIVER_DELAY_S = 0.25
# On macOS and Windows a read gives up after a second, which a camera's first picture may outlast.
_FIRST_FRAME_PATIENCE_S = 5.0
# Short enough to close the camera before the daemon gives this thread up.
_FRAME_PATIENCE_S = 1.5
_RETRY_S = 0.02
_ASK_AGAIN_S = 0.5
# Where the mains run at 50 Hz, a camera's full rate may be 25.
_ENOUGH_OF_RATE = 0.8
_FRAMES_TIMED = 6
_PERMISSIONS = {
    "darwin": "System Settings > Privacy & Security > Camera allows this terminal",
    "win32": "Settings > Privacy & security > Camera allows desktop apps",
}


class CameraMode(NamedTuple):
    width_px: int
    height_px: int
    rate_hz: float = 30.0


# At arm's length this puts the eyes about 100 pixels apart, and the network uses 80. Unasked, OpenCV
# gives 640x480, which has half of that. More pixels only cost decoding.
DEFAULT_MODE = CameraMode(1280, 720)
# Uncompressed, USB 2 carries 720p at only 10 frames a second.
_SMALLER_MODES = (CameraMode(960, 540), CameraMode(640, 480))


class Webcam:
    """Iterates over pictures and their times on the clock of `time.perf_counter`.

    With no mode `wanted`, it takes the largest up to 720p that has the full rate, or else the fastest.

    Attributes:
        rate_hz: What the driver agreed to. None on Windows, which only repeats what it was asked.
        format: The four letters of what the camera sends, where OpenCV tells them.
    """

    def __init__(self, number: int, wanted: CameraMode | None) -> None:
        self._number, self._capture = number, _open_capture(number)
        if not self._capture.isOpened():
            allowed = _PERMISSIONS.get(sys.platform, "this one has permission to")
            raise FovealError(
                f"Cannot open camera {number}. Check that it is connected, that no other program is using "
                f"it, and that {allowed}."
            )
        self.fov_deg = None  # No webcam tells it.
        self._undecoded = False
        try:
            rate_hz = self._ask_for(wanted) if wanted else self._choose_mode()
        except BaseException:
            self.close()
            raise
        self.rate_hz = None if sys.platform == "win32" else rate_hz
        self.format = self._format()
        self.warnings = []
        if rate_hz and rate_hz < min(
            LEAST_USEFUL_RATE_HZ, _ENOUGH_OF_RATE * (wanted or DEFAULT_MODE).rate_hz
        ):
            self.warnings.append(
                f"The camera gives only {rate_hz:.0f} frames a second in this mode. "
                + (
                    "Try --camera-mode 640x480, and calibrate again."
                    if wanted
                    else "Add light, or try another."
                )
            )
        # V4L2 alone hands over the camera's own bytes. The other backends have decoded them already.
        if self._capture.getBackendName() == "V4L2" and self.format in ("MJPG", "YUYV"):
            self._undecoded = self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def __iter__(self) -> Iterator[tuple[Pixels, float]]:
        for count in itertools.count():
            yield self._next(count), capture_time_s(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)

    def close(self) -> None:
        self._capture.release()

    def _choose_mode(self) -> float | None:
        rates_hz: dict[CameraMode, float] = {}
        for mode in (DEFAULT_MODE, *_SMALLER_MODES):
            rate_hz = self._ask_for(mode)
            if rate_hz is None or rate_hz >= _ENOUGH_OF_RATE * mode.rate_hz:
                return rate_hz
            rates_hz[mode] = rate_hz
        # In the dark every mode is as slow as the next, and then the largest is best.
        fast_hz = _ENOUGH_OF_RATE * max(rates_hz.values())
        return self._ask_for(next(mode for mode, rate_hz in rates_hz.items() if rate_hz >= fast_hz))

    def _ask_for(self, mode: CameraMode) -> float | None:
        """A driver picks its nearest mode. Returns the rate of that, if it can be known."""
        compressed = cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")
        # V4L2 lowers the rate to what the format of the moment allows, so the format comes first.
        # DirectShow forgets the format whenever the size or the rate is set, so it also comes last.
        for setting in (
            compressed,
            (cv2.CAP_PROP_FRAME_WIDTH, mode.width_px),
            (cv2.CAP_PROP_FRAME_HEIGHT, mode.height_px),
            (cv2.CAP_PROP_FPS, mode.rate_hz),
            compressed,
        ):
            self._capture.set(*setting)
        if sys.platform == "win32":
            return None if self._format() == "MJPG" else self._measure_rate_hz()
        rate_hz = self._capture.get(cv2.CAP_PROP_FPS)
        return rate_hz if rate_hz > 0 else None

    def _measure_rate_hz(self) -> float:
        times_s = [time_s for _, time_s in itertools.islice(self, _FRAMES_TIMED)]
        return 1 / median(later - earlier for earlier, later in itertools.pairwise(times_s))

    def _format(self) -> str | None:
        letters = (int(self._capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").strip()
        return letters.decode() if letters.isalnum() else None

    def _next(self, count: int) -> Pixels:
        deadline_s = time.perf_counter() + (_FRAME_PATIENCE_S if count else _FIRST_FRAME_PATIENCE_S)
        while (pixels := self._read()) is None:
            if time.perf_counter() > deadline_s:
                raise FovealError(
                    f"Camera {self._number} stopped sending pictures after {count} frames."
                    if count
                    else f"Camera {self._number} sends no pictures. Another program may be using it."
                )
            time.sleep(_RETRY_S)
        return pixels

    def _read(self) -> Pixels | None:
        """None for a picture that is late, empty or garbled."""
        try:
            succeeded, buffer = self._capture.read()
            if not succeeded:
                return None
            return picture_in(buffer) if self._undecoded else buffer
        except (cv2.error, ValueError):
            return None


def picture_in(buffer: np.ndarray) -> Pixels:
    """`buffer` is as OpenCV's V4L2 backend gives it undecoded: YUYV's pairs, or a row of MJPG's bytes."""
    return LumaPicture.from_yuyv(buffer) if buffer.ndim == 3 else JpegPicture(buffer.tobytes())


def ask_permission(number: int, patience_s: float, say: Callable[[str], None]) -> None:
    """Have macOS ask the user for the camera, which it does only for the main thread, and wait for a yes."""
    deadline_s = time.perf_counter() + patience_s
    for attempt in itertools.count():
        capture = _open_capture(number)
        allowed = capture.isOpened()
        capture.release()
        if allowed or time.perf_counter() >= deadline_s:
            return
        if not attempt:
            say(f"macOS may be asking you to allow the camera. Waiting for up to {patience_s:.0f} s.")
        time.sleep(_ASK_AGAIN_S)


def capture_time_s(driver_s: float) -> float:
    """The driver's stamp of a frame that has just arrived, if that is on the clock of `time.perf_counter`."""
    # Before Python 3.13, time.monotonic moves in steps of 16 ms on Windows.
    arrival_s = time.perf_counter()
    # Linux's drivers stamp each frame on the same clock, before transfer and decoding. Others' do not.
    return driver_s if 0 <= arrival_s - driver_s <= _MAX_DRIVER_DELAY_S else arrival_s


def _open_capture(number: int) -> cv2.VideoCapture:
    # OpenCV would log each failed try. Its switch moved in version 5.
    getattr(cv2.utils, "logging", cv2).setLogLevel(_LOG_NOTHING)  # pyright: ignore[reportAttributeAccessIssue]
    # On macOS it prints past that switch, with advice that would turn the permission prompt off.
    with native_stderr_silenced() if sys.platform == "darwin" else nullcontext():
        return cv2.VideoCapture(number)
