"""Decoding a video file with its own times, orientation and shape, and noticing when it ends too soon."""

import itertools
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.error import FFmpegError, InvalidDataError
from av.format import Flags

from ...common.errors import FovealError
from ...common.limits import MAX_PICTURE_PIXELS
from ..pixels import Pixels
from .video_pictures import VideoPictures
from .video_times import ASSUMED_RATE_HZ, RATE_REMEDY, increasing

# A container's stated length is an estimate.
_LENGTH_TOLERANCE_S = 0.5
# With no rate stated, FFmpeg may take a clock's millisecond for the time between frames.
_MAX_RATE_HZ = 999
_OPTIONS = {"protocol_whitelist": "file"}
# Camcorders' tags are seldom UTF-8, which PyAV minded until version 19.
_LENIENCE: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class VideoFile:
    """Iterates once over upright pictures of square pixels, and their times, which always increase.

    Args:
        rate_hz: Time the frames at this rate, whatever the file says.

    Attributes:
        rate_hz: None if the file neither states one nor keeps to one.
        frame_count: What the file states, or an estimate.
    """

    def __init__(self, path: Path, rate_hz: float | None = None) -> None:
        self._path, self._container = path, _open_container(path)
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise FovealError(f"{path} holds no pictures that can be decoded.")
        if stream.codec_context.width * stream.codec_context.height > MAX_PICTURE_PIXELS:
            self.close()
            raise FovealError(
                f"{path} is larger than {MAX_PICTURE_PIXELS // 10**6} megapixels. Scale it down."
            )
        stream.codec_context.options = {"max_pixels": str(MAX_PICTURE_PIXELS)}
        # JPEGs are decoded apart, and FFmpeg's answer for the first is needed at once.
        stream.codec_context.thread_type = "NONE" if stream.codec_context.name == "mjpeg" else "AUTO"
        self._stream, self._flags = stream, Flags(self._container.format.flags)
        self._reached_s = 0.0
        self._damaged = False
        self.warnings: list[str] = []

        # A raw stream's rate is in its codec's header or nowhere, though FFmpeg then says 25.
        is_raw = Flags.no_timestamps in self._flags or self._container.format.name.endswith("_pipe")
        stated_hz = float((stream.codec_context.framerate if is_raw else stream.average_rate) or 0)
        self.rate_hz = rate_hz or (stated_hz if 0 < stated_hz <= _MAX_RATE_HZ else None)
        if is_raw and not self.rate_hz:
            self.rate_hz = ASSUMED_RATE_HZ
            self.warnings.append(
                f"{path} holds no times, so {ASSUMED_RATE_HZ:g} frames a second are assumed. {RATE_REMEDY}"
            )
        self._is_raw, self._steady_hz = is_raw, self.rate_hz if is_raw else rate_hz
        self.frame_count = stream.frames or round(self._stated_end_s() * (self.rate_hz or 0)) or None

    def __iter__(self) -> Iterator[tuple[Pixels, float]]:
        if self._steady_hz:
            timed = ((pixels, count / self._steady_hz) for count, (pixels, _) in enumerate(self._decode()))
        else:
            timed = increasing(self._decode(), self.rate_hz, str(self._path), self.warnings)
        # Each frame waits for the next: the one before a break may be half decoded, and still show a face.
        held, given_count = list(itertools.islice(timed, 1)), 0
        for following in timed:
            yield held.pop()
            held.append(following)
            given_count += 1
        readable = f"only its first {given_count} frames could be read"
        if self._damaged or not held:
            raise FovealError(f"{self._path} is cut short or damaged: {readable}.")
        if self._reached_s + _LENGTH_TOLERANCE_S < self._stated_end_s():
            raise FovealError(
                f"{self._path} is cut short: {readable}, "
                f"up to {self._reached_s:.1f} s of the {self._stated_end_s():.1f} s that it states."
            )
        yield from held

    def close(self) -> None:
        self._container.close()

    def _decode(self) -> Iterator[tuple[Pixels, float | None]]:
        """Each picture and its stamp, up to any damage."""
        stream, started = self._stream, False
        pictures = VideoPictures(stream)
        # A broadcast's clock starts anywhere. Other files count from their own start, as their sound does.
        origin_s = (self._container.start_time or 0) / av.time_base * (Flags.ts_discont in self._flags)
        # AVI stamps frames in the order of storage, which for these codecs is not that of showing.
        in_turn = self._container.format.name == "avi" and stream.codec_context.name in ("h264", "hevc")
        turns: deque[int | None] = deque()
        try:
            for packet in self._packets():
                if in_turn and packet.size:
                    turns.append(packet.dts)
                try:
                    decoded = pictures.decode(packet)
                except InvalidDataError:
                    # A stream that was joined midway starts with frames that lean on ones it lacks.
                    if started:
                        raise
                    continue
                for pixels, stamp in decoded:
                    started, stamp = True, turns.popleft() if turns else stamp
                    yield pixels, None if stamp is None else self._seconds(stamp) - origin_s
        except FFmpegError:
            self._damaged = True

    def _packets(self) -> Iterator[av.Packet]:
        """The pictures' packets. The sound's count only towards how much of the file is there."""
        for packet in self._container.demux():
            is_video = packet.stream.index == self._stream.index
            if packet.pts is not None and (is_video or not self._stream.duration):
                end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._reached_s = max(self._reached_s, end_s)
            if is_video and packet.is_corrupt and Flags.ts_discont not in self._flags:
                self._damaged = True
                return
            if is_video:
                yield packet

    def _stated_end_s(self) -> float:
        """Zero where FFmpeg only measures or guesses the length."""
        if self._is_raw or Flags.ts_discont in self._flags:
            return 0.0
        if self._stream.duration:
            return self._seconds(self._stream.duration)
        return (self._container.duration or 0) / av.time_base

    def _seconds(self, stamp: int) -> float:
        return float(stamp * (self._stream.time_base or 0))


def _open_container(path: Path) -> InputContainer:
    try:
        # An absolute path cannot pass for a URL, and a playlist may then link only to files.
        return av.open(str(path.absolute()), "r", container_options=_OPTIONS, **_LENIENCE)
    except PermissionError as error:
        raise FovealError(f"Cannot read {path}: {error.strerror}.") from error
    except FFmpegError as error:
        raise FovealError(f"{path} is damaged, cut short or not a video that can be decoded.") from error
