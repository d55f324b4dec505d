"""Training data as it is stored: shards of labelled JPEGs. Renders lie in them person by person."""

import os
import struct
import zipfile
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...calibration.geometry import Lens
from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.files import whole_file

SESSIONS_PER_PERSON = 2
FRAMES_PER_SESSION = 8
FRAMES_PER_PERSON = SESSIONS_PER_PERSON * FRAMES_PER_SESSION
SHARD_PATTERN = "people-*.npz"
PHOTOGRAPHS_PATTERN = "photographs-*.npz"
# The shards of real sessions, in a run's folder.
CROPS_FOLDER = "crops"
CROPS_PATTERN = "session-*.npz"

# Directions are in the frame of the camera that took the picture, whose lens the label gives.
# What is not known of a real picture is NaN.
LABEL = np.dtype(
    [
        ("lens", "f4", 3),
        ("eyes_px", "f4", (2, 2)),
        ("optical_axes", "f4", (2, 3)),
        ("gaze", "f4", 3),
        ("head", "f4", 3),
        ("lid_gaps_mm", "f4", 2),
        # From 0 to 1, for each side's yaw and pitch. Only a teacher's labels are in doubt.
        ("trust", "f4", (2, 2)),
    ]
)
_ARRAY_NAMES = ("jpegs", "ends", "labels")
# A member's local header ends with the lengths of the two fields that lie between it and the data.
_ZIP_HEADER = struct.Struct("<26xHH")


@dataclass(frozen=True)
class LabelledImage:
    jpeg: bytes
    label: Array

    @classmethod
    def of_crop(cls, pixels: Array, lens: Lens, eyes_px: Array) -> "LabelledImage":
        """A real picture, of which nothing else is known yet."""
        label = np.full((), np.nan, LABEL)
        label["lens"], label["eyes_px"], label["trust"] = astuple(lens), eyes_px, 1
        return cls(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes(), label)

    @property
    def lens(self) -> Lens:
        return Lens(*self.label["lens"].tolist())

    def grey(self) -> Array:
        picture = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert picture is not None  # the shard's own checksum covers it
        return picture


def write_shard(path: Path, shots: list[LabelledImage]) -> None:
    with whole_file(path) as file:
        np.savez(
            file,
            jpegs=np.frombuffer(b"".join(shot.jpeg for shot in shots), np.uint8),
            ends=np.cumsum([len(shot.jpeg) for shot in shots]),
            labels=np.array([shot.label for shot in shots]),
        )


def read_labels(path: Path) -> Array:
    return _read(path, "labels")[0]


def read_images(path: Path) -> list[LabelledImage]:
    return _images(_read(path, *_ARRAY_NAMES), slice(None))


class ShardSet:
    """Groups of FRAMES_PER_PERSON pictures, such as rendered people, which stay on disk until asked for."""

    def __init__(self, shards: Sequence[Path]) -> None:
        self._shards, self._firsts = shards, [0]
        # Each is read whole, so that damage shows now and not hours into a run.
        for path in tqdm(shards, "Checking shards", unit="shard", disable=None, delay=1, leave=False):
            self._firsts.append(self._firsts[-1] + len(_read(path, *_ARRAY_NAMES)[-1]) // FRAMES_PER_PERSON)

    def __len__(self) -> int:
        return self._firsts[-1]

    def group(self, index: int) -> list[LabelledImage]:
        shard = bisect_right(self._firsts, index) - 1
        first = (index - self._firsts[shard]) * FRAMES_PER_PERSON
        return _images(_mapped(self._shards[shard]), slice(first, first + FRAMES_PER_PERSON))


def read_people(folder: Path, at_most: int | None = None) -> list[list[LabelledImage]]:
    """The folder's first people, all in memory."""
    people: list[list[LabelledImage]] = []
    for path in sorted(folder.glob(SHARD_PATTERN)):
        shots = read_images(path)
        people += [
            shots[first : first + FRAMES_PER_PERSON] for first in range(0, len(shots), FRAMES_PER_PERSON)
        ]
        if at_most is not None and len(people) >= at_most:
            break
    if not people:
        raise FovealError(f"{folder} holds no renders; make them with `foveal render`")
    return people[:at_most]


def _images(arrays: list[Array], part: slice) -> list[LabelledImage]:
    jpegs, ends, stored = arrays
    starts, ends, stored = np.r_[0, ends[:-1]][part], ends[part], stored[part]
    # Older shards have no `trust`, which leaves it at 1.
    labels = np.ones(len(stored), LABEL)
    for name in set(LABEL.names or ()) & set(stored.dtype.names or ()):
        labels[name] = stored[name]
    return [LabelledImage(jpegs[starts[i] : ends[i]].tobytes(), labels[i]) for i in range(len(labels))]


def _mapped(path: Path) -> list[Array]:
    """A shard's arrays, of which only what is used is read. NumPy maps no file inside an archive."""
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        content = np.asarray(np.memmap(file, mode="r"))

        def array(name: str) -> Array:
            file.seek(archive.getinfo(f"{name}.npy").header_offset)
            file.seek(sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))), os.SEEK_CUR)
            np.lib.format.read_magic(file)
            (count,), _, dtype = np.lib.format.read_array_header_1_0(file)
            return np.frombuffer(content, dtype, count, file.tell())

        return [array(name) for name in _ARRAY_NAMES]


def _read(path: Path, *names: str) -> list[Array]:
    try:
        with path.open("rb") as file, np.load(file) as shard:
            return [shard[name] for name in names]
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
        maker = (
            "train" if path.match(CROPS_PATTERN) else "label" if path.match(PHOTOGRAPHS_PATTERN) else "render"
        )
        raise FovealError(f"{path} is damaged; delete it and run `foveal {maker}` again") from error
