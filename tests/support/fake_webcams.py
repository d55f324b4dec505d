"""Stands in for `cv2.VideoCapture` on a USB 2 webcam, as each of OpenCV 5.1's three backends behaves.

They follow cap_v4l.cpp, cap_dshow.cpp and cap_avfoundation_mac.mm. Time passes only on the machine's own
clock, as frames are read and as the code under test sleeps.
"""

import os
import threading
from types import SimpleNamespace

import cv2
import numpy as np

from foveal.device.sources import cameras, webcam

# By format and size, the highest rate.
UNCOMPRESSED = {"YUYV": {(640, 480): 30, (1280, 720): 10}}
USUAL = UNCOMPRESSED | {"MJPG": {(640, 480): 30, (1280, 720): 30}}


class Machine:
    """
    Attributes:
        faults: What goes wrong at the next reads, in turn: "late", "empty", "garbled" or None.
        refusals: How many more openings fail, as on a Mac until the user has answered.
    """

    def __init__(self, monkeypatch, platform, modes=USUAL, scene=None):
        self.modes, self.scene = modes, np.full((9, 16, 3), 99, np.uint8) if scene is None else scene
        self.now_s, self.stamp_age_s = 1000.0, 0.02
        self.plugged_in, self.faults, self.refusals = True, [], 0
        self.captures, self.opening_threads = [], []
        backend = {"linux": V4L2, "win32": DirectShow, "darwin": AVFoundation}[platform]
        monkeypatch.setattr(cv2, "VideoCapture", lambda index: backend(self))
        monkeypatch.setattr("sys.platform", platform)
        monkeypatch.setattr(cameras, "list_cameras", lambda: [cameras.Camera(0, "HD Webcam")])
        monkeypatch.setattr(webcam, "time", SimpleNamespace(perf_counter=lambda: self.now_s, sleep=self.wait))

    def wait(self, seconds):
        self.now_s += seconds


class _Capture:
    def __init__(self, machine):
        self.machine, self.is_open = machine, machine.plugged_in
        self.format, self.size_px, self.asked_hz = "YUYV", (640, 480), 30
        self._width_px = None
        machine.captures.append(self)
        machine.opening_threads.append(threading.current_thread())

    @property
    def true_rate_hz(self):
        return min(self.asked_hz, self.machine.modes[self.format][self.size_px])

    def getBackendName(self):  # noqa: N802
        return type(self).__name__

    def isOpened(self):  # noqa: N802
        return self.is_open

    def release(self):
        self.is_open = False

    def read(self):
        fault = self.machine.faults.pop(0) if self.machine.faults else None
        if fault == "late" or not self.machine.plugged_in:
            self.machine.wait(1 if fault else 0)
            return False, None
        self.machine.wait(1 / self.true_rate_hz)
        return self._deliver(cv2.resize(self.machine.scene, self.size_px), fault)

    def _deliver(self, image, fault):
        return True, image

    def _take_size(self, name, value):
        """Whether the size is now whole. The camera picks its nearest."""
        if name == cv2.CAP_PROP_FRAME_WIDTH:
            self._width_px = value
        if name == cv2.CAP_PROP_FRAME_HEIGHT:
            sizes_px = self.machine.modes[self.format]
            self.size_px = min(sizes_px, key=lambda size: abs(size[0] * size[1] - self._width_px * value))
        return name == cv2.CAP_PROP_FRAME_HEIGHT

    def _take_format(self, code):
        wanted = int(code).to_bytes(4, "little").decode()
        self.format = wanted if wanted in self.machine.modes else self.format


class V4L2(_Capture):
    """It lowers the rate to what the mode of the moment allows, and remembers that."""

    converts = True

    def set(self, name, value):
        self._take_size(name, value)
        if name == cv2.CAP_PROP_FOURCC:
            self._take_format(value)
        elif name == cv2.CAP_PROP_FPS:
            self.asked_hz = value
        elif name == cv2.CAP_PROP_CONVERT_RGB:
            self.converts = bool(value)
        self.asked_hz = self.true_rate_hz
        return True

    def get(self, name):
        return {
            cv2.CAP_PROP_FPS: self.true_rate_hz,
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*self.format),
            cv2.CAP_PROP_POS_MSEC: 1000 * (self.machine.now_s - self.machine.stamp_age_s),
        }[name]

    def _deliver(self, image, fault):
        if fault == "empty":
            # Converting, it hands the empty buffer to imdecode, which raises.
            return (True, cv2.imdecode(np.empty(0, np.uint8), 1)) if self.converts else (False, None)
        if self.converts:
            return True, image
        if self.format == "YUYV":
            return True, cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUYV)
        return True, cv2.imencode(".jpg", image)[1].reshape(1, -1)[:, 100 if fault == "garbled" else 0 :]


class DirectShow(_Capture):
    """It forgets the format whenever the size or the rate is set, and repeats the rate that was asked for."""

    def __init__(self, machine):
        super().__init__(machine)
        self._stated_hz = 0

    def set(self, name, value):
        if name == cv2.CAP_PROP_FOURCC:
            self._take_format(value)
        elif self._take_size(name, value):
            self.format = "YUYV"
        elif name == cv2.CAP_PROP_FPS and value != self._stated_hz:
            self.format, self.asked_hz, self._stated_hz = "YUYV", value, value
        return True

    def get(self, name):
        code = cv2.VideoWriter.fourcc(*self.format.replace("YUYV", "YUY2"))
        return {cv2.CAP_PROP_FPS: self._stated_hz, cv2.CAP_PROP_FOURCC: code}.get(name, -1)


class AVFoundation(_Capture):
    """It picks the format itself and does not tell it. Without permission it complains and fails at once."""

    def __init__(self, machine):
        super().__init__(machine)
        self._take_format(cv2.VideoWriter.fourcc(*"MJPG"))
        if machine.refusals:
            machine.refusals -= 1
            os.write(2, b"OpenCV: not authorized to capture video (status 0), requesting...\n")
            self.is_open = False

    def set(self, name, value):
        self._take_size(name, value)
        self.asked_hz = value if name == cv2.CAP_PROP_FPS else self.asked_hz
        return name != cv2.CAP_PROP_FOURCC

    def get(self, name):
        return self.true_rate_hz if name == cv2.CAP_PROP_FPS else -1
