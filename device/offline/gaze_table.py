"""Tracks a whole source into a table, a recording or both. docs/tracking.md defines the columns."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...calibration.sample import Measurements, Reason, in_released_order
from ...calibration.setup_choice import camera_size_px, choose_setup
from ...common.errors import FovealError
from ...common.files import check_replaces_own_kind
from ...common.tables import write_table
from ..sources import open_source
from ..sources.webcam import CameraMode
from ..stream.recording import as_number
from ..stream.status import tracking_status
from ..tracker import Tracker
from .overlay import Overlay
from .profile_check import MismatchError, ProfileCheck
from .track_recording import TrackRecording

_FIRST_COLUMNS = ("frame", "image", "time_s", "x", "y")
COLUMNS = in_released_order(_FIRST_COLUMNS, (field.name for field in fields(Measurements)))


@dataclass(frozen=True)
class Outputs:
    table: Path | None = None
    recording: Path | None = None
    overlay: Path | None = None

    def check(self) -> None:
        paths = [path.resolve() for path in vars(self).values() if path]
        if len(set(paths)) < len(paths):
            raise FovealError("the overlay, the table and the recording need different names")
        if self.table:
            check_replaces_own_kind(self.table, ",".join(_FIRST_COLUMNS))

    def __str__(self) -> str:
        return " and ".join(str(path) for path in (self.table, self.recording) if path)


def track_source(
    tracker: Tracker,
    source_name: str,
    outputs: Outputs,
    *,
    given_setup: Mapping[str, Any],
    profile_name: str | None = None,
    rotate: int = 0,
    mirrored: bool | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> Counter[Reason | None]:
    """Count the frames by their reason. If the source fails or is interrupted, the rows so far are kept.

    Args:
        given_setup, mirrored: What the user says of the source, which is believed. None is unknown.
    """
    outputs.check()
    counts: Counter[Reason | None] = Counter()
    stopped: BaseException | None = None
    profile, size_px = tracker.profile, camera_size_px(tracker.profile)
    with ExitStack() as stack:
        mode = size_px and CameraMode(*size_px)
        source = stack.enter_context(open_source(source_name, mode, rotate=rotate, flip=mirrored))
        choice = choose_setup(given_setup, profile, source.fov_deg)
        tracker.use(profile, choice.setup)
        knows_lens = "fov_deg" in given_setup or source.fov_deg is not None
        check = ProfileCheck(profile, source.name, warn, shape=not knows_lens, mirroring=mirrored is None)
        overlay = outputs.overlay and stack.enter_context(Overlay(outputs.overlay, choice.setup))
        write_row = outputs.table and stack.enter_context(write_table(outputs.table, COLUMNS))
        recording = outputs.recording and stack.enter_context(
            TrackRecording(outputs.recording, source, choice.setup.screen_mm)
        )
        status: dict[str, Any] = {}
        frames = tqdm(source, total=source.frame_count, unit="frame", disable=None, delay=1, leave=False)
        try:
            for number, frame in enumerate(frames):
                if frame.problem and not counts[Reason.UNREADABLE]:
                    warn(frame.problem)
                observation = tracker.observe(frame.image, frame.time_s)
                check.add(observation, frame.image)
                sample = tracker.locate(observation)
                if recording:
                    if not status or status["profile"]["warnings"] != check.warnings:
                        status = tracking_status(profile_name, profile, choice, check.warnings)
                    recording.add(number, frame, sample, status)
                if write_row:
                    values = sample.flat_fields()
                    write_row([number, frame.name, *(as_number(values[name]) for name in COLUMNS[2:])])
                counts[sample.reason] += 1
                if overlay:
                    overlay.add(frame.image, sample)
        except (FovealError, KeyboardInterrupt) as error:
            if not counts or isinstance(error, MismatchError):
                raise
            stopped = error
        check.finish()
    if isinstance(stopped, FovealError):
        raise FovealError(f"{stopped} {outputs} holds the {counts.total()} rows so far.") from stopped
    # Ctrl-C is the ordinary end of a camera's recording.
    if stopped and not source.live:
        raise stopped
    return counts
