"""Tracks a whole source into a table, a recording or both. docs/formats.md lists the columns."""

import signal
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ...calibration.geometry import Setup
from ...calibration.sample import Measurements, Reason, in_released_order
from ...calibration.setup_choice import camera_size_px, choose_setup
from ...common.errors import FovealError
from ...common.files import check_replaces_own_kind
from ...common.tables import write_table
from ..doctor.upright import MAY_BE_TURNED, rotation_advice
from ..sources import Frame, Source, open_source
from ..sources.webcam import CameraMode
from ..stream.recording import as_number
from ..stream.status import tracking_status
from ..tracker import Tracker
from .profile_check import MismatchError, MismatchReport
from .stopping import Stop, stop_on_signals
from .track_recording import TrackRecording

if TYPE_CHECKING:
    from .overlay_video import OverlayVideo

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
    rate_hz: float | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> Counter[Reason | None]:
    """Count the frames by their reason. After a failure, a full disk or a signal, the rows so far are kept.

    Args:
        given_setup, rotate, mirrored, rate_hz: What the user says of the source, which is believed.
            None is unknown.
    """
    outputs.check()
    counts: Counter[Reason | None] = Counter()
    failures: list[Exception] = []
    profile, size_px = tracker.profile, camera_size_px(tracker.profile)
    with ExitStack() as stack:
        mode = size_px and CameraMode(*size_px)
        source = stack.enter_context(
            open_source(source_name, mode, rotate=rotate, flip=mirrored, rate_hz=rate_hz)
        )
        stop = stack.enter_context(stop_on_signals())
        choice = choose_setup(given_setup, profile, source.fov_deg)
        tracker.use(profile, choice.setup)
        knows_lens = "fov_deg" in given_setup or source.fov_deg is not None
        check = MismatchReport(
            tracker.profile_check, source.name, warn, shape=not knows_lens, mirroring=mirrored is None
        )
        overlay = outputs.overlay and stack.enter_context(_open_overlay(outputs.overlay, choice.setup))
        recording = outputs.recording and stack.enter_context(
            TrackRecording(outputs.recording, source, choice.setup.screen_mm)
        )
        write_row = outputs.table and stack.enter_context(write_table(outputs.table, COLUMNS))
        status: dict[str, Any] = {}
        advice = None
        try:
            for number, frame in enumerate(_frames_until(stop, source, warn)):
                sample = tracker.process(frame.pixels, frame.time_s)
                check.update()
                # Each try costs several searches, so they thin out: frames 0, 1, 3, 7 and so on.
                in_doubt = sample.reason in MAY_BE_TURNED and not (
                    advice or counts[None] or number & (number + 1)
                )
                if in_doubt and (advice := rotation_advice(tracker, frame.pixels, rotate, mirrored)):
                    warn(advice)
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
        except KeyboardInterrupt:
            stop.signal = signal.SIGINT
        except Exception as error:  # Whatever it is, a camera's rows cannot be had again.
            if not counts or isinstance(error, MismatchError):
                raise
            failures.append(error)
        check.finish()
        for output in filter(None, (recording, overlay)):
            try:
                output.finish()
            except FovealError as error:
                failures.append(error)

    kept = f"The {counts.total()} rows so far are in {outputs}."
    if failures and isinstance(failures[0], FovealError):
        raise FovealError(" ".join([*dict.fromkeys(map(str, failures)), kept])) from failures[0]
    if failures:
        raise failures[0]
    # A signal is the ordinary end of a camera's recording.
    if stop.signal and not source.live:
        with suppress(OSError):  # The terminal may have gone.
            warn(f"Stopped before the end. {kept}")
        stop.end_program()
    return counts


def _open_overlay(path: Path, setup: Setup) -> "OverlayVideo":
    from .overlay_video import OverlayVideo  # Only a video needs PyAV.

    return OverlayVideo(path, setup)


def _frames_until(stop: Stop, source: Source, warn: Callable[[str], None]) -> Iterator[Frame]:
    """With a progress bar, each of the source's warnings, and why the first unreadable frame is so."""
    warning_count, met_a_problem = 0, False
    for frame in tqdm(source, total=source.frame_count, unit="frame", disable=None, delay=1, leave=False):
        for warning in source.warnings[warning_count:]:
            warning_count += 1
            warn(warning)
        if frame.problem and not met_a_problem:
            met_a_problem = True
            warn(frame.problem)
        yield frame
        if stop.signal:
            return
