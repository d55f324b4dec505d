"""Adds a recording to a BIDS data set, as eye tracking is defined since BIDS 1.11. See docs/bids.md."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...calibration.quality import Viewing
from ...common.errors import FovealError
from ...common.files import whole_file
from .take import RecordingData

_BIDS_VERSION = "1.11.0"
# Condition codes such as + and -1 must reach programs unchanged, and a spreadsheet runs nothing for them.
_RUNS_IN_A_SPREADSHEET = re.compile(r" *(=.|[+@-].*[(|!])")
_MISSING = "n/a"
_LABEL = re.compile(r"[A-Za-z0-9]{1,40}")
_SAMPLE_COLUMNS = {
    "timestamp": {"Description": "When the frame was captured, from the recording's start.", "Units": "s"},
    "x_coordinate": {"Description": "Unsmoothed gaze, right from the screen's left edge.", "Units": "pixel"},
    "y_coordinate": {"Description": "Unsmoothed gaze, down from the screen's top edge.", "Units": "pixel"},
    "reason": {"Description": "Why there is no gaze in this sample."},
}
_EVENT_COLUMNS = {
    "onset": {"Description": "On the clock of the samples' timestamp.", "Units": "s"},
    "duration": {"Description": "How long the event lasted.", "Units": "s"},
    "trial_type": {"Description": "fixation, blink, marker, or the end of a calibration that passed."},
    "message": {"Description": "A marker's text."},
    "x_coordinate": {"Description": "A fixation's mean x.", "Units": "pixel"},
    "y_coordinate": {"Description": "A fixation's mean y.", "Units": "pixel"},
    "accuracy": {"Description": "A calibration's mean error on its validation targets.", "Units": "deg"},
}


def export_bids(
    take: RecordingData,
    root: Path,
    screen_px: tuple[int, int],
    subject: str,
    task: str,
    session: str | None = None,
    run: int = 1,
) -> Path:
    """Returns the folder of the new files. If any of them exists, nothing is written."""
    for name, label in {"subject": subject, "task": task, "session": session}.items():
        if label is not None and not _LABEL.fullmatch(label):
            raise FovealError(f"The {name} must be 1 to 40 plain letters and digits, not {label!r:.60}.")
    if take.viewing is None:
        raise FovealError("The recording has no valid sample, so the screen's distance is not known.")
    if take.screen_assumed:
        raise FovealError(
            "The screen's size was only assumed in this recording, and BIDS must state it. "
            "Record with --screen-mm or a profile."
        )
    levels = [f"sub-{subject}", *([f"ses-{session}"] if session else [])]
    folder = root.joinpath(*levels, "beh")
    # Always with a run: files without one would apply to every later run too.
    stem = "_".join([*levels, f"task-{task}", f"run-{run}"])
    contents = _contents(take, take.viewing, screen_px, task)
    files = {folder / f"{stem}_{ending}": content for ending, content in contents.items()}
    if taken := [path for path in files if path.exists()]:
        raise FovealError(f"{taken[0]} exists, and is never overwritten. Give another --run.")
    if not (description := root / "dataset_description.json").exists():
        files[description] = _json({"Name": root.resolve().name, "BIDSVersion": _BIDS_VERSION})

    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for path, content in files.items():
            file = stack.enter_context(whole_file(path))
            file.write(content)
            # A full disk must show before the first file takes its place.
            file.flush()
    return folder


def _contents(
    take: RecordingData, viewing: Viewing, screen_px: tuple[int, int], task: str
) -> dict[str, bytes]:
    screen = {
        "ScreenDistance": round(viewing.distance_mm / 1000, 3),
        "ScreenOrigin": ["top", "left"],
        "ScreenResolution": screen_px,
        "ScreenSize": [side_mm / 1000 for side_mm in take.screen_mm],
    }
    markers = [(marker.time_s - take.start_s, 0, marker.text) for marker in take.markers]
    events = {"Columns": list(_EVENT_COLUMNS), "OnsetSource": "timestamp", **_EVENT_COLUMNS}
    return {
        "recording-eye1_physio.tsv.gz": _gzip(_tsv(_sample_rows(take, screen_px))),
        "recording-eye1_physio.json": _json({"TaskName": task, **_sample_sidecar(take)}),
        "recording-eye1_physioevents.tsv.gz": _gzip(_tsv(_event_rows(take, screen_px))),
        "recording-eye1_physioevents.json": _json(
            {"TaskName": task, "Description": "What Foveal detected or was told as it recorded.", **events}
        ),
        "events.tsv": _tsv([("onset", "duration", "trial_type"), *markers]),
        "events.json": _json({"TaskName": task, "StimulusPresentation": screen}),
    }


def _sample_rows(take: RecordingData, screen_px: tuple[int, int]) -> Iterable[Sequence[object]]:
    points_px = (take.points * screen_px).round(2).tolist()
    columns = (take.times_s - take.start_s).tolist(), points_px, take.valid.tolist(), take.reasons
    for time_s, point_px, valid, reason in zip(*columns, strict=True):
        yield time_s, *(point_px if valid else (None, None)), reason or None


def _event_rows(take: RecordingData, screen_px: tuple[int, int]) -> list[Sequence[object]]:
    width_px, height_px = screen_px
    events: list[tuple[Any, ...]] = [
        *(
            (f.time_s, f.duration_s, "fixation", None, round(f.x * width_px, 2), round(f.y * height_px, 2))
            for f in take.fixations
        ),
        *((blink.time_s, blink.duration_s, "blink") for blink in take.blinks),
        *((marker.time_s, 0, "marker", marker.text) for marker in take.markers),
        *(
            (run.time_s, 0, "calibration", None, None, None, run.mean and run.mean.accuracy_deg)
            for run in take.calibrations
        ),
    ]
    events.sort(key=lambda event: event[0])
    return [
        (time_s - take.start_s, *rest, *[None] * (len(_EVENT_COLUMNS) - 1 - len(rest)))
        for time_s, *rest in events
    ]


def _sample_sidecar(take: RecordingData) -> dict[str, Any]:
    scores = take.calibrations[-1].scores if take.calibrations else []
    errors_deg = [measures.accuracy_deg for _, measures in scores if measures.accuracy_deg is not None]
    quality = {
        "CalibrationCount": len(take.calibrations) or None,
        "AverageCalibrationError": take.validation and take.validation.accuracy_deg,
        "MaximalCalibrationError": max(errors_deg, default=None),
    }
    return {
        "PhysioType": "eyetrack",
        "RecordedEye": "cyclopean",
        "SampleCoordinateSystem": "gaze-on-screen",
        "SamplingFrequency": round(1 / take.step_s, 3),
        "StartTime": round(take.times_s[0] - take.start_s, 6),
        "EyeTrackingMethod": "Appearance-based, from a webcam",
        "RawDataFilters": "None. Frames come unevenly and may be dropped, so go by the timestamp column.",
        "SoftwareVersions": f"Foveal {take.foveal_version}",
        **{name: round(value, 3) for name, value in quality.items() if value is not None},
        "Columns": list(_SAMPLE_COLUMNS),
        **_SAMPLE_COLUMNS,
    }


def _tsv(rows: Iterable[Sequence[object]]) -> bytes:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return round(value, 6)
        if isinstance(value, str) and (value == _MISSING or _RUNS_IN_A_SPREADSHEET.match(value)):
            return f"'{value}"
        return _MISSING if value is None else value

    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()


def _gzip(content: bytes) -> bytes:
    # The validator takes a time in the header for a leak of the participant's visit.
    return gzip.compress(content, compresslevel=6, mtime=0)


def _json(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
