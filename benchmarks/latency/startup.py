"""The time to a program's first sample and the memory that it then holds, in a process of its own."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from ...common.arrays import Array
from ..child import child_failure

_STARTS = 3

# The least that a user's program would do. Memory is read after enough frames for buffers to have grown.
_PROGRAM = """
import sys
import numpy
from foveal.device import Tracker

frame_path, model, backend, precision = sys.argv[1:]
frame = numpy.load(frame_path)
tracker = Tracker(screen_mm=(344, 194), model=model, backend=backend, precision=precision)
tracker.process(frame, 0.0)
print("first sample", flush=True)

for count in range(1, 60):
    tracker.process(frame, count / 30)
import psutil
print(psutil.Process().memory_info().rss)
"""


@dataclass(frozen=True)
class Startup:
    """Medians over a few starts. The time includes Python's own start and every import."""

    backend: str
    precision: str
    first_sample_s: float
    resident_mb: float


def measure_startup(frame: Array, model_folder: Path, backend: str, precision: str) -> Startup:
    with tempfile.TemporaryDirectory() as folder:
        frame_path = Path(folder, "frame.npy")
        np.save(frame_path, frame)
        command = [
            sys.executable,
            "-P",
            "-c",
            _PROGRAM,
            str(frame_path),
            str(model_folder),
            backend,
            precision,
        ]
        times_s, sizes_mb = zip(
            *(_start(command, Path(folder, "errors.txt")) for _ in range(_STARTS)), strict=True
        )
    return Startup(backend, precision, median(times_s), median(sizes_mb))


def _start(command: list[str], errors_path: Path) -> tuple[float, float]:
    with errors_path.open("wb") as errors:
        started_s = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
            assert process.stdout is not None
            process.stdout.readline()
            first_sample_s = time.perf_counter() - started_s
            resident_bytes = process.stdout.read()
    if process.returncode:
        raise child_failure("start a tracker", process.returncode, errors_path.read_text(errors="replace"))
    return first_sample_s, int(resident_bytes) / 1e6
