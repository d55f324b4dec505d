"""Adds a recording to a BIDS data set, as eye tracking is defined since BIDS 1.11. See docs/analysis.md."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ...calibration.quality import Viewing
from ...common.errors import FovealError
from ...common.files import whole_file
from .cautions import cautions
from .history import Calibration, ProfileInUse
from .take import RecordingData
from .trial import Trial, code_columns, code_text, inert

_BIDS_VERSION = "1.11.0"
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
    "trial_type": {"Description": "fixation, blink, marker, or the end of a check or of a calibration."},
    "message": {"Description": "A marker's text."},
    "x_coordinate": {"Description": "A fixation's mean x.", "Units": "pixel"},
    "y_coordinate": {"Description": "A fixation's mean y.", "Units": "pixel"},
    "accuracy": {"Description": "The mean error on its validation targets.", "Units": "deg"},
}
_TRIAL_COLUMNS = {
    "trial": {"Description": "The trial's place in the recording, from 1. A marker has none."},
    "stimulus": {"Description": "The name that the experiment gave to what it showed."},
    "completed": {"Description": "0 if the trial was broken off, or is not wholly in these files."},
}
_ROWS_AT_ONCE = 10_000


def participants_span(take: RecordingData, participant: str | None) -> RecordingData:
    """One subject's files must not hold another's gaze."""
    names = list(dict.fromkeys(trial.participant for trial in take.trials if trial.participant))
    if participant is None and len(names) < 2:
        return take
    if participant not in names:
        raise FovealError(
            f"Choose a --participant from those in the recording: {', '.join(names) or 'none'}."
        )
    own = [trial for trial in take.trials if trial.participant == participant]
    if any(
        trial.participant not in (None, participant)
        for trial in take.trials
        if own[0].number < trial.number < own[-1].number
    ):
        raise FovealError(f"Others took part between {participant}'s trials. Give --from-s and --to-s.")
    span = take.cut(own[0].onset_s, own[-1].end_s)
    return replace(span, trials=[trial for trial in span.trials if trial.participant in (None, participant)])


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
    names = (name for trial in take.trials for name in trial.codes)
    codes = code_columns(names, ("onset", "duration", *_TRIAL_COLUMNS))
    # The experiment's own trial_type fills BIDS's column of that name.
    codes.pop("trial_type", None)
    trial_columns = _TRIAL_COLUMNS if take.trials else {}
    trial_columns = trial_columns | {
        column: {"Description": "As the experiment gave it."} for column in codes.values()
    }
    header = ("onset", "duration", "trial_type", *trial_columns)
    events = {"Columns": list(_EVENT_COLUMNS), "OnsetSource": "timestamp", **_EVENT_COLUMNS}
    return {
        "recording-eye1_physio.tsv.gz": _gzip(_sample_rows(take, screen_px)),
        "recording-eye1_physio.json": _json({"TaskName": task, **_sample_sidecar(take)}),
        "recording-eye1_physioevents.tsv.gz": _gzip(iter(_event_rows(take, screen_px))),
        "recording-eye1_physioevents.json": _json(
            {"TaskName": task, "Description": "What Foveal detected or was told as it recorded.", **events}
        ),
        "events.tsv": _tsv([header, *_task_rows(take, list(codes), len(header))]),
        "events.json": _json({"TaskName": task, "StimulusPresentation": screen, **trial_columns}),
    }


def _task_rows(take: RecordingData, code_names: list[str], width: int) -> list[tuple[Any, ...]]:
    def row(trial: Trial) -> tuple[Any, ...]:
        # A trial may begin just before the first sample, but not before the recording or a chosen span.
        from_s = max(trial.onset_s, take.start_s if trial.onset_s > take.from_s - take.gap_s else take.from_s)
        to_s = trial.end_s if trial.end_s < take.to_s + take.gap_s else take.to_s
        whole = trial.completed and (from_s, to_s) == (trial.onset_s, trial.end_s)
        codes = {name: code_text(code) for name, code in trial.codes.items()}
        only = codes[next(iter(trial.conditions))] if len(trial.conditions) == 1 else None
        kind = codes.get("trial_type") or only or "trial"
        facts = kind, trial.number, trial.stimulus or None, int(whole)
        return from_s - take.start_s, max(to_s - from_s, 0), *facts, *map(codes.get, code_names)

    markers = [
        (marker.time_s - take.start_s, 0, marker.text, *[None] * (width - 3)) for marker in take.markers
    ]
    return sorted([*map(row, take.trials), *markers], key=lambda event: event[0])


def _sample_rows(take: RecordingData, screen_px: tuple[int, int]) -> Iterator[Sequence[object]]:
    for first in range(0, len(take.times_s), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        points_px = (take.points[part] * screen_px).round(2).tolist()
        columns = (take.times_s[part] - take.start_s).tolist(), points_px, take.reasons[part]
        for time_s, point_px, reason in zip(*columns, strict=True):
            yield time_s, *((None, None) if reason else point_px), reason or None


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
            (run.time_s, 0, "check" if run.is_check else "calibration", None, None, None, run.accuracy_deg)
            for run in _runs_of_profiles(take)
        ),
    ]
    events.sort(key=lambda event: event[0])
    return [
        (time_s - take.start_s, *rest, *[None] * (len(_EVENT_COLUMNS) - 1 - len(rest)))
        for time_s, *rest in events
    ]


def _runs_of_profiles(take: RecordingData) -> list[Calibration]:
    """Those that made or checked a profile of this span, and so nobody else's."""
    history = take.history
    runs = [run for each in take.profiles for run in (history.run_that_made(each), *history.checks_of(each))]
    return [run for run in runs if run]


def _subjects_profile(take: RecordingData) -> ProfileInUse:
    """The one in use for longest, during the trials if there are any."""
    span = take.cut(take.trials[0].onset_s, take.trials[-1].end_s) if take.trials else take
    return span.main_state.profile


def _described(profile: ProfileInUse) -> dict[str, Any]:
    return {
        "Name": profile.name,
        "Calibrated": profile.calibrated,
        "Date": profile.date and f"{profile.date:%Y-%m-%d}",
        "AverageCalibrationError": profile.accuracy_deg and round(profile.accuracy_deg, 3),
    }


def _sample_sidecar(take: RecordingData) -> dict[str, Any]:
    profile = _subjects_profile(take)
    made = take.history.run_that_made(profile)
    errors_deg = [measures.accuracy_deg for _, measures in (made.scores if made else [])]
    quality = {
        "CalibrationCount": sum(run.profile_name in (None, profile.name) for run in take.calibrations)
        or None,
        "AverageCalibrationError": profile.accuracy_deg,
        "MaximalCalibrationError": max((each for each in errors_deg if each is not None), default=None),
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
        "FovealProfile": _described(profile),
        "FovealWarnings": cautions(take),
        "Columns": list(_SAMPLE_COLUMNS),
        **_SAMPLE_COLUMNS,
    }


def _tsv(rows: Iterable[Sequence[object]]) -> bytes:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return round(value, 6)
        if isinstance(value, str):
            return f"'{value}" if value == _MISSING else inert(value)
        return _MISSING if value is None else value

    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()


def _gzip(rows: Iterator[Sequence[object]]) -> bytes:
    packed = io.BytesIO()
    # The validator takes a time in the header for a leak of the participant's visit.
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0) as file:
        while part := list(islice(rows, _ROWS_AT_ONCE)):
            file.write(_tsv(part))
    return packed.getvalue()


def _json(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
