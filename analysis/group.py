"""The group's result: looks over time, and whether one of two areas is preferred, and from when."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..common.arrays import Array
from ..common.errors import FovealError
from ..device.analysis.trial import code_text
from . import inference
from .inference import ALPHA, MIN_PARTICIPANTS, Estimate
from .study import MeasuredTrial, grouped

ALL_TRIALS = "all trials"
MAX_DRAWN_AREAS = 8
MAX_LEVELS = 12
# A condition with more is an item's name, and is not split by unless asked.
_MAX_UNASKED_LEVELS = 4
_LOOK_COLUMNS = {
    "group": pl.String,
    "participant": pl.String,
    "area": pl.String,
    "time_s": float,
    "share": float,
}


@dataclass(frozen=True)
class Finding:
    """`measure` is "preference", "onset_s", "preference_after_onset" or "difference", for `area`."""

    group: str
    measure: str
    area: str
    other_area: str
    estimate: Estimate
    span_s: tuple[float, float] | None = None


@dataclass(frozen=True)
class GroupResult:
    """
    Attributes:
        looks: A row for each group, participant, area and bin: the share of gaze that was in the area.
        curves: The same as a `share`, `low` and `high` across `participants`.
        compared: The two areas that `findings` are about.
    """

    groups: dict[str, list[MeasuredTrial]]
    areas: list[str]
    looks: pl.DataFrame
    curves: pl.DataFrame
    compared: tuple[str, str] | None
    findings: list[Finding]


def group_result(
    trials: Sequence[MeasuredTrial], bin_s: float, by: Sequence[str], compare: tuple[str, str] | None
) -> GroupResult:
    used = Counter(area for trial in trials for area in trial.looks)
    if trials and (unknown := [area for area in compare or () if area not in used]):
        raise FovealError(f"No trial that was kept has an area {unknown[0]!r}. There are: {_listed(used)}.")
    areas = list(dict.fromkeys([*(compare or ()), *(area for area, _ in used.most_common())]))[
        :MAX_DRAWN_AREAS
    ]
    compared = (areas[0], areas[1]) if compare or len(used) == 2 else None
    levels = _levels(trials, by)
    groups = {ALL_TRIALS: list(trials), **levels}
    findings = []
    for name, members in groups.items() if compared else ():
        assert compared is not None
        findings += _findings(name, members, compared, bin_s, count_of_tests(name, groups))
    if compared and len(levels) == 2:
        findings += _contrast(levels, compared)
    frames = [each for name, members in groups.items() for each in _looks(name, members, areas, bin_s)]
    looks = pl.concat([pl.DataFrame(schema=_LOOK_COLUMNS), *frames])
    return GroupResult(groups, areas, looks, _curves(looks), compared, findings)


def count_of_tests(group: str, groups: Sized) -> int:
    """Each level of a condition is one of several tests, and all trials together are one."""
    return 1 if group == ALL_TRIALS else len(groups) - 1


def _levels(trials: Sequence[MeasuredTrial], by: Sequence[str]) -> dict[str, list[MeasuredTrial]]:
    def split(names: Sequence[str]) -> dict[str, list[MeasuredTrial]]:
        def level(trial: MeasuredTrial) -> str:
            codes = {"stimulus": trial.stimulus, **trial.codes}
            return ", ".join(f"{name}: {code_text(codes.get(name)) or 'none'}" for name in names)

        return dict(sorted(grouped(trials, level).items()))

    if not by:
        splits = (
            split([name]) for name in dict.fromkeys(name for each in trials for name in each.conditions)
        )
        return next((levels for levels in splits if 2 <= len(levels) <= _MAX_UNASKED_LEVELS), {})
    known = dict.fromkeys(["stimulus", *(name for trial in trials for name in trial.codes)])
    if trials and (unknown := [name for name in by if name not in known]):
        raise FovealError(
            f"No trial that was kept has a condition {unknown[0]!r}. There are: {_listed(known)}."
        )
    if len(levels := split(by)) > MAX_LEVELS:
        raise FovealError(f"--by makes {len(levels)} groups, and at most {MAX_LEVELS} can be shown.")
    return levels


def _listed(names: Iterable[str]) -> str:
    return f"{', '.join(names) or 'none':.300}"


def _by_participant(trials: Sequence[MeasuredTrial], areas: Sequence[str]) -> dict[str, list[MeasuredTrial]]:
    """Only the trials that have all of these areas."""
    having = [trial for trial in trials if all(area in trial.looks for area in areas)]
    return grouped(having, lambda trial: trial.participant)


def _courses_s(trials: Sequence[MeasuredTrial], areas: Sequence[str]) -> tuple[list[str], Array]:
    """By participant, then by area with all gaze last, then by bin, until fewer than half have gaze."""
    own = _by_participant(trials, areas)
    bin_count = max((trial.course_s.shape[1] for each in own.values() for trial in each), default=0)
    sums_s = np.zeros((len(own), len(areas) + 1, bin_count))
    for sum_s, each in zip(sums_s, own.values(), strict=True):
        for trial in each:
            rows = [*map(list(trial.looks).index, areas), -1]
            sum_s[:, : trial.course_s.shape[1]] += trial.course_s[rows]
    common = np.flatnonzero((sums_s[:, -1] > 0).sum(axis=0) >= len(own) / 2)
    return list(own), sums_s[..., : common.max(initial=-1) + 1]


def _looks(
    group: str, trials: Sequence[MeasuredTrial], areas: list[str], bin_s: float
) -> Iterator[pl.DataFrame]:
    for area in areas:
        participants, sums_s = _courses_s(trials, [area])
        who, bins = np.nonzero(sums_s[:, 1])
        if len(who):
            shares = sums_s[who, 0, bins] / sums_s[who, 1, bins]
            columns = (
                group,
                pl.Series(participants).gather(who),
                area,
                ((bins + 0.5) * bin_s).round(6),
                shares,
            )
            yield pl.DataFrame(dict(zip(_LOOK_COLUMNS, columns, strict=True)))


def _curves(looks: pl.DataFrame) -> pl.DataFrame:
    share = pl.col("share")
    means = looks.group_by("group", "area", "time_s").agg(
        share.mean(), spread=share.std(), participants=pl.len()
    )
    counts = means["participants"].to_numpy().astype(float)
    half = pl.Series(inference.half_widths(means["spread"].to_numpy(), counts)).fill_nan(None)
    bounded = means.with_columns(low=(share - half).clip(0, 1), high=(share + half).clip(0, 1))
    return bounded.drop("spread").sort("group", "area", "time_s")


def _preferences(trials: Sequence[MeasuredTrial], areas: tuple[str, str]) -> dict[str, float]:
    """Of each participant's dwell on the two, the share that was on the first."""
    dwells_s = {
        participant: [sum(trial.looks[area].dwell_s for trial in own) for area in areas]
        for participant, own in _by_participant(trials, areas).items()
    }
    return {name: first / (first + second) for name, (first, second) in dwells_s.items() if first + second}


