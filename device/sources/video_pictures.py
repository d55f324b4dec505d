"""From a video's packets to pictures as a player would show them, with no colour conversion on the way."""

import re
import struct
from contextlib import suppress
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from ..pixels import Picture, Pixels
from .jpeg import JpegPicture
from .picture import AS_IT_IS, VIDEO_LEVELS, LumaPicture, Orientation

_MAX_PIXEL_ASPECT = 3.0
# FFmpeg's names for formats whose first plane is the luminance alone, with its bits if more than 8.
_PLANAR_YUV = re.compile(r"(?:yuv[aj]?4\d\dp|nv12|nv21)(?:(9|1\d)le)?")


class VideoPictures:
    def __init__(self, stream: av.VideoStream) -> None:
        self._codec = stream.codec_context
        aspect = float(stream.sample_aspect_ratio or 1)
        self._pixel_aspect = aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1.0
        self._orientation, self._rotation_deg = AS_IT_IS, None
        self._jpeg_shape: tuple[int, int] | None = None

    def decode(self, packet: av.Packet) -> list[tuple[Pixels, int | None]]:
        """The pictures that this packet completes, with their stamps."""
        if jpeg := self._plain_jpeg(packet):
            return [(self._as_shown(jpeg), packet.pts)]
        decoded = []
        for frame in self._codec.decode(packet):
            self._note_orientation(frame)
            if self._codec.name == "mjpeg" and frame.color_range == ColorRange.JPEG:
                self._jpeg_shape = frame.height, frame.width
            decoded.append((self._as_shown(_picture_of(frame)), frame.pts))
        return decoded

    def _plain_jpeg(self, packet: av.Packet) -> JpegPicture | None:
        """Only if it is whole and like the last that FFmpeg decoded, which also knows interlaced ones."""
        if self._jpeg_shape and not packet.is_discard:
            with suppress(ValueError):
                picture = JpegPicture(bytes(packet))
                return picture if picture.shape == self._jpeg_shape and picture.is_whole else None
        return None

    def _note_orientation(self, frame: av.VideoFrame) -> None:
        # Not at each frame: one whose side data have been read stays in memory until garbage is collected.
        if frame.rotation != self._rotation_deg:
            self._rotation_deg = frame.rotation
            if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
                self._orientation = _orientation_of(bytes(matrix))

    def _as_shown(self, pixels: Pixels) -> Pixels:
        # Camcorders store oblong pixels, which would narrow the face.
        return self._orientation.apply(pixels if self._pixel_aspect == 1 else self._squared(pixels))

    def _squared(self, pixels: Pixels) -> Pixels:
        stretch = partial(cv2.resize, dsize=None, fx=self._pixel_aspect, fy=1)
        if isinstance(pixels, Picture):
            return LumaPicture(stretch(np.asarray(pixels)), (0, 255), lambda: stretch(pixels.image))
        return stretch(pixels)


def _picture_of(frame: av.VideoFrame) -> Pixels:
    def to_image() -> np.ndarray:
        return frame.to_ndarray(format="bgr24")

    planar, is_yuyv = _PLANAR_YUV.fullmatch(frame.format.name), frame.format.name == "yuyv422"
    # An AVI's uncompressed rows may run upwards.
    if not (planar or is_yuyv) or frame.planes[0].line_size < 0:
        return to_image()
    bits, plane = int((planar and planar[1]) or 8), frame.planes[0]
    kind = np.dtype(np.uint8 if bits == 8 else "<u2")
    rows = np.frombuffer(plane, kind).reshape(frame.height, -1)  # pyright: ignore[reportCallIssue, reportArgumentType]
    luma = (rows[:, ::2] if is_yuyv else rows)[:, : frame.width]
    black, white = (level << bits - 8 for level in VIDEO_LEVELS)
    full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    return LumaPicture(luma, (0, 2**bits - 1) if full_range else (black, white), to_image)


def _orientation_of(display_matrix: bytes) -> Orientation:
    """The matrix shows the stored point (x, y) at (ax + cy, bx + dy). Any slant is rounded away."""
    a, b, _, c, d = struct.unpack_from("=5i", display_matrix)
    return Orientation(True, b < 0, c < 0) if abs(b) > abs(a) else Orientation(False, d < 0, a < 0)
