"""The whole way from a camera's buffer, or from a video file, to the sample.

The clip is scaled to 720p and made into each kind of buffer outside the timed part. The driver's work and
OpenCV's copies of the buffer are left out for all. A file's time is that of `foveal track` with its CSV, but
without the program's start.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from ..device import Tracker
from ..device.offline.demo import SETUP
from ..device.offline.gaze_table import Outputs, track_source
from .buffers import BUFFER_KINDS, WEBCAM_PX
from .clip import Clip
from .machine import Machine
from .peers.contestant import Contestant, Job, Speed
from .report import format_table

_TO_BGR = Contestant(
    "To BGR alone", cv2.__version__, Path(sys.executable), ".opencv_adapter", has_foveal=True
)
# Under this share of frames with a result, a time is that of searching and not of tracking.
_ENOUGH_RESULTS = 0.5


@dataclass(frozen=True)
class FileCost:
    """Processor time for a frame, of all threads."""

    track_ms: float
    opencv_read_ms: float


@dataclass(frozen=True)
class CameraReport:
    """`buffers` is by kind of buffer and then by tracker, and `files` by codec."""

    machine: Machine
    clip: str
    jpeg_kb: float
    buffers: dict[str, dict[str, Speed]]
    files: dict[str, FileCost]


def measure_camera(
    video: Path | None,
    find_peers: Callable[[], Sequence[Contestant]],
    *,
    backend: str,
    model: Path | None,
    min_frames: int,
    output: Path,
    announce: Callable[[str], None],
) -> CameraReport:
    clip = Clip.open(video, WEBCAM_PX)
    buffers: dict[str, dict[str, Speed]] = {kind: {} for kind in BUFFER_KINDS}
    # Not in the system's temporary folder, which may be held in memory.
    with tempfile.TemporaryDirectory(prefix=".frames-", dir=output) as name:
        folder = Path(name).absolute()
        job = Job(folder)
        job.add_clip(clip, min_frames, list(BUFFER_KINDS))
        for contestant in (Contestant.foveal(backend, model), _TO_BGR, *find_peers()):
            announce(f"Running {contestant.name}")
            for kind, speed in zip(BUFFER_KINDS, contestant.run(job)[0], strict=True):
                buffers[kind][contestant.name] = speed
        announce("Tracking files")
        tracker = Tracker(setup=SETUP, model=model, backend=backend)
        files = {
            "Motion JPEG": _time_file(tracker, clip.write(folder / "clip.avi", "mjpeg", min_frames)),
            "H.264": _time_file(tracker, clip.write(folder / "clip.mp4", "h264", min_frames)),
        }
    jpeg_kb = BUFFER_KINDS["mjpg"].make(clip.images[0]).size / 1000
    return CameraReport(Machine.describe(), clip.name, jpeg_kb, buffers, files)


def format_camera(report: CameraReport) -> str:
    def cell(kind: str, name: str) -> str:
        speed, ours = report.buffers[kind][name], report.buffers[kind]["Foveal"]
        ratio = "" if speed is ours else f" ({speed.timing.cpu_mean_ms / ours.timing.cpu_mean_ms:.1f})"
        doubt = f", {speed.valid_share:.0%} with result" if speed.valid_share < _ENOUGH_RESULTS else ""
        return f"{speed.timing.cpu_mean_ms:.2f}{ratio}{doubt}"

    buffers = format_table(
        ("From the buffer, CPU ms (x Foveal)", *report.buffers),
        ((name, *(cell(kind, name) for kind in report.buffers)) for name in report.buffers["mjpg"]),
    )
    files = format_table(
        ("From a file, CPU ms", "foveal track", "only reading it with OpenCV"),
        ((name, f"{cost.track_ms:.2f}", f"{cost.opencv_read_ms:.2f}") for name, cost in report.files.items()),
    )
    return f"{report.machine}\nClip: {report.clip}, {report.jpeg_kb:.0f} kB a JPEG.\n\n{buffers}\n\n{files}"


def _time_file(tracker: Tracker, path: Path) -> FileCost:
    started_s = time.process_time()
    frame_count = track_source(tracker, str(path), Outputs(path.with_suffix(".csv")), given_setup={}).total()
    tracked_s = time.process_time()
    capture = cv2.VideoCapture(str(path))
    while capture.read()[0]:
        pass
    capture.release()
    costs_s = tracked_s - started_s, time.process_time() - tracked_s
    return FileCost(*(1000 * cost_s / frame_count for cost_s in costs_s))
