"""A short video, decoded beforehand, that can be played for as long as a measurement needs."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from ..common.arrays import Array
from ..common.errors import FovealError
from ..common.plane import Point
from ..device.offline.demo import read_clip
from ..device.sources import Frame, open_source
from .buffers import BUFFER_KINDS

SIZE_PX = (640, 480)
# Of that size, which is 550 MB once decoded. A larger size gets fewer.
MAX_FRAMES = 600
_ENCODER_OPTIONS = {
    "mjpeg": {},
    "h264": {"preset": "veryfast"},
    "libvpx": {"deadline": "realtime", "b": "4M"},
}


@dataclass(frozen=True)
class Clip:
    """
    Attributes:
        images: BGR, all of one size.
        interval_s: The mean time from one frame to the next.
    """

    name: str
    images: list[Array]
    interval_s: float

    @classmethod
    def open(cls, video: Path | None, size_px: tuple[int, int] = SIZE_PX) -> "Clip":
        """The start of a video, or with None the demo's frames in which the head moves."""
        if video is None:
            return cls._of("demo", (frame for frame, _ in read_clip()["test"]), size_px)
        with open_source(video) as source:
            return cls._of(video.name, source, size_px)

    @classmethod
    def _of(cls, name: str, frames: Iterable[Frame], size_px: tuple[int, int]) -> "Clip":
        images, times_s = [], []
        for frame in itertools.islice(frames, MAX_FRAMES * math.prod(SIZE_PX) // math.prod(size_px)):
            if frame.image is not None and frame.time_s is not None:
                colour = (
                    frame.image if frame.image.ndim == 3 else cv2.cvtColor(frame.image, cv2.COLOR_GRAY2BGR)
                )
                images.append(crop_and_scale(colour, size_px))
                times_s.append(frame.time_s)
        if len(images) < 2:
            raise FovealError(f"{name} is not a video of two frames or more.")
        return cls(name, images, (times_s[-1] - times_s[0]) / (len(images) - 1))

    def playlist(self, min_frames: int) -> list[tuple[int, float]]:
        """Each frame's index and time, in whole passes so that every part of the clip counts alike.

        Passes go forwards and backwards in turn. A jump to the start would make trackers lose the face.
        """
        last = len(self.images) - 1
        passes = max(1, math.ceil((min_frames - 1) / last))
        steps = range(passes * last + 1)
        return [(last - abs(step % (2 * last) - last), step * self.interval_s) for step in steps]

    def write(self, path: Path, codec: str, min_frames: int = 2) -> Path:
        """Its playlist as a video file. "mjpeg" holds a webcam's own JPEGs, as a recorder stores them."""
        import av  # Not above, where it would add to the memory that the daemon's benchmark reads.

        height, width = self.images[0].shape[:2]
        shape: dict[str, Any] = {"width": width, "height": height}
        with av.open(str(path), "w") as container:
            rate_hz = max(round(1 / self.interval_s), 1)
            stream = container.add_stream(codec, rate_hz, _ENCODER_OPTIONS[codec], **shape)
            assert isinstance(stream, av.VideoStream)
            indices = [index for index, _ in self.playlist(min_frames)]
            if codec == "mjpeg":
                stream.pix_fmt = "yuvj422p"
                jpegs = [BUFFER_KINDS["mjpg"].make(image).tobytes() for image in self.images]
                for count, index in enumerate(indices):
                    packet = av.Packet(jpegs[index])
                    packet.stream, packet.pts, packet.dts = stream, count, count
                    container.mux(packet)
            else:
                for index in indices:
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(self.images[index], "bgr24")))
                container.mux(stream.encode())
        return path


def crop_and_scale(image: Array, size_px: tuple[int, int]) -> Array:
    """A new picture of the middle of `image`. Stretching it instead would distort the face."""
    (height, width), (new_width, new_height) = image.shape[:2], size_px
    scale = max(new_width / width, new_height / height)
    columns, rows = max(1, round(new_width / scale)), max(1, round(new_height / scale))
    left, top = (width - columns) // 2, (height - rows) // 2
    middle = image[top : top + rows, left : left + columns]
    return cv2.resize(middle, size_px, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def demo_calibration() -> list[tuple[Array, Point]]:
    """A frame for each of the demo's targets. Trackers are timed calibrated, whoever it was that looked."""
    last_at = {target: frame.image for frame, target in read_clip()["calibration"]}
    return [(image, target) for target, image in last_at.items() if image is not None]
