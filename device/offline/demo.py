"""Runs the whole pipeline on the bundled clip of a rendered person, and draws the result."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...calibration.acceptance import describe_left_out
from ...calibration.geometry import LAPTOP_SCREEN_MM, Setup, angle_between_deg
from ...calibration.sample import Sample
from ...common.arrays import Array
from ...common.files import whole_file
from ...common.tables import read_table
from ..sources import Frame, open_source
from ..tracker import Tracker
from .overlay import draw_sample

CLIP_FOLDER = Path(__file__).parents[1] / "demo_clip"
SETUP = Setup(LAPTOP_SCREEN_MM)

_INK, _PAPER, _BEFORE, _AFTER = (50, 40, 35), (250, 248, 246), (60, 150, 240), (190, 110, 20)


@dataclass(frozen=True)
class Track:
    """One pass over the test frames. Errors are means over its valid samples."""

    samples: list[Sample]
    error_mm: float
    error_deg: float
    left_out: str


@dataclass(frozen=True)
class DemoResult:
    calibration_targets: int
    targets: Array
    before: Track
    after: Track
    frame_ms: float
    last_frame: Array


def read_clip() -> dict[str, list[tuple[Frame, tuple[float, float]]]]:
    """Each frame with its target, under its role: "calibration" or "test"."""
    roles: dict[str, list[tuple[Frame, tuple[float, float]]]] = {"calibration": [], "test": []}
    with open_source(CLIP_FOLDER / "clip.mp4") as source:
        for frame, row in zip(
            source, read_table(CLIP_FOLDER / "targets.csv", ("role", "x", "y")), strict=True
        ):
            roles[row.text("role")].append((frame, (row.number("x"), row.number("y"))))
    return roles


def run_demo(tracker: Tracker) -> DemoResult:
    roles = read_clip()
    frames = [frame for frame, _ in roles["test"]]
    targets = np.array([target for _, target in roles["test"]])

    before = [tracker.process(frame.image, frame.time_s) for frame in frames]
    outcome = tracker.calibrate((frame.image, target) for frame, target in roles["calibration"])
    started_s = time.perf_counter()
    after = [tracker.process(frame.image, frame.time_s) for frame in frames]
    frame_ms = 1000 * (time.perf_counter() - started_s) / len(frames)
    assert frames[-1].image is not None
    return DemoResult(
        outcome.targets_used,
        targets,
        _score(before, targets),
        _score(after, targets),
        frame_ms,
        frames[-1].image,
    )


def _score(samples: list[Sample], targets: Array) -> Track:
    valid = [sample for sample in samples if sample.valid]
    seen_mm = SETUP.point_mm(np.array([(sample.x, sample.y) for sample in valid]))
    true_mm = SETUP.point_mm(targets[[sample.valid for sample in samples]])
    heads_mm = np.array([sample.head_mm for sample in valid])
    return Track(
        samples,
        float(np.linalg.norm(seen_mm - true_mm, axis=1).mean()),
        float(angle_between_deg(seen_mm - heads_mm, true_mm - heads_mm).mean()),
        describe_left_out(Counter(sample.reason for sample in samples if sample.reason)),
    )


def save_picture(result: DemoResult, path: Path) -> None:
    """The last frame beside a map of the screen."""
    face = draw_sample(result.last_frame, result.after.samples[-1], SETUP)
    chart = np.full((len(face), 760, 3), _PAPER, np.uint8)
    corner_px, size_px = np.array([60, 40]), np.array(SETUP.screen_mm) * 640 / SETUP.screen_mm[0]

    def place(x: float, y: float) -> list[int]:
        return (corner_px + size_px * (x, y)).round().astype(int).tolist()

    def write(picture: Array, text: str, x_px: int, colour: tuple[int, int, int]) -> None:
        cv2.putText(
            picture, text, (x_px, len(face) - 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA
        )

    cv2.rectangle(chart, place(0, 0), place(1, 1), _INK, 2)
    for track, colour in ((result.before, _BEFORE), (result.after, _AFTER)):
        for sample in track.samples:
            if sample.x is not None and sample.y is not None:
                cv2.circle(chart, place(sample.x, sample.y), 3, colour, -1, cv2.LINE_AA)
    for target in np.unique(result.targets, axis=0):
        cv2.drawMarker(chart, place(*target), _INK, cv2.MARKER_CROSS, 22, 1)
    write(chart, "+ targets", 60, _INK)
    write(chart, f"before calibration: {result.before.error_mm:.0f} mm", 230, _BEFORE)
    write(chart, f"after: {result.after.error_mm:.0f} mm", 530, _AFTER)
    write(face, "A synthetic face", 12, _PAPER)
    with whole_file(path) as file:
        file.write(cv2.imencode(".png", np.hstack([face, chart]))[1].tobytes())
