"""A recording as one page that needs no script and no other file. docs/analysis.md defines its measures."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from html import escape
from pathlib import Path
from statistics import median

import numpy as np

from ...calibration.quality import Measures, measure_target
from ...common.errors import FovealError
from ...common.plane import size_text
from . import figures
from .cautions import cautions
from .history import Calibration, ProfileInUse
from .markup import degrees, table, warning_boxes, write_page
from .take import RecordingData
from .timeline import timeline
from .trial import WHOLE_SCREEN, Trial

_TEMPLATE_PATH = Path(__file__).with_name("report.html")
_MAX_LISTED = 1000
# Their median hardly changes with more, and an hour has ten thousand.
_MAX_MEASURED_FIXATIONS = 500
_MAX_LISTED_VALIDATIONS = 20
_MEASURE_HEADINGS = ("Accuracy", "RMS-S2S", "STD", "BCEA", "Data loss")


def trial_span(take: RecordingData, number: int) -> RecordingData:
    if not 1 <= number <= len(take.trials):
        raise FovealError(f"There is no trial {number}. The recording has {len(take.trials)}.")
    trial = take.trials[number - 1]
    span = replace(take.cut(trial.onset_s, trial.end_s), trials=[trial])
    if len(span.times_s) < 2:
        raise FovealError(f"Trial {number} holds fewer than two samples.")
    return span


def write_report(take: RecordingData, title: str, output: Path, stimulus: Path | None = None) -> None:
    """Replaces an earlier report, and no other file."""
    scene = _scene(take, stimulus)
    markers = [(f"{m.time_s - take.start_s:.3f} s", m.text) for m in take.markers[:_MAX_LISTED]]
    write_page(
        output,
        "foveal report",
        title,
        _TEMPLATE_PATH,
        summary=escape(_summary(take)),
        warnings=warning_boxes(cautions(take)),
        heat_map=figures.heat_map(figures.gaze_counts(take.points), scene),
        scan_path=figures.scan_path(take.fixations, take.start_s, scene),
        path_count=_shown_count(len(take.fixations), figures.MAX_PATH_FIXATIONS, "fixations"),
        off_screen=_off_screen(take),
        timeline=timeline(take),
        quality=table(("Measure", "Value"), _quality_rows(take)),
        validation="".join(_accuracy(take, profile) for profile in take.profiles[-_MAX_LISTED_VALIDATIONS:]),
        trials=_trials(take),
        marker_count=_shown_count(len(take.markers), _MAX_LISTED, "markers"),
        markers=table(("Time", "Text"), markers) if markers else "",
    )


def _scene(take: RecordingData, stimulus: Path | None) -> figures.Scene:
    """Only a span of one trial has one stimulus and one set of areas."""
    url = stimulus and figures.stimulus_url(stimulus)
    if len(take.trials) != 1:
        return figures.Scene(take.screen_mm, url)
    (trial,) = take.trials
    areas = {name: box for name, track in trial.areas.items() if (box := track.first_box)}
    return figures.Scene(take.screen_mm, url, trial.stimulus_box.first_box or WHOLE_SCREEN, areas)


def _summary(take: RecordingData) -> str:
    from_s, to_s = (max(time_s - take.start_s, 0) for time_s in (take.from_s, take.to_s))
    distance = f", seen from {take.viewing.distance_mm:.0f} mm" if take.viewing else ""
    return (
        f"From {from_s:.1f} s to {to_s:.1f} s, on a screen of {size_text(take.screen_mm)} mm{distance}. "
        f"Profile: {'; then '.join(map(str, take.profiles[:_MAX_LISTED_VALIDATIONS]))}."
    )


def _off_screen(take: RecordingData) -> str:
    drawn = take.fixations[: figures.MAX_PATH_FIXATIONS]
    count = sum(not figures.is_on_screen(fixation) for fixation in drawn)
    if not count:
        return ""
    cause = " The person looked elsewhere, or the calibration or the screen's size is wrong."
    return f"Off the screen: {count}, drawn hollow at its edge.{cause if count > len(drawn) / 2 else ''}"


def _quality_rows(take: RecordingData) -> Iterable[tuple[str, str]]:
    valid_count = int(take.valid.sum())
    yield "Samples", f"{len(take.times_s):,}"
    yield "Valid samples a second", f"{valid_count / take.duration_s:.1f}"
    yield "Data loss, of the time", f"{take.loss:.1%}"
    yield "Data loss, of the samples", f"{1 - take.valid.mean():.1%}"
    for reason, count in Counter(take.reasons[~take.valid]).most_common(12):
        yield f"\N{EM SPACE}{reason}", f"{count / len(take.times_s):.1%}"
    if rate_hz := take.nominal_rate_hz:
        loss = max(1 - valid_count / (take.duration_s * rate_hz), 0)
        yield f"Data loss, of the camera's {rate_hz:.3g} frames a second", f"{loss:.1%}"
    if valid_count:
        off_screen = ((take.points < 0) | (take.points > 1)).any(axis=1)
        yield "Valid gaze off the screen", f"{off_screen.sum() / valid_count:.1%}"
    precisions = _fixation_measures(take)
    for label, name in (("RMS-S2S", "rms_s2s_deg"), ("STD", "std_deg")):
        known = [value for measures in precisions if (value := getattr(measures, name)) is not None]
        yield f"Precision in the median fixation, {label}", degrees(median(known) if known else None)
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


def _accuracy(take: RecordingData, profile: ProfileInUse) -> str:
    made, checks = take.history.run_that_made(profile), take.history.checks_of(profile)
    rows = _run_rows(take, "Calibration", made) if made else []
    if profile.validation and not made:
        rows.append(_measure_row("When it was made", profile.validation))
    rows += [row for check in checks[-_MAX_LISTED_VALIDATIONS:] for row in _run_rows(take, "Check", check)]
    heading = f"<p>Profile: {escape(str(profile))}.</p>"
    if not rows:
        return f"{heading}<p>No validation is on record, so the accuracy is not known.</p>"
    unchecked = "" if made or checks else "<p>Nothing in this recording checks that it still holds.</p>"
    return heading + table(("Validation", *_MEASURE_HEADINGS), rows) + unchecked


def _run_rows(take: RecordingData, kind: str, run: Calibration) -> list[tuple[str, ...]]:
    assert run.mean is not None
    targets = [_measure_row(f"\N{EM SPACE}target {x:.3g}, {y:.3g}", score) for (x, y), score in run.scores]
    return [_measure_row(f"{kind} at {run.time_s - take.start_s:.1f} s", run.mean), *targets]


def _measure_row(name: str, measures: Measures) -> tuple[str, ...]:
    angles = map(degrees, (measures.accuracy_deg, measures.rms_s2s_deg, measures.std_deg))
    return name, *angles, degrees(measures.bcea_deg2, " deg²"), f"{measures.data_loss or 0:.1%}"


def _trials(take: RecordingData) -> str:
    def row(trial: Trial) -> tuple[str, ...]:
        codes = ", ".join(f"{name}: {code}" for name, code in trial.codes.items())
        lasted = f"{trial.duration_s:.3f} s" + ("" if trial.completed else ", broken off")
        when = f"{trial.onset_s - take.start_s:.3f} s"
        return str(trial.number), when, lasted, trial.participant or "", trial.stimulus or "", codes

    if not take.trials:
        return ""
    headings = ("Trial", "Onset", "Lasted", "Participant", "Stimulus", "Conditions and results")
    count = _shown_count(len(take.trials), _MAX_LISTED, "trials")
    listed = table(headings, map(row, take.trials[:_MAX_LISTED]))
    return f'<section id="trials" class="words"><h2>Trials</h2><p>{count}</p>{listed}</section>'


def _shown_count(count: int, limit: int, things: str) -> str:
    if count <= limit:
        return f"{things.capitalize()}: {count:,}."
    return f"The first {limit:,} of {count:,} {things}. Choose others with --from-s and --to-s."
