"""A run's errors for each protocol and each person, with how far chance could have moved them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import hypot, isnan, nan
from statistics import fmean

import numpy as np
from numpy.random import Generator

from ...calibration.geometry import angle_between_deg
from ...calibration.sample import Sample
from ...common.arrays import Array
from ...common.plane import Point
from ..report import format_table
from .run import AccuracyRun
from .trials import Picture, Trial

EVERYONE = "all"
_RESAMPLINGS = 1000

# A trial's fixations, each as the sum of its frames' errors and their number.
_Fixations = Array


@dataclass(frozen=True)
class Row:
    """Each figure is a mean within each trial, and then over trials. NaN stands for nothing to average.

    Attributes:
        percent: A frame's error, of the screen's diagonal, as `trials.score` has it.
        interval: Holds `percent` with 95% confidence. With a rival, both are the difference from it.
        degrees: A valid frame's error as seen from the eyes, not clipped to the screen.
        fixation_percent, fixation_degrees: The same for the mean of successive frames at one target.
        within: The share of valid frames whose stated error reached the target.
    """

    protocol: str
    person: str
    percent: float
    interval: tuple[float, float]
    degrees: float
    fixation_percent: float
    fixation_degrees: float
    valid: float
    within: float


def summarise(trials: Sequence[Trial], run: AccuracyRun, rival: AccuracyRun | None = None) -> list[Row]:
    """With a `rival`, every figure is how much higher it is in `run`."""
    groups: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in sorted(trials, key=lambda trial: len({picture.target for picture in trial.calibration})):
        groups[trial.protocol][trial.test[0].person].append(trial)
    rows = []
    for protocol, people in groups.items():
        everyone = [(EVERYONE, list(people.values()))] if len(people) > 1 else []
        for person, chosen in everyone + [(name, [people[name]]) for name in sorted(people)]:
            flat = [trial for own in chosen for trial in own]
            figures = _figures(flat, run) - (_figures(flat, rival) if rival else 0)
            interval = _interval([[_fixation_sums(trial, run, rival) for trial in own] for own in chosen])
            percent, *others = figures.tolist()
            rows.append(Row(protocol, person, percent, interval, *others))
    return rows


def format_rows(rows: Sequence[Row], differences: bool = False) -> str:
    def cell(value: float, form: str = ".2f") -> str:
        return "-" if isnan(value) else format(value, "+" * differences + form)

    headings = (
        "protocol, person",
        "frame, %",
        "95% interval",
        "deg",
        "fixation, %",
        "deg",
        "valid",
        "within",
    )
    return format_table(
        headings,
        (
            [
                f"{row.protocol}, {row.person}",
                cell(row.percent),
                " to ".join(map(cell, row.interval)),
                *map(cell, (row.degrees, row.fixation_percent, row.fixation_degrees)),
                *(cell(share, ".0%") for share in (row.valid, row.within)),
            ]
            for row in rows
        ),
    )


def _figures(trials: Sequence[Trial], run: AccuracyRun) -> Array:
    by_trial = [list(_trial_figures(trial, run)) for trial in trials]
    return np.array([_mean([v for v in column if not isnan(v)]) for column in zip(*by_trial, strict=True)])


def _trial_figures(trial: Trial, run: AccuracyRun) -> Iterator[float]:
    def samples(pictures: list[Picture]) -> list[Sample]:
        return [each for picture in pictures if (each := run.samples[trial.name, picture.name]).valid]

    frames = [(picture, samples([picture])) for picture in trial.test]
    fixations = [(pictures[0], samples(pictures)) for pictures in _fixations(trial)]
    for looks in (frames, fixations):
        yield fmean(trial.error_percent(picture, _point(seen)) for picture, seen in looks)
        yield _mean([_error_deg(trial, picture, seen) for picture, seen in looks if seen])
    yield fmean(bool(seen) for _, seen in frames)
    yield _mean([_is_within(trial, picture, seen[0]) for picture, seen in frames if seen])


def _fixations(trial: Trial) -> list[list[Picture]]:
    return [
        list(run) for _, run in groupby(trial.test, lambda picture: (picture.path.parent, picture.target))
    ]


def _point(samples: list[Sample]) -> Point | None:
    points = [(each.x, each.y) for each in samples if each.x is not None and each.y is not None]
    return (fmean(x for x, _ in points), fmean(y for _, y in points)) if points else None


def _error_deg(trial: Trial, picture: Picture, samples: list[Sample]) -> float:
    eyes_mm = np.array([each.head_mm for each in samples]).mean(0)
    return float(
        angle_between_deg(*(trial.setup.point_mm(np.array([_point(samples), picture.target])) - eyes_mm))
    )


def _is_within(trial: Trial, picture: Picture, sample: Sample) -> bool:
    miss_mm = (np.array([sample.x, sample.y]) - picture.target) * trial.screen_mm
    return hypot(*miss_mm) <= (sample.error_mm or 0)


def _mean(values: Sequence[float]) -> float:
    return fmean(values) if values else nan


def _fixation_sums(trial: Trial, run: AccuracyRun, rival: AccuracyRun | None) -> _Fixations:
    def total(pictures: list[Picture], run: AccuracyRun) -> float:
        return sum(trial.error_percent(p, _point([run.samples[trial.name, p.name]])) for p in pictures)

    return np.array(
        [(total(each, run) - (total(each, rival) if rival else 0), len(each)) for each in _fixations(trial)]
    )


def _interval(people: list[list[_Fixations]]) -> tuple[float, float]:
    """A bootstrap at every level: people, their trials, and each trial's fixations."""
    random = np.random.default_rng(0)
    totals = np.array(
        [_resampled(random, np.array([_trial_means(random, t) for t in own])) for own in people]
    )
    counts = np.array([len(own) for own in people])
    drawn = random.integers(len(people), size=(len(people), _RESAMPLINGS))
    means = np.take_along_axis(totals, drawn, 0).sum(0) / counts[drawn].sum(0)
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return low, high


def _trial_means(random: Generator, fixations: _Fixations) -> Array:
    sums, counts = fixations[random.integers(len(fixations), size=(len(fixations), _RESAMPLINGS))].sum(0).T
    return sums / counts


def _resampled(random: Generator, means: Array) -> Array:
    """[trials, resamplings] to the sum over as many trials, drawn with replacement."""
    return np.take_along_axis(means, random.integers(len(means), size=means.shape), 0).sum(0)
