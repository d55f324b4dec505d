"""Saves a calibration's frames as `foveal calibrate --from` and `foveal bench accuracy` read them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2

from ...common.arrays import Array
from ...common.plane import Point
from ...common.tables import TARGET_COLUMNS, TRIAL_COLUMNS, write_table

Pictures = Sequence[tuple[bytes, Point]]


def compress(image: Array) -> bytes:
    """PNG would take longer than a frame lasts."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def save_frames(folder: Path, fitted: Pictures, validated: Pictures, screen_mm: tuple[float, float]) -> None:
    """Into a new folder that only its owner can open. If they do not all fit, none is kept."""
    folder.mkdir(mode=0o700, parents=True)
    try:
        _fill(folder, fitted, validated, screen_mm)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _fill(folder: Path, fitted: Pictures, validated: Pictures, screen_mm: tuple[float, float]) -> None:
    protocol = f"live-{len({target for _, target in fitted})}"
    with (
        write_table(folder / "targets.csv", TARGET_COLUMNS) as write_target,
        write_table(folder / "trials.csv", TRIAL_COLUMNS) as write_trial,
    ):
        for role, pictures in (("calibration", fitted), ("test", validated)):
            for index, (picture, target) in enumerate(pictures):
                name = f"{role}-{index:04}.jpg"
                (folder / name).write_bytes(picture)
                write_trial([protocol, folder.name, role, name, *target, *screen_mm])
                if role == "calibration":
                    write_target([name, *target])
