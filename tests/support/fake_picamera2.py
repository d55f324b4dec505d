"""Stands in for the picamera2 module. test_pi_camera.py holds its signatures against the real source."""

import os
import time
from types import SimpleNamespace

import numpy as np

# By sensor: the pixel in nanometres, then each mode's size, frame rate and crop.
SENSORS = {
    "imx219": (
        1120,
        [
            ((640, 480), 206.65, (1000, 752, 1280, 960)),
            ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
            ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
            ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
        ],
    ),
    "imx708": (
        1400,
        [
            ((1536, 864), 120.13, (768, 432, 3072, 1728)),
            ((2304, 1296), 56.03, (0, 0, 4608, 2592)),
            ((4608, 2592), 14.35, (0, 0, 4608, 2592)),
        ],
    ),
    "imx477": (1550, [((2028, 1520), 40.01, (0, 0, 4056, 3040))]),
}
EXPOSURE_AGE_S = 0.02


def new_board(model="imx219"):
    """What is plugged in, and all that has happened to it. Tests put one in `board`."""
    return SimpleNamespace(model=model, busy=False, hangs=False, cameras=[], requests=[])


board = new_board()


class Picamera2:
    @staticmethod
    def global_camera_info():
        module = [{"Model": board.model, "Id": "/base/soc/i2c0mux/i2c@1/sensor@10"}] if board.model else []
        return [*module, {"Model": "C920", "Id": "/base/scb/pcie@7d500000/pci@0,0/usb@0,0-1.2"}]

    def __init__(self, camera_num=0):
        self.notifyme_w = os.open(os.devnull, os.O_WRONLY)
        if board.busy or any(camera.is_open for camera in board.cameras):
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.is_open, self.started, self.waiting_jobs = True, False, 0
        self._pixel_nm, self._modes = SENSORS[board.model.partition("_")[0]]
        board.cameras.append(self)

    @property
    def camera_properties(self):
        # libcamera's table of sensors has no imx708_wide, imx708_noir or imx708_wide_noir.
        known = {} if "_" in board.model else {"UnitCellSize": (self._pixel_nm,) * 2}
        return {"Model": board.model, **known}

    @property
    def camera_controls(self):
        return {"LensPosition": (0.0, 15.0, 1.0)} if board.model.startswith("imx708") else {}

    @property
    def sensor_modes(self):
        return [
            {"size": size, "fps": fps, "crop_limits": crop, "bit_depth": depth}
            for depth in (8, 10)
            for size, fps, crop in self._modes
        ]

    def create_preview_configuration(self, main=None, raw=None, buffer_count=4, controls=None, sensor=None):
        return {"main": main, "buffer_count": buffer_count, "controls": controls, "sensor": sensor}

    def configure(self, camera_config=None):
        self.camera_config = camera_config
        width, height = camera_config["main"]["size"]
        _, _, limits = next(mode for mode in self._modes if mode[0] == camera_config["sensor"]["output_size"])
        # The image processor crops to the picture's shape.
        scale = min(limits[2] / width, limits[3] / height)
        self.crop = (0, 0, round(width * scale), round(height * scale))
        shape = (height * 3 // 2, -(-width // 64) * 64)
        self.free_buffers = [np.zeros(shape, np.uint8) for _ in range(camera_config["buffer_count"])]

    def start(self):
        self.started = True

    def capture_request(self, wait=None):
        assert self.started
        assert wait, "with no timeout it may wait for ever"
        if board.hangs or not self.free_buffers:
            self.waiting_jobs += 1
            raise TimeoutError
        time.sleep(0.005)
        board.requests.append(CompletedRequest(None, self))
        return board.requests[-1]

    def cancel_all_and_flush(self):
        self.waiting_jobs = 0

    def close(self):
        assert not self.waiting_jobs, "a capture that timed out must be cancelled"
        self.is_open = self.started = False
        os.close(self.notifyme_w)


class CompletedRequest:
    def __init__(self, request, picam2):
        self.picam2, self.config, self.release_count = picam2, picam2.camera_config, 0
        self.buffer = picam2.free_buffers.pop(0)
        self.buffer[:] = len(board.requests) % 256
        self.buffer[0, -1] = self.buffer[-1, 0] = (
            255  # The padding and the colour planes are not the picture.
        )
        self.buffer[0, 0] = 0
        self.stamp_ns = round(1e9 * (time.perf_counter() - EXPOSURE_AGE_S))

    def get_metadata(self):
        return {"SensorTimestamp": self.stamp_ns, "ScalerCrop": self.picam2.crop}

    def release(self):
        self.release_count += 1
        self.picam2.free_buffers.append(self.buffer)


class MappedArray:
    def __init__(self, request, stream, write=True):
        self._request = request

    def __enter__(self):
        return self

    def __exit__(self, exc_type, exc_value, exc_traceback):
        assert not self._request.release_count, "a buffer must be unmapped before it is released"

    @property
    def array(self):
        return self._request.buffer
