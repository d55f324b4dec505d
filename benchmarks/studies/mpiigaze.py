"""Reads MPIIGaze (Zhang, Sugano, Fritz and Bulling 2015), as its archive unpacks.

The normalised files hold no screen position, so that comes from the original pictures' annotations.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

from ...calibration.geometry import angles_of
from ...common.arrays import Array
from ...common.errors import FovealError
from .subjects import PATCH_SIZE_PX, Subject

# The second paper's 1,500 of each eye.
PICTURES_PER_PERSON = 1500
# Columns of annotation.txt.
_TARGET_PX, _TARGET_MM, _EYES_MM = slice(24, 26), slice(26, 29), slice(35, 41)


def read_mpiigaze(folder: Path) -> list[Subject]:
    people = sorted({day.parent for day in folder.glob("Data/Normalized/p*/day*.mat")})
    if not people:
        raise FovealError(f"{folder} is not MPIIGaze: it holds no Data/Normalized/pNN/dayNN.mat")
    return [_read_person(person, folder / "Data" / "Original" / person.name) for person in people]


def _read_person(normalised: Path, original: Path) -> Subject:
    with _reading(original / "Calibration" / "screenSize.mat") as path:
        size = loadmat(path, simplify_cells=True)
        screen_px = (float(size["width_pixel"]), float(size["height_pixel"]))
        screen_mm = (float(size["width_mm"]), float(size["height_mm"]))
    days = [_read_day(day, original / day.stem) for day in sorted(normalised.glob("day*.mat"))]
    eyes, poses, targets_px, distances_mm = map(np.concatenate, zip(*days, strict=True))
    ids = np.arange(len(eyes))
    everything = Subject(normalised.name, screen_mm, eyes, poses, targets_px / screen_px, ids, distances_mm)
    return everything.only(np.sort(np.random.default_rng(0).permutation(ids)[:PICTURES_PER_PERSON]))


def _read_day(normalised: Path, original: Path) -> tuple[Array, Array, Array, Array]:
    with _reading(normalised) as path:
        day = loadmat(path, simplify_cells=True)
        sides = day["data"]["right"], day["data"]["left"]
        # 0001.jpg is the first line. Reshaping gives a day of one picture its first axis back.
        lines = [int(Path(name).stem) - 1 for name in np.atleast_1d(day["filenames"])]
        eyes = np.stack([side["image"].reshape(len(lines), *PATCH_SIZE_PX[::-1]) for side in sides], 1)
        turns = [Rotation.from_rotvec(side["pose"].reshape(len(lines), 3)) for side in sides]
    # The data set's heads have z pointing away from the camera.
    poses = np.radians(angles_of(np.stack([turn.apply((0, 0, -1)) for turn in turns], 1)))
    poses[:, 0, 0] *= -1

    with _reading(original / "annotation.txt") as path:
        rows = np.loadtxt(path, ndmin=2)[lines]
        between_eyes_mm = rows[:, _EYES_MM].reshape(len(lines), 2, 3).mean(1)
    distances_mm = np.linalg.norm(rows[:, _TARGET_MM] - between_eyes_mm, axis=1)
    return eyes.astype(np.uint8), poses.astype(np.float32), rows[:, _TARGET_PX], distances_mm


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    if not path.is_file():
        raise FovealError(f"{path} is missing: unpack the whole of MPIIGaze")
    try:
        yield path
    except Exception as error:  # loadmat has no one error type
        raise FovealError(f"{path} is damaged, or not laid out as MPIIGaze's is") from error
