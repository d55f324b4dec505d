"""A recording as one page that needs no script and no other file. docs/report.md defines its measures."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from statistics import median
from string import Template

import numpy as np

from ...calibration.quality import Measures, measure_target
from ...common.arrays import Array
from ...common.files import check_replaces_own_kind, whole_file
from ...common.plane import size_text
from . import figures
from .take import RecordingData

_TEMPLATE_PATH = Path(__file__).with_name("report.html")
_SIGNATURE = '<!doctype html>\n<meta name="generator" content="foveal report">'
_MAX_LISTED_MARKERS = 1000
# Their median hardly changes with more, and an hour has ten thousand.
_MAX_MEASURED_FIXATIONS = 500
_MAX_LISTED_CALIBRATIONS = 20
_MEASURE_HEADINGS = ("Accuracy", "RMS-S2S", "STD", "BCEA", "Data loss")


def write_report(take: RecordingData, title: str, output: Path, stimulus: Array | None = None) -> None:
    """Replaces an earlier report, and no other file."""
    check_replaces_own_kind(output, _SIGNATURE)
    backdrop_url = None if stimulus is None else figures.stimulus_url(stimulus)
    markers = [(f"{m.time_s - take.start_s:.3f} s", m.text) for m in take.markers[:_MAX_LISTED_MARKERS]]
    page = Template(_TEMPLATE_PATH.read_text(encoding="utf-8")).substitute(
        title=escape(title),
        summary=_summary(take),
        warnings="".join(f'<p class="warning">{warning}</p>' for warning in _warnings(take)),
        heat_map=figures.heat_map(take, backdrop_url),
        scan_path=figures.scan_path(take, backdrop_url),
        path_count=_shown_count(len(take.fixations), figures.MAX_PATH_FIXATIONS, "fixations"),
        timeline=figures.timeline(take),
        quality=_table(("Measure", "Value"), _quality_rows(take)),
        validation=_validation(take),
        marker_count=_shown_count(len(take.markers), _MAX_LISTED_MARKERS, "markers"),
        markers=_table(("Time", "Text"), markers) if markers else "",
    )
    # As private as the recording.
    with whole_file(output, private=True) as file:
        file.write(page.encode(errors="replace"))


def _summary(take: RecordingData) -> str:
    from_s, to_s = (max(time_s - take.start_s, 0) for time_s in take.times_s[[0, -1]])
    distance = f", seen from {take.viewing.distance_mm:.0f} mm" if take.viewing else ""
    return f"From {from_s:.1f} s to {to_s:.1f} s, on a screen of {size_text(take.screen_mm)} mm{distance}."


def _warnings(take: RecordingData) -> Iterable[str]:
    if not take.profiles[-1].calibrated:
        yield "The tracker was not calibrated, so gaze may be off by many degrees."
    if take.screen_assumed:
        yield "The screen's size was assumed, so positions and angles may be wrong."
    if len(take.profiles) > 1:
        changed_s = take.profiles[-1].from_s - take.start_s
        yield f"The calibration changed at {changed_s:.1f} s. Earlier gaze had another."


def _quality_rows(take: RecordingData) -> Iterable[tuple[str, str]]:
    valid_count = int(take.valid.sum())
    yield "Samples", f"{len(take.times_s):,}"
    yield "Valid samples a second", f"{valid_count / take.duration_s:.1f}"
    yield "Data loss, of the samples", f"{1 - take.valid.mean():.1%}"
    for reason, count in Counter(take.reasons[~take.valid]).most_common(12):
        yield f"\N{EM SPACE}{reason}", f"{count / len(take.times_s):.1%}"
    if rate_hz := take.nominal_rate_hz:
        loss = max(1 - valid_count / (take.duration_s * rate_hz), 0)
        yield f"Data loss, of the camera's {rate_hz:.3g} frames a second", f"{loss:.1%}"
    if valid_count:
        off_screen = (np.abs(take.points[take.valid] - 0.5) > 0.5).any(axis=1)
        yield "Valid gaze off the screen", f"{off_screen.mean():.1%}"
    precisions = _fixation_measures(take)
    for label, name in (("RMS-S2S", "rms_s2s_deg"), ("STD", "std_deg")):
        known = [value for measures in precisions if (value := getattr(measures, name)) is not None]
        yield f"Precision in the median fixation, {label}", _degrees(median(known) if known else None)
    for label, events in (("Fixations", take.fixations), ("Blinks", take.blinks)):
        usual = f", median {median(event.duration_s for event in events):.2f} s" if events else ""
        yield label, f"{len(events):,}{usual}"


def _fixation_measures(take: RecordingData) -> list[Measures]:
    if take.viewing is None:
        return []
    measured = []
    for fixation in take.fixations[:: math.ceil(len(take.fixations) / _MAX_MEASURED_FIXATIONS) or 1]:
        # Stored times are rounded, so each end has a margin.
        span_s = fixation.time_s + np.array([0, fixation.duration_s]) + take.step_s * np.array([-0.1, 0.1])
        inside = take.points[slice(*np.searchsorted(take.times_s, span_s))].tolist()
        points = [None if math.isnan(x) else (x, y) for x, y in inside]
        duration_s = fixation.duration_s + take.step_s
        measured.append(measure_target((fixation.x, fixation.y), points, duration_s, take.viewing).measures)
    return measured


def _validation(take: RecordingData) -> str:
    rows = []
    for run in take.calibrations[-_MAX_LISTED_CALIBRATIONS:]:
        if run.mean:
            rows.append(_measure_row(f"Calibration at {run.time_s - take.start_s:.1f} s", run.mean))
        rows += [_measure_row(f"\N{EM SPACE}target {x:g}, {y:g}", score) for (x, y), score in run.scores]
    if not rows and take.validation:
        rows.append(_measure_row("The profile, when it was made", take.validation))
    if not rows:
        return "<p>No validation is on record, so the accuracy is not known.</p>"
    return _table(("Validation", *_MEASURE_HEADINGS), rows)


def _measure_row(name: str, measures: Measures) -> tuple[str, ...]:
    angles = map(_degrees, (measures.accuracy_deg, measures.rms_s2s_deg, measures.std_deg))
    return name, *angles, _degrees(measures.bcea_deg2, " deg²"), f"{measures.data_loss or 0:.1%}"


def _degrees(value: float | None, unit: str = "°") -> str:
    return "not known" if value is None else f"{value:.2f}{unit}"


def _shown_count(count: int, limit: int, things: str) -> str:
    if count <= limit:
        return f"{things.capitalize()}: {count:,}."
    return f"The first {limit:,} of {count:,} {things}. Choose others with --from-s and --to-s."


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<table>{line('th', headings)}{''.join(line('td', row) for row in rows)}</table>"
