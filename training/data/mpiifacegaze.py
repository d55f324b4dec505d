"""MPIIFaceGaze (Zhang, Sugano, Fritz and Bulling 2017) as sessions: one for each person's day.

Only pictures, targets and calibration files are read. Foveal finds the eyes itself, as it does in use.
"""

import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from ...calibration.geometry import Setup
from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.tables import TargetRow
from ...device.sources import read_image
from .provenance import MPIIFACEGAZE
from .sessions import Session

_COLUMN_COUNT = 28


def people_in(folder: Path) -> list[Path]:
    """The people's folders, given the data set's or one of theirs. Empty if it is neither."""
    return [
        person for person in (folder, *sorted(folder.glob("p[0-9][0-9]"))) if _annotations(person).is_file()
    ]


def read_person(person: Path) -> list[Session]:
    """Pictures whose target lies off the screen are left out."""
    calibration = person / "Calibration"
    sizes = [
        _read_numbers(calibration / "screenSize.mat", 1, name).item()
        for name in ("width_pixel", "height_pixel", "width_mm", "height_mm")
    ]
    if min(sizes) <= 0:
        raise FovealError(f"{calibration / 'screenSize.mat'} gives a size that is not positive")
    days: dict[Path, list[TargetRow]] = defaultdict(list)
    for image, x_px, y_px in _read_annotations(person):
        if 0 <= x_px <= sizes[0] and 0 <= y_px <= sizes[1]:
            days[image.parent].append(TargetRow(image, x_px / sizes[0], y_px / sizes[1]))
    if not days:
        raise FovealError(f"{_annotations(person)} lists no picture whose target is on the screen")
    setup = _setup(calibration, (sizes[2], sizes[3]), next(iter(days.values()))[0].image)
    return [Session(day, person.resolve(), setup, days[day], MPIIFACEGAZE) for day in sorted(days)]


def _annotations(person: Path) -> Path:
    return person / f"{person.resolve().name}.txt"


def _read_annotations(person: Path) -> list[tuple[Path, float, float]]:
    path, rows = _annotations(person), []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if not (cells := line.split()):
            continue
        if len(cells) != _COLUMN_COUNT:
            raise FovealError(f"{path}, line {number}: it has {len(cells)} columns, not {_COLUMN_COUNT}")
        image = person / cells[0]
        if not image.is_file():
            raise FovealError(f"{path}, line {number}: there is no picture {image}")
        try:
            rows.append((image, float(cells[1]), float(cells[2])))
        except ValueError as error:
            raise FovealError(f"{path}, line {number}: the target is not two numbers") from error
    return rows


def _setup(calibration: Path, screen_mm: tuple[float, float], picture: Path) -> Setup:
    """A Setup has no place for the camera's roll, its principal point or its distortion."""
    focal_px = _read_numbers(calibration / "Camera.mat", 9, "cameraMatrix")[[0, 4]].mean()
    pose = calibration / "monitorPose.mat"
    # The data set's readme has one spelling and its files the other.
    right, down, away = cv2.Rodrigues(_read_numbers(pose, 3, "rvects", "rvecs"))[0].T
    screen_axes = np.array([right, down, -away])
    rightwards, downwards, outwards = screen_axes[:, 2]
    half_diagonal_px = math.hypot(*read_image(picture).shape[:2]) / 2
    try:
        return Setup(
            screen_mm,
            camera_mm=tuple((screen_axes @ -_read_numbers(pose, 3, "tvecs")).tolist()),
            camera_tilt_deg=math.degrees(math.asin(downwards)),
            camera_pan_deg=math.degrees(math.atan2(rightwards, outwards)),
            fov_deg=2 * math.degrees(math.atan2(half_diagonal_px, focal_px)),
        )
    except FovealError as error:
        raise FovealError(f"{calibration}: {error}") from error


def _read_numbers(path: Path, count: int, *spellings: str) -> Array:
    from scipy.io import loadmat  # Only an extra has SciPy, and `people_in` must work without it.

    try:
        content = loadmat(path)
        name = next(name for name in spellings if name in content)
        return np.asarray_chkfinite(content[name], float).reshape(count)
    except Exception as error:  # loadmat raises many kinds
        problem = f"has no readable `{spellings[0]}`" if path.exists() else "is missing"
        raise FovealError(f"{path} {problem}") from error
