"""A picture as each kind of camera delivers it, and what a program on OpenCV or picamera2 first does to that.

The peers' environments import it, so it needs only NumPy and OpenCV.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

Array = np.ndarray

WEBCAM_PX = (1280, 720)
# The whole view of a Camera Module 3, which is what Foveal asks it for.
PI_PX = (2304, 1296)
_JPEG_QUALITY = 85
_JPEG_UNIT_WIDTH_PX = 16


@dataclass(frozen=True)
class BufferKind:
    """
    Attributes:
        make: From a BGR picture to the buffer that Foveal asks such a camera for.
        make_usual: The same for other programs.
        to_bgr: How those programs get a picture from theirs.
    """

    make: Callable[[Array], Array]
    make_usual: Callable[[Array], Array]
    to_bgr: Callable[[Array], Array]


def _mjpg(image: Array, restarts: bool) -> Array:
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
    options += [cv2.IMWRITE_JPEG_RST_INTERVAL, restarts * image.shape[1] // _JPEG_UNIT_WIDTH_PX]
    return cv2.imencode(".jpg", image, options)[1].reshape(1, -1)


def _jpeg_to_bgr(buffer: Array) -> Array:
    return np.asarray(cv2.imdecode(buffer, cv2.IMREAD_COLOR))


def _pi_bgr(image: Array) -> Array:
    return cv2.resize(image, PI_PX)


def _pi_yuv(image: Array) -> Array:
    # Its luminance has the full range. Nothing reads the colour planes that follow it.
    return np.pad(_pi_bgr(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)), ((0, PI_PX[1] // 2), (0, 0)))


def _webcam(make: Callable[[Array], Array], to_bgr: Callable[[Array], Array]) -> BufferKind:
    return BufferKind(make, make, to_bgr)


BUFFER_KINDS = {
    "mjpg": _webcam(partial(_mjpg, restarts=False), _jpeg_to_bgr),
    "mjpg-restarts": _webcam(partial(_mjpg, restarts=True), _jpeg_to_bgr),
    "yuyv": _webcam(
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUYV),
        lambda buffer: cv2.cvtColor(buffer, cv2.COLOR_YUV2BGR_YUYV),
    ),
    # A Pi makes BGR in hardware, which picamera2's `capture_array` then copies.
    "pi": BufferKind(_pi_yuv, _pi_bgr, np.copy),
}