def _findings(
    group: str, trials: Sequence[MeasuredTrial], areas: tuple[str, str], bin_s: float, tests: int
) -> Iterator[Finding]:
    """Bonferroni's correction multiplies each p by `tests`."""
    shares = np.array(list(_preferences(trials, areas).values()))
    if len(shares) < MIN_PARTICIPANTS:
        return
    whole = inference.share_against_a_half(shares)
    yield Finding(group, "preference", *areas, replace(whole, p=whole.p and min(whole.p * tests, 1)))

    first_s, second_s, gaze_s = _courses_s(trials, areas)[1].transpose(1, 0, 2)
    differences = (first_s - second_s) / np.where(gaze_s > 0, gaze_s, 1)
    earlier_end = 0
    for cluster in inference.clusters(differences) if differences.size else ():
        if cluster.p * tests >= ALPHA:
            continue
        ordered = (areas[0], areas[1]) if cluster.sign > 0 else (areas[1], areas[0])
        step = inference.step_onset(cluster.sign * differences[:, earlier_end : cluster.end])
        onset_s, low_s, high_s = ((earlier_end + each) * bin_s for each in (step.value, step.low, step.high))
        span_s = onset_s, cluster.end * bin_s
        onset = Estimate(onset_s, low_s, high_s, cluster.p * tests, step.participants)
        yield Finding(group, "onset_s", *ordered, onset, span_s)

        after = slice(earlier_end + round(step.value), cluster.end)
        won_s, lost_s = (each[:, after].sum(axis=1) for each in (first_s, second_s)[:: cluster.sign])
        looked = won_s + lost_s > 0
        # The span was chosen for its difference, so a test within it would mean nothing.
        within = replace(inference.share_against_a_half(won_s[looked] / (won_s + lost_s)[looked]), p=None)
        yield Finding(group, "preference_after_onset", *ordered, within, span_s)
        earlier_end = cluster.end


def _contrast(levels: dict[str, list[MeasuredTrial]], areas: tuple[str, str]) -> Iterator[Finding]:
    first, second = (_preferences(trials, areas) for trials in levels.values())
    both = [name for name in first if name in second]
    if len(both) >= MIN_PARTICIPANTS:
        estimate = inference.mean_against(np.array([first[name] - second[name] for name in both]), 0)
    elif not both and min(len(first), len(second)) >= MIN_PARTICIPANTS:
        estimate = inference.difference_between(*(np.array(list(each.values())) for each in (first, second)))
    else:
        return
    yield Finding(" minus ".join(levels), "difference", *areas, estimate)
