"""Where frames come from: a camera, a video, an image, a folder of images or a CSV that lists them."""

import itertools
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.limits import MAX_PICTURE_PIXELS
from ...common.quiet import native_stderr_silenced
from ...common.tables import Row, read_table
from ..pixels import Pixels, as_image
from .cameras import Camera, find_camera, names_camera
from .pi_camera import PiCamera
from .picture import AS_IT_IS, Orientation
from .webcam import CameraMode, Webcam, ask_permission

MAX_IMAGE_FILE_BYTES = 256 * 2**20
# For a command that, unlike the daemon, would not try the camera again.
PERMISSION_PATIENCE_S = 30.0

# HEIC cannot be decoded. It is listed so that a phone's pictures are reported instead of skipped.
_IMAGE_SUFFIX = re.compile(r"\.(avif|bmp|hei[cf]|jfif|jp2|jpe?g|p[bgnp]m|png|tiff?|webp)", re.IGNORECASE)
_HEIC_SUFFIX = re.compile(r"\.hei[cf]", re.IGNORECASE)
_VIDEO_SUFFIX = re.compile(
    r"\.(3gp|avi|flv|gif|h26[45]|m2?ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|ogv|ts|webm|wmv|y4m)", re.IGNORECASE
)
_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt)", re.IGNORECASE)
# Floats run to 1, or a little past it after filtering. Larger ones are a camera's counts.
_MAX_UNIT_FLOAT = 2.0
_MAX_RATE_HZ = 1000
_SOURCE_KINDS = (
    "a camera's number or camera:NAME, a video, an image, a folder of images or a CSV with an image column"
)


@dataclass(frozen=True, eq=False)
class Frame:
    """
    Attributes:
        pixels: A uint8 array, BGR or grey, or a `Picture`, of which a tracker decodes only what it looks at.
            None for a file of a folder or list that could not be decoded.
        time_s: None for a still, which has nothing to do with the frames around it.
        name: The image as its folder or list names it, or else the frame's number from 0.
        problem: Why there are no pixels.
    """

    pixels: Pixels | None
    time_s: float | None
    name: str
    problem: str | None = None

    @property
    def image(self) -> Array | None:
        """All of it, as a uint8 array in BGR or grey."""
        return None if self.pixels is None else as_image(self.pixels)

    def turned(self, orientation: Orientation) -> Self:
        return self if self.pixels is None else replace(self, pixels=orientation.apply(self.pixels))


@dataclass(frozen=True)
class Source:
    """Frames in order, to be iterated once, inside a `with` block.

    Attributes:
        frame_count: None for a camera. A video's is what its container states, which may be an estimate.
        live: It is a camera, whose frames are timed on the clock of `time.perf_counter`.
        name, rate_hz: What a camera calls itself, and the rate that it agreed to.
        fov_deg: Its field of view along the picture's diagonal, if it can tell.
        format: What a camera sends, such as "MJPG".
        warnings: What the user should know of it. Reading a video may add more.
    """

    frames: Iterator[Frame]
    frame_count: int | None
    close: Callable[[], None] = lambda: None
    live: bool = False
    name: str | None = None
    rate_hz: float | None = None
    fov_deg: float | None = None
    format: str | None = None
    warnings: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Frame]:
        return self.frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def prepare_source(
    text: str | Path, patience_s: float = 0, say: Callable[[str], None] = lambda _: None
) -> None:
    """Call it on the main thread before another opens the source.

    A wrong path is refused now, whereas a camera may yet be plugged in. On macOS the user is asked to allow
    the camera, and has `patience_s` to answer.
    """
    if not names_camera(text):
        open_source(text).close()
    elif sys.platform == "darwin":
        with suppress(FovealError):
            ask_permission(find_camera(str(text)).number, patience_s, say)


