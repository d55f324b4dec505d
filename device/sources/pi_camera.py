"""A Raspberry Pi Camera Module through picamera2: its whole view in grey, timed by the sensor."""

import importlib
import math
import os
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ..host.board import pi_model
from .webcam import DEFAULT_MODE, CameraMode, capture_time_s, is_usb_camera

# Of Camera Modules 2, 3 and 3 Wide, by sensor. Other sensors are sold with many lenses.
_FOCAL_LENGTHS_MM = {"imx219": 3.04, "imx708": 4.74, "imx708_wide": 2.75}
# Module 3's focus is held at arm's length: hunting for it would blur the eyes and change the picture's scale.
_FOCUS_DIOPTRES = 1 / 0.6
# One frame is being tracked, one waits and one arrives. The other buffers keep the camera running.
_MAX_LENT_BUFFERS = 3
_BUFFER_COUNT = _MAX_LENT_BUFFERS + 4
_FIRST_FRAME_TIMEOUT_S = 5.0
# Short enough to close the camera before the daemon gives this thread up.
_FRAME_TIMEOUT_S = 1.0


class Picamera2Error(FovealError):
    """The library is not installed as it must be."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix


def load_picamera2() -> Any:
    # libcamera would log each opening at length.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        return importlib.import_module("picamera2")
    except (ImportError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:120]
        if "numpy" in str(error).lower() or "_ARRAY_API" in str(error):
            raise Picamera2Error(
                f"picamera2 needs the system's NumPy, and NumPy {np.__version__} hides that ({cause}).",
                "Run `pip uninstall numpy` in this environment, or use Foveal's installer.",
            ) from error
        raise Picamera2Error(
            f"picamera2 cannot be imported ({cause}).",
            "Run `sudo apt install python3-picamera2` and make Foveal's environment with "
            "`python3 -m venv --system-site-packages`, or use Foveal's installer.",
        ) from error


def camera_modules() -> list[str]:
    """The sensors on the Pi's camera connectors. picamera2 numbers them before any USB camera."""
    cameras = load_picamera2().Picamera2.global_camera_info()
    return [camera["Model"] for camera in cameras if "/usb" not in camera["Id"]]


def is_camera_module(index: int) -> bool:
    if pi_model() is None:
        return False
    try:
        return index < len(camera_modules())
    except Picamera2Error:
        if is_usb_camera(index):
            return False
        raise


