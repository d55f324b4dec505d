"""A video of the frames with what the tracker saw drawn on them, for checking by eye."""

import math
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from ...calibration.geometry import Setup
from ...calibration.sample import Sample
from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.quiet import native_stderr_silenced

_STILLS_RATE_HZ = 4.0
_GREEN, _RED, _WHITE, _BLACK = (80, 230, 80), (70, 70, 255), (255, 255, 255), (0, 0, 0)


class Overlay:
    """The first picture sets the video's size, and the first two times its rate."""

    def __init__(self, path: Path, setup: Setup) -> None:
        if path.suffix.lower() != ".mp4":
            raise FovealError(f"the overlay's name must end in .mp4, which {path} does not")
        if path.exists():
            raise FovealError(f"{path} exists; choose another name for the overlay")
        path.touch()  # A folder that cannot be written to fails now, not after some frames.
        path.unlink()
        self._path, self._setup = path, setup
        self._first: tuple[Array, float | None] | None = None
        self._writer: cv2.VideoWriter | None = None

    def add(self, frame: Array | None, sample: Sample) -> None:
        if frame is None:
            frame = np.zeros_like(self._first[0]) if self._first else np.zeros((480, 640), np.uint8)
        picture = draw_sample(frame, sample, self._setup)
        if self._first is None:
            self._first = (picture, sample.time_s)
        else:
            self._start(sample.time_s).write(cv2.resize(picture, self._first[0].shape[1::-1]))

    def _start(self, second_s: float | None) -> cv2.VideoWriter:
        if self._writer is None:
            assert self._first is not None
            picture, first_s = self._first
            rate_hz = _STILLS_RATE_HZ
            if first_s is not None and second_s is not None:
                rate_hz = min(max(round(1 / (second_s - first_s), 2), 1), 240)
            with native_stderr_silenced():
                code, size = cv2.VideoWriter.fourcc(*"mp4v"), picture.shape[1::-1]
                self._writer = cv2.VideoWriter(
                    str(self._path.absolute()), cv2.CAP_FFMPEG, code, rate_hz, size
                )
            if not self._writer.isOpened():
                raise FovealError(f"Cannot write the video {self._path}.")
            self._writer.write(picture)
        return self._writer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._first is not None:
            self._start(None).release()
        # Left behind, it would stand in the way of the next try.
        if error_type:
            self._path.unlink(missing_ok=True)


def draw_sample(frame: Array, sample: Sample, setup: Setup) -> Array:
    """A copy of the frame with the eyes, their direction, a map of the screen and any reason."""
    picture = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame.copy()
    unit_px = max(picture.shape[:2]) / 640
    thickness = max(round(unit_px), 1)
    for eye_px in np.array(sample.eyes_px or []):
        separation_px = math.dist(*sample.eyes_px or ())
        centre = eye_px.round().astype(int).tolist()
        cv2.circle(
            picture,
            centre,
            round(separation_px / 3.5),
            _GREEN if sample.valid else _RED,
            thickness,
            cv2.LINE_AA,
        )
        if sample.yaw_deg is not None and sample.pitch_deg is not None:
            tip = eye_px - 2 * separation_px * np.sin(np.radians([sample.yaw_deg, sample.pitch_deg]))
            cv2.line(picture, centre, tip.round().astype(int).tolist(), _GREEN, thickness, cv2.LINE_AA)

    corner_px, size_px = (
        np.full(2, 10 * unit_px),
        np.array(setup.screen_mm) * 130 * unit_px / setup.diagonal_mm,
    )
    cv2.rectangle(picture, np.r_[corner_px, size_px].astype(int).tolist(), _BLACK, -1)
    if sample.x is not None and sample.y is not None:
        point_px = corner_px + size_px * np.clip([sample.x, sample.y], -0.05, 1.05)
        cv2.circle(picture, point_px.astype(int).tolist(), round(4 * unit_px), _GREEN, -1, cv2.LINE_AA)
    else:
        place = (corner_px + size_px * (0.06, 0.55)).astype(int).tolist()
        cv2.putText(
            picture,
            str(sample.reason),
            place,
            cv2.FONT_HERSHEY_SIMPLEX,
            0.45 * unit_px,
            _WHITE,
            thickness,
            cv2.LINE_AA,
        )
    return picture
