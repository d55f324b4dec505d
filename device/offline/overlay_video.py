"""A video of the frames with what the tracker saw drawn on them."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.error import FFmpegError

from ...calibration.geometry import Setup
from ...calibration.sample import Sample
from ...common.arrays import Array
from ...common.errors import FovealError
from .overlay import draw_sample

_STILL_MS = 250
_MILLISECOND = Fraction(1, 1000)
_MAX_SIDE_PX = 4096
# From 1, the finest, to 31.
_QUANTISER = "3"


class OverlayVideo:
    """Use it in a `with` block, and `finish` it there. Otherwise it would not play, and is removed.

    The first picture sets its size. Its times are the source's, from zero.
    """

    def __init__(self, path: Path, setup: Setup) -> None:
        if path.suffix.lower() != ".mp4":
            raise FovealError(f"the overlay's name must end in .mp4, which {path} does not")
        if path.exists():
            raise FovealError(f"{path} exists; choose another name for the overlay")
        path.touch()  # A folder that cannot be written to fails now, not after some frames.
        self._path, self._setup = path, setup
        self._container = av.open(str(path.absolute()), "w")
        # FFmpeg's own encoder, which any build has.
        self._stream = self._container.add_stream("mpeg4", options={"qmin": _QUANTISER, "qmax": _QUANTISER})
        self._first_s: float | None = None
        self._last_ms: int | None = None
        self._failure: FovealError | None = None
        self._finished = False

    def add(self, frame: Array | None, sample: Sample) -> None:
        frame = np.zeros((480, 640), np.uint8) if frame is None else frame
        codec = self._stream.codec_context
        if self._last_ms is None:
            scale = min(_MAX_SIDE_PX / max(frame.shape), 1)
            codec.height, codec.width = (max(int(side * scale) // 2 * 2, 2) for side in frame.shape[:2])
            codec.time_base, self._first_s, self._last_ms = _MILLISECOND, sample.time_s, 0
        elif sample.time_s is None or self._first_s is None:
            self._last_ms += _STILL_MS
        else:
            self._last_ms = max(round(1000 * (sample.time_s - self._first_s)), self._last_ms + 1)
        picture = _fitted(draw_sample(frame, sample, self._setup), codec.width, codec.height)
        video_frame = av.VideoFrame.from_ndarray(picture, "bgr24")
        video_frame.pts = self._last_ms
        self._encode(video_frame)

    def finish(self) -> None:
        if self._failure:
            raise self._failure
        if self._last_ms is not None:
            self._encode(None)
            self._finished = True

    def _encode(self, frame: av.VideoFrame | None) -> None:
        """None ends the video."""
        try:
            self._container.mux(self._stream.encode(frame))
            if frame is None:
                self._container.close()
        except FFmpegError as error:
            self._failure = FovealError(f"Cannot write {self._path}, so it is removed: {error.strerror}.")
            raise self._failure from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._finished:
            with suppress(FFmpegError):
                self._container.close()
            self._path.unlink(missing_ok=True)


def _fitted(picture: Array, width: int, height: int) -> Array:
    """With its own shape, and black beside or below it."""
    if picture.shape[:2] == (height, width):
        return picture
    scale = min(width / picture.shape[1], height / picture.shape[0])
    return cv2.warpAffine(picture, scale * np.eye(2, 3), (width, height))
