"""The tidy tables: one row an observation, one column a variable. See docs/analysis.md."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from statistics import fmean
from typing import IO, Any

import numpy as np
import polars as pl

from ..common.arrays import Array
from ..device.analysis.trial import code_columns, code_text
from .group import Finding
from .study import Measured, MeasuredTrial, Study

_DECIMALS = 6
# A long recording's whole table would take several times the memory of the recording.
_ROWS_AT_ONCE = 100_000
# A spreadsheet takes +animate for a formula too. Only a number and a lone sign reach it as they are.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?([eE][+-]?\d+)?$) *[=+@-].")
_TRIAL_FACTS = ("participant", "trial", "recording", "onset_s", "duration_s", "stimulus")
_TRIAL_MEASURES = (
    *("area", "dwell_s", "dwell_share", "first_look_s", "visits", "fixations"),
    *("loss", "error_deg", "excluded", "exclusion"),
)
_FINDING_COLUMNS = (
    *(
        "group",
        "measure",
        "area",
        "other_area",
        "value",
        "low",
        "high",
        "p",
        "participants",
        "from_s",
        "to_s",
    ),
)


def write_rows(table: pl.DataFrame, file: IO[bytes]) -> None:
    """After those that are in the file. Text stays text in a spreadsheet, and true and false are 1 and 0."""
    for name in table.select(pl.col(pl.String)).columns:
        texts = table[name].drop_nulls().unique()
        if changed := {text: f"'{text}" for text in texts if _FORMULA.match(text)}:
            table = table.with_columns(pl.col(name).replace(changed))
    numbers = pl.col(pl.Float32, pl.Float64).exclude("p").cast(pl.Float64).round(_DECIMALS).fill_nan(None)
    table = table.with_columns(numbers, pl.col(pl.Boolean).cast(pl.Int8))
    table = table.rename({name: f"'{name}" for name in table.columns if _FORMULA.match(name)})
    file.write(table.write_csv(include_header=not file.tell()).encode())


def samples_tables(measured: Measured) -> Iterator[pl.DataFrame]:
    spans = [gaze.span for _, gaze in measured]
    x, y = np.concatenate([span.points for span in spans]).T
    return _placed(
        measured,
        [gaze.areas for _, gaze in measured],
        time_s=np.concatenate([gaze.times_s for _, gaze in measured]),
        x=x,
        y=y,
        valid=~np.isnan(x),
        reason=np.concatenate([span.reasons for span in spans]),
        error_deg=np.concatenate([span.errors_deg for span in spans]).astype(float).round(2),
    )


def fixations_tables(measured: Measured) -> Iterator[pl.DataFrame]:
    onset_s, duration_s, x, y = np.concatenate([gaze.fixations for _, gaze in measured]).T
    areas = [gaze.fixation_areas for _, gaze in measured]
    return _placed(measured, areas, onset_s=onset_s, duration_s=duration_s, x=x, y=y)


def _placed(measured: Measured, areas: Sequence[Array], **columns: Array) -> Iterator[pl.DataFrame]:
    """One table, in parts. `areas` has, for each trial, each row's index into its areas."""
    trials = [trial for trial, _ in measured]
    owners = np.repeat(np.arange(len(trials)), [len(each) for each in areas])
    # Each trial's names follow a None, which is at its index for no area.
    names = [name for trial in trials for name in (None, *trial.looks)]
    firsts = np.cumsum([1, *(len(trial.looks) + 1 for trial in trials)])
    participants = pl.Series([trial.participant for trial in trials])
    numbers, indices = np.array([trial.number for trial in trials]), np.concatenate(areas)
    for first in range(0, max(len(owners), 1), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        yield pl.DataFrame(
            {
                "participant": participants.gather(owners[part]),
                "trial": numbers[owners[part]],
                **{name: _column(values[part]) for name, values in columns.items()},
                "area": pl.Series(names, dtype=pl.String).gather(firsts[owners[part]] + indices[part]),
            }
        )


def _column(values: Array) -> Array | pl.Series:
    return pl.Series(values.tolist(), dtype=pl.String).replace("", None) if values.dtype == object else values


def trials_table(trials: Sequence[MeasuredTrial]) -> pl.DataFrame:
    codes = code_columns(
        (name for trial in trials for name in trial.codes), (*_TRIAL_FACTS, *_TRIAL_MEASURES)
    )
    rows = []
    for trial in trials:
        facts = (
            trial.participant,
            trial.number,
            trial.recording,
            trial.onset_s,
            trial.duration_s,
            trial.stimulus,
        )
        texts = [code_text(trial.codes.get(name)) for name in codes]
        quality = trial.loss, trial.error_deg, trial.exclusion is not None, trial.exclusion
        areas = [
            (name, each.dwell_s, each.dwell_s / trial.gaze_s if trial.gaze_s else None, *astuple(each)[1:])
            for name, each in trial.looks.items()
        ]
        rows += [(*facts, *texts, *area, *quality) for area in areas or [(None,) * 6]]
    return _table(rows, [*_TRIAL_FACTS, *codes.values(), *_TRIAL_MEASURES])


def participants_table(study: Study) -> pl.DataFrame:
    def row(name: str, trials: list[MeasuredTrial]) -> dict[str, Any]:
        rules = Counter(trial.exclusion for trial in trials if trial.exclusion not in (None, "participant"))
        kept_count = sum(trial.exclusion is None for trial in trials)
        return {
            "participant": name,
            "profile": "; ".join(map(str, dict.fromkeys(trial.profile for trial in trials))),
            "trials": len(trials),
            "trials_kept": kept_count,
            "loss": fmean(trial.loss for trial in trials),
            "error_deg": max((each.error_deg for each in trials if each.error_deg is not None), default=None),
            "excluded": not kept_count,
            "exclusions": ", ".join(f"{rule}: {count}" for rule, count in rules.most_common()) or None,
        }

    return pl.DataFrame([row(*each) for each in study.by_participant().items()], infer_schema_length=None)


def findings_table(findings: Iterable[Finding]) -> pl.DataFrame:
    rows = [
        (
            each.group,
            each.measure,
            each.area,
            each.other_area,
            *astuple(each.estimate),
            *(each.span_s or (None, None)),
        )
        for each in findings
    ]
    return _table(rows, _FINDING_COLUMNS)


def _table(rows: list[tuple[Any, ...]], columns: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(rows, list(columns), orient="row", infer_schema_length=None)
