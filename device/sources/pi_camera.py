"""A Raspberry Pi Camera Module through picamera2: its whole view in grey, timed by the sensor."""

import importlib
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ..host.libraries import LibraryError
from .webcam import DEFAULT_MODE, CameraMode, capture_time_s

# The focal length and the pixel's side of Camera Modules 2, 3 and 3 Wide, by sensor. Other sensors are sold
# with many lenses. libcamera's UnitCellSize is missing for every Module 3 but the plain one.
_OPTICS_MM = {"imx219": (3.04, 0.00112), "imx708": (4.74, 0.0014), "imx708_wide": (2.75, 0.0014)}
# Module 3's focus is held at arm's length: hunting for it would blur the eyes and change the picture's scale.
_FOCUS_DIOPTRES = 1 / 0.6
_FIRST_FRAME_TIMEOUT_S = 5.0
# Short enough to close the camera before the daemon gives this thread up.
_FRAME_TIMEOUT_S = 1.0


def load_picamera2() -> Any:
    # libcamera would log each opening at length.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        return importlib.import_module("picamera2")
    except (ImportError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:120]
        if "numpy" in str(error).lower() or "_ARRAY_API" in str(error):
            raise LibraryError(
                f"picamera2 needs the system's NumPy, and NumPy {np.__version__} hides that ({cause}).",
                "Run `pip uninstall numpy` in this environment, or use Foveal's installer.",
            ) from error
        raise LibraryError(
            f"picamera2 cannot be imported ({cause}).",
            "Run `sudo apt install python3-picamera2` and make Foveal's environment with "
            "`python3 -m venv --system-site-packages`, or use Foveal's installer.",
        ) from error


def camera_modules() -> list[str]:
    """The sensors on the Pi's camera connectors. picamera2 numbers them before any USB camera."""
    cameras = load_picamera2().Picamera2.global_camera_info()
    return [camera["Model"] for camera in cameras if "/usb" not in camera["Id"]]


class PiCamera:
    """Iterates over grey pictures and their times on the clock of `time.perf_counter`."""

    format = "YUV420"

    def __init__(self, index: int, wanted: CameraMode | None) -> None:
        self._index, self._library = index, load_picamera2()
        self.warnings: list[str] = []
        self._camera = _acquire(self._library.Picamera2, index)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self.rate_hz = self._start(wanted)
            except (RuntimeError, OSError) as error:
                raise FovealError(
                    f"Cannot start camera {index}: {error}. Try a smaller camera mode."
                ) from error
            with self._request(_FIRST_FRAME_TIMEOUT_S) as request:
                self.fov_deg = _fov_deg(
                    self._camera.camera_properties["Model"], request.get_metadata()["ScalerCrop"]
                )
            on_failure.pop_all()

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        while True:
            yield self._capture()

    def close(self) -> None:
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
        with (
            self._request(_FRAME_TIMEOUT_S + 1 / self.rate_hz) as request,
            self._library.MappedArray(request, "main", write=False) as mapped,
        ):
            time_s = capture_time_s(request.get_metadata()["SensorTimestamp"] / 1e9)
            return luminance_of(mapped.array, request.config["main"]["size"]), time_s


def luminance_of(planes: Array, size_px: tuple[int, int]) -> Array:
    """A copy, since the buffer goes back to the camera. Its rows are padded, and the colour planes follow."""
    return planes[: size_px[1], : size_px[0]].copy()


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


def _fov_deg(model: str, crop_px: tuple[int, int, int, int]) -> float | None:
    """Along the diagonal of the part of the sensor that the picture shows."""
    optics_mm = _OPTICS_MM.get(model.removesuffix("_noir"))
    if optics_mm is None:
        return None
    focal_mm, pixel_mm = optics_mm
    diagonal_mm = math.hypot(*crop_px[2:]) * pixel_mm
    return round(2 * math.degrees(math.atan(diagonal_mm / 2 / focal_mm)), 1)
