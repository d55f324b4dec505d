"""How far an exported file's answers are from PyTorch's, and how long it takes to give them."""

import time
from dataclasses import dataclass

import numpy as np

from ..calibration.geometry import direction_of
from ..common.arrays import Array
from ..device.model import Model, file_name
from ..device.vision import columns

_TIMED_CALLS = 200


@dataclass(frozen=True)
class FileReport:
    """
    Attributes:
        latency_ms: The median time of one call on one thread.
        axis_deg: The mean angle between the file's optical axis and PyTorch's.
        gaze_deg: The same for gaze.
    """

    name: str
    size_bytes: int
    latency_ms: float
    axis_deg: float
    gaze_deg: float


def angular_difference_deg(rows: Array, reference_rows: Array) -> Array:
    """[n, 2]: the angle between the optical axes, and between the gazes, of two [n, outputs] arrays."""
    chords = np.linalg.norm(_directions(rows) - _directions(reference_rows), axis=-1)
    return np.degrees(2 * np.arcsin(np.minimum(chords / 2, 1)))


def _directions(rows: Array) -> Array:
    return direction_of(np.stack([rows[:, columns.AXIS_DEG], rows[:, columns.GAZE_DEG]], 1).astype(float))


def measure(
    model: Model, backend: str, precision: str, inputs: list[tuple[Array, Array]], reference_rows: Array
) -> FileReport:
    """Run one file as the tracker does, on each view's `network_inputs`."""
    run = model.load(backend, precision)
    rows = np.concatenate([run(eyes, faces) for eyes, faces in inputs])
    axis_deg, gaze_deg = angular_difference_deg(rows, reference_rows).mean(0).tolist()

    durations_s = []
    for call in range(_TIMED_CALLS):
        eyes, faces = inputs[call % len(inputs)]
        start_s = time.perf_counter()
        run(eyes, faces)
        durations_s.append(time.perf_counter() - start_s)

    path = model.folder / file_name(backend, precision)
    return FileReport(
        path.name, path.stat().st_size, float(np.median(durations_s)) * 1000, axis_deg, gaze_deg
    )


def table(reports: list[FileReport]) -> str:
    lines = [f"{'file':<16}{'size, kB':>10}{'latency, ms':>13}{'axis, deg':>11}{'gaze, deg':>11}"]
    lines += [
        f"{report.name:<16}{report.size_bytes / 1000:>10.0f}{report.latency_ms:>13.3f}"
        f"{report.axis_deg:>11.3f}{report.gaze_deg:>11.3f}"
        for report in reports
    ]
    return "\n".join(lines)