def open_source(
    text: str | Path,
    camera_mode: CameraMode | None = None,
    *,
    rotate: int = 0,
    flip: bool | None = False,
    rate_hz: float | None = None,
    same_as: str | None = None,
) -> Source:
    """Open what the user named.

    Args:
        camera_mode: With None, a camera gets the best one for its kind.
        rotate: Turn each frame clockwise by 90, 180 or 270 degrees.
        flip: Then swap its left and right, which undoes a camera's mirroring.
        rate_hz: Time a video's or a folder's frames at this rate, whatever it says itself.
        same_as: The `name` of the camera that this last opened, to find it again under another number.
    """
    orientation = Orientation.of(rotate, flip)
    if rate_hz is not None and not 0 < rate_hz <= _MAX_RATE_HZ:
        raise FovealError(
            f"The rate must be above 0 and at most {_MAX_RATE_HZ} frames a second, not {rate_hz}."
        )
    if not names_camera(text):
        source = _open_path(text, rate_hz)
    elif rate_hz:
        raise FovealError("A camera times its own frames, so leave out --rate-hz.")
    else:
        source = _open_camera(find_camera(str(text), same_as), camera_mode)
    if orientation == AS_IT_IS:
        return source
    return replace(source, frames=(frame.turned(orientation) for frame in source))


def _open_path(text: str | Path, rate_hz: float | None) -> Source:
    path = Path(text)
    if "://" in str(text):
        raise FovealError(f"{text} is a URL, and Foveal opens no connections. Give {_SOURCE_KINDS}.")
    if text and path.is_dir():
        return _timed(_open_folder(path), rate_hz)
    if not path.is_file():
        raise FovealError(f"There is no file or folder {str(text)!r}. Give {_SOURCE_KINDS}.")
    if _IMAGE_SUFFIX.fullmatch(path.suffix):
        return _timed(_open_image(path), rate_hz)
    if _TABLE_SUFFIX.fullmatch(path.suffix):
        return _timed(_open_list(path), rate_hz)
    if _VIDEO_SUFFIX.fullmatch(path.suffix):
        return _open_video(path, rate_hz)
    raise FovealError(f"{path} is not a kind of file that Foveal reads. Give {_SOURCE_KINDS}.")


def _timed(stills: Source, rate_hz: float | None) -> Source:
    if rate_hz is None:
        return stills
    frames = (replace(frame, time_s=index / rate_hz) for index, frame in enumerate(stills))
    return replace(stills, frames=frames, rate_hz=rate_hz)