class PiCamera:
    """Iterates over grey pictures and their times on the clock of `time.perf_counter`.

    A picture is a read-only view of the camera's own buffer, which goes back to the camera once nothing
    refers to the picture. While too many are kept, further pictures are copies.
    """

    def __init__(self, index: int, wanted: CameraMode | None) -> None:
        self._index, self._library = index, load_picamera2()
        self._lent: list[tuple[weakref.ref[Array], ExitStack]] = []
        self._camera = _acquire(self._library.Picamera2, index)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.name: str = self._camera.camera_properties["Model"]
            try:
                self.rate_hz = self._start(wanted)
            except (RuntimeError, OSError) as error:
                raise FovealError(
                    f"Cannot start camera {index}: {error}. Try a smaller camera mode."
                ) from error
            with self._request(_FIRST_FRAME_TIMEOUT_S) as request:
                self.fov_deg = _fov_deg(self._camera.camera_properties, request.get_metadata()["ScalerCrop"])
            on_failure.pop_all()

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        while True:
            yield self._capture()

    def close(self) -> None:
        # In this order the camera cannot write into a picture that is still in use.
        with ExitStack() as afterwards:
            while self._lent:
                afterwards.enter_context(self._lent.pop()[1])
            self._camera.close()

    def _start(self, wanted: CameraMode | None) -> float:
        """Returns the frame rate."""
        rate_hz = (wanted or DEFAULT_MODE).rate_hz
        mode = max(self._camera.sensor_modes, key=lambda mode: _merit(mode, rate_hz))
        rate_hz, size_px = min(rate_hz, mode["fps"]), mode["size"]
        if wanted and wanted.width_px <= size_px[0] and wanted.height_px <= size_px[1]:
            size_px = wanted.width_px, wanted.height_px
        # Left free, the rate falls to 12 a second in dim light.
        controls: dict[str, Any] = {"FrameDurationLimits": (round(1e6 / rate_hz),) * 2}
        if "LensPosition" in self._camera.camera_controls:
            controls["LensPosition"] = _FOCUS_DIOPTRES
        # A preview's luminance has the full range, where a video's runs from 16 to 235.
        configuration = self._camera.create_preview_configuration(
            main={"format": "YUV420", "size": size_px},
            raw=None,
            # Otherwise the sensor's mode follows the picture's size, and the small modes are cropped.
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            buffer_count=_BUFFER_COUNT,
            controls=controls,
        )
        self._camera.configure(configuration)
        self._camera.start()
        return rate_hz

    @contextmanager
    def _request(self, timeout_s: float) -> Iterator[Any]:
        try:
            request = self._camera.capture_request(wait=timeout_s)
        except TimeoutError:
            # The capture is still queued, and would block whatever is asked next.
            self._camera.cancel_all_and_flush()
            raise FovealError(
                f"Camera {self._index} sends no pictures. If this lasts, power off and reseat its cable."
            ) from None
        try:
            yield request
        finally:
            request.release()

    def _capture(self) -> tuple[Array, float]:
        # Not in a finaliser, which could run on a thread that holds picamera2's lock.
        for loan in [loan for loan in self._lent if loan[0]() is None]:
            self._lent.remove(loan)
            loan[1].close()
        with ExitStack() as held:
            request = held.enter_context(self._request(_FRAME_TIMEOUT_S + 1 / self.rate_hz))
            time_s = capture_time_s(request.get_metadata()["SensorTimestamp"] / 1e9)
            mapped = held.enter_context(self._library.MappedArray(request, "main", write=False))
            # NumPy makes this array the base of every view of it, so it lives as long as any of them.
            planes = np.asarray(memoryview(mapped.array).toreadonly())
            width_px, height_px = request.config["main"]["size"]
            luminance = planes[:height_px, :width_px]
            if len(self._lent) >= _MAX_LENT_BUFFERS:
                return luminance.copy(), time_s
            self._lent.append((weakref.ref(planes), held.pop_all()))
            return luminance, time_s


def _acquire(camera_class: Any, index: int) -> Any:
    # A failed constructor leaves a pipe open, and the daemon tries a busy camera twice a second.
    camera = camera_class.__new__(camera_class)
    try:
        camera.__init__(index)
    except (RuntimeError, OSError) as error:
        with suppress(AttributeError):
            os.close(camera.notifyme_w)
        raise FovealError(
            f"Cannot open camera {index}. Another program may be using it, such as Foveal's own service: "
            "`sudo systemctl stop foveal` stops that."
        ) from error
    return camera


def _merit(mode: dict[str, Any], rate_hz: float) -> tuple[float, ...]:
    """The whole view comes first, then the frame rate, then as many pixels as that rate allows."""
    view_area = math.prod(mode["crop_limits"][2:])
    return view_area, min(mode["fps"], rate_hz), math.prod(mode["size"]), mode["bit_depth"]


def _fov_deg(properties: dict[str, Any], crop_px: tuple[int, int, int, int]) -> float | None:
    """Along the diagonal of the part of the sensor that the picture shows."""
    focal_mm = _FOCAL_LENGTHS_MM.get(properties["Model"].removesuffix("_noir"))
    if focal_mm is None:
        return None
    diagonal_mm = math.hypot(*crop_px[2:]) * properties["UnitCellSize"][0] / 1e6
    return round(2 * math.degrees(math.atan(diagonal_mm / 2 / focal_mm)), 1)
