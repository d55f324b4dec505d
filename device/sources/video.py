"""Decoding a video file, with its own timestamps, and noticing when it ends too soon."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.quiet import native_stderr_silenced

_FALLBACK_RATE_HZ = 30.0
# A container's stated length is an estimate, and its sound may outlast its pictures.
_LENGTH_TOLERANCE_S = 0.5
_READS_PAST_A_FAILURE = 100
_MAX_PIXEL_ASPECT = 3.0
_FFMPEG_QUIET = "-8"


class VideoFile:
    """Iterates once over upright BGR pictures of square pixels, and their times, which always increase."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._capture = _open_capture(path)
        if not self._capture.isOpened():
            raise FovealError(f"{path} is damaged, cut short or not a video that can be decoded.")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate_hz = self._capture.get(cv2.CAP_PROP_FPS)
        stated_count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.rate_hz = rate_hz if rate_hz > 0 else _FALLBACK_RATE_HZ
        self.frame_count = int(stated_count) if stated_count > 0 else None
        self.pixel_count = int(
            self._capture.get(cv2.CAP_PROP_FRAME_WIDTH) * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        )
        self._stretch = _stretch_to_square_pixels(self._capture)

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        read_count, time_s = 0, 0.0
        # Each frame waits for the next: the one before a break may be half decoded, and still show a face.
        held: list[tuple[Array, float]] = []
        while True:
            succeeded, picture = self._capture.read()
            if not succeeded:
                break
            stated_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Raw streams have no timestamps, and some recorders repeat one.
            time_s = stated_s if stated_s > time_s or read_count == 0 else time_s + 1 / self.rate_hz
            read_count += 1
            yield from held
            held = [(self._with_square_pixels(picture), time_s)]
        readable = f"its first {max(read_count - 1, 0)} frames could be read"
        if read_count == 0 or self._goes_on_after_failure():
            raise FovealError(f"{self._path} is cut short or damaged: only {readable}.")
        if self._is_cut_short(read_count, time_s):
            raise FovealError(
                f"{self._path} is cut short, or its sound outlasts its pictures: {readable}, "
                f"up to {time_s:.1f} s of the {(self.frame_count or 0) / self.rate_hz:.1f} s that it states."
            )
        yield from held

    def close(self) -> None:
        self._capture.release()

    def _with_square_pixels(self, picture: Array) -> Array:
        across, down = self._stretch
        return picture if across == down else cv2.resize(picture, None, fx=across, fy=down)

    def _goes_on_after_failure(self) -> bool:
        """OpenCV reports a damaged frame just as it reports the end."""
        return any(self._capture.grab() for _ in range(_READS_PAST_A_FAILURE))

    def _is_cut_short(self, read_count: int, last_time_s: float) -> bool:
        if self.frame_count is None or read_count >= self.frame_count:
            return False
        # At a variable rate the count may be a guess, but the length from which it came is right.
        if last_time_s + _LENGTH_TOLERANCE_S >= (self.frame_count - 1) / self.rate_hz:
            return False
        # A trimmed video counts frames that it holds but does not show.
        return _count_packets(self._path) < self.frame_count


def _open_capture(path: Path) -> cv2.VideoCapture:
    # FFmpeg's decoding threads log at any time, so they need its own switch.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _FFMPEG_QUIET)
    # An absolute path cannot pass for a URL, and from a local file FFmpeg follows links to files only.
    # Naming the backend keeps the path from those that would read it as a pipeline or a pattern.
    with native_stderr_silenced():
        return cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)


def _stretch_to_square_pixels(capture: cv2.VideoCapture) -> tuple[float, float]:
    """Across and down the upright picture. Camcorders store oblong pixels, which would narrow the face."""
    width, height = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    # Most files state nothing, which reads as zero.
    if not (height > 0 and 1 / _MAX_PIXEL_ASPECT <= width / height <= _MAX_PIXEL_ASPECT):
        return 1.0, 1.0
    on_its_side = capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
    return (1.0, width / height) if on_its_side else (width / height, 1.0)


def _count_packets(path: Path) -> int:
    capture = _open_capture(path)
    try:
        capture.set(cv2.CAP_PROP_FORMAT, -1)  # Read without decoding.
        return sum(1 for _ in iter(capture.grab, False))
    finally:
        capture.release()