def read_image(path: Path | str) -> Array:
    """The picture as uint8, BGR or grey, turned upright by its EXIF orientation. Alpha is dropped."""
    path = Path(path)
    # A GIF may be either.
    if _VIDEO_SUFFIX.fullmatch(path.suffix) and path.suffix.lower() != ".gif":
        raise FovealError(f"{path} is a video, where one picture is needed. Save its frames as images.")
    try:
        if path.stat().st_size > MAX_IMAGE_FILE_BYTES:
            raise FovealError(f"{path} is larger than the {MAX_IMAGE_FILE_BYTES >> 20} MB an image may be.")
        # Not cv2.imread: on Windows it cannot open a path with accents.
        content = np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise FovealError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        with native_stderr_silenced():
            image = cv2.imdecode(content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        # The command line gives OpenCV the limit, so that it refuses from the header alone.
        if "CV_IO_MAX_IMAGE" in str(error):
            raise _too_many_pixels(path) from error
        image = None
    if image is None and _HEIC_SUFFIX.fullmatch(path.suffix):
        raise FovealError(f"{path} is in HEIC format, which cannot be read. Convert it to JPEG.")
    if image is None:
        raise FovealError(f"{path} is damaged, or not in a format that can be read, such as JPEG or PNG.")
    if image.shape[0] * image.shape[1] > MAX_PICTURE_PIXELS:
        raise _too_many_pixels(path)
    return _to_8_bits(image)


def _too_many_pixels(path: Path) -> FovealError:
    return FovealError(f"{path} is larger than {MAX_PICTURE_PIXELS // 10**6} megapixels. Scale it down.")


def _to_8_bits(image: Array) -> Array:
    if image.dtype == np.uint8:
        return image
    # Subtracting a dark frame leaves values under zero, which would wrap round to white.
    image = np.nan_to_num(image, copy=False, posinf=0).clip(0, None, out=image)
    if image.dtype.kind == "f" and image.max() < _MAX_UNIT_FLOAT:
        return cv2.convertScaleAbs(image, alpha=255)
    # Cameras put 10 or 12 bits into 16-bit files, and a fixed scale would make those black.
    bits_used = max(8, int(image.max()).bit_length())
    return np.floor_divide(image, 2 ** (bits_used - 8), out=image).astype(np.uint8)


def read_frame(path: Path, time_s: float | None = None, name: str | None = None) -> Frame:
    """One of many pictures, so one that cannot be read is a frame with a problem and not an error."""
    try:
        return Frame(read_image(path), time_s, name or path.name)
    except FovealError as error:
        return Frame(None, time_s, name or path.name, str(error))


def _open_image(path: Path) -> Source:
    image = read_image(path)
    # Laboratory cameras save a whole recording as one TIFF.
    if path.suffix.lower().startswith(".tif"):
        with native_stderr_silenced():
            page_count = cv2.imcount(str(path))
        if page_count > 1:
            raise FovealError(f"{path} is a stack of {page_count} pictures. Save them as a folder of images.")
    return Source(iter([Frame(image, None, path.name)]), 1)


def _open_folder(folder: Path) -> Source:
    paths = [
        path
        for path in folder.iterdir()
        if _IMAGE_SUFFIX.fullmatch(path.suffix) and not path.name.startswith(".") and path.is_file()
    ]
    if not paths:
        raise FovealError(f"{folder} holds no images. Folders inside it are not searched.")
    paths.sort(key=_natural_order)
    return Source(map(read_frame, paths), len(paths))


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """Puts frame2 before frame10."""
    pieces = re.split(r"(\d+)", path.stem.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name


def _open_list(path: Path) -> Source:
    rows = read_table(path, ("image",))
    paths = [row.existing_file("image") for row in rows]
    listed = zip(rows, paths, _listed_times_s(rows), strict=True)
    frames = (read_frame(path, time_s, row.text("image")) for row, path, time_s in listed)
    return Source(frames, len(rows))


def _listed_times_s(rows: list[Row]) -> Sequence[float | None]:
    if not any(row.cells.get("time_s") for row in rows):
        return [None] * len(rows)
    times_s = [row.number("time_s") for row in rows]
    for row, (before_s, time_s) in zip(rows[1:], itertools.pairwise(times_s), strict=True):
        if time_s <= before_s:
            raise row.error(f"time_s is {row.text('time_s')!r} after {before_s}, but times must increase.")
    return times_s


def _open_video(path: Path, rate_hz: float | None) -> Source:
    # PyAV takes 20 MB that a camera does not need. Beside OpenCV's FFmpeg, macOS complains of classes twice.
    with native_stderr_silenced():
        from .video import VideoFile

    video = VideoFile(path, rate_hz)
    frames = (Frame(pixels, time_s, str(index)) for index, (pixels, time_s) in enumerate(video))
    return Source(frames, video.frame_count, video.close, rate_hz=video.rate_hz, warnings=video.warnings)


def _open_camera(found: Camera, wanted: CameraMode | None) -> Source:
    camera = (PiCamera if found.module else Webcam)(found.number, wanted)
    infrared = (
        f"Camera {found} seems to be an infrared one, for face login. `foveal doctor` lists the others."
    )
    return Source(
        (Frame(pixels, time_s, str(number)) for number, (pixels, time_s) in enumerate(camera)),
        None,
        camera.close,
        live=True,
        name=found.name,
        rate_hz=camera.rate_hz,
        fov_deg=camera.fov_deg,
        format=camera.format,
        warnings=[infrared] * found.infrared + camera.warnings,
    )
