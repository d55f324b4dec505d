"""Statistics across participants. Each participant counts once, however many trials they gave."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import stats

from ..common.arrays import Array

ALPHA = 0.05
MIN_PARTICIPANTS = 3
_RESAMPLES = 4999
_RESAMPLES_AT_ONCE = 250


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval. `p` is None where nothing is tested."""

    value: float
    low: float
    high: float
    p: float | None
    participants: int


@dataclass(frozen=True)
class Cluster:
    """A run of bins, from `first` to before `end`, in which a difference has one sign."""

    first: int
    end: int
    sign: int
    p: float


def mean_against(values: Array, expected: float) -> Estimate:
    return _t_test(lambda: stats.ttest_1samp(values, expected), float(values.mean()), len(values))


def share_against_a_half(shares: Array) -> Estimate:
    """With few participants, a t-interval may reach past what a share can be."""
    estimate = mean_against(shares, 0.5)
    return replace(estimate, low=max(estimate.low, 0.0), high=min(estimate.high, 1.0))


def difference_between(first: Array, second: Array) -> Estimate:
    """Of separate people, by Welch's test."""
    difference = float(first.mean() - second.mean())
    return _t_test(
        lambda: stats.ttest_ind(first, second, equal_var=False), difference, len(first) + len(second)
    )


def _t_test(test: Callable[[], Any], value: float, count: int) -> Estimate:
    # SciPy warns of values that are all the same. They have no spread, and so no test.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = test()
        low, high = result.confidence_interval(1 - ALPHA)
    if not high - low > 1e-9:
        return Estimate(value, value, value, None, count)
    return Estimate(value, float(low), float(high), float(result.pvalue), count)


def half_widths(deviations: Array, counts: Array) -> Array:
    """Of the 95% intervals of means."""
    return stats.t.ppf(1 - ALPHA / 2, counts - 1) * deviations / np.sqrt(counts)


def clusters(differences: Array) -> list[Cluster]:
    """The cluster-based permutation test of Maris and Oostenveld (2007), on a row of bins a participant.

    If nothing differs, each participant's row is as likely with its sign turned.
    """
    count, squares = len(differences), (differences**2).sum(axis=0)
    threshold = stats.t.ppf(1 - ALPHA / 2, count - 1)

    def t_values(signs: Array) -> Array:
        means = signs @ differences / count
        values = means / np.sqrt(np.maximum((squares / count - means**2) / (count - 1), 1e-6))
        return np.where(np.abs(values) > threshold, values, 0)

    def largest_mass(signs: Array, axis: int) -> Array:
        values = t_values(np.moveaxis(signs, axis, -1))
        return np.maximum(*(_running_masses(np.maximum(sign * values, 0)).max(axis=-1) for sign in (1, -1)))

    null = stats.permutation_test(
        (np.ones(count),),
        largest_mass,
        permutation_type="samples",
        n_resamples=_RESAMPLES,
        batch=_RESAMPLES_AT_ONCE,
        rng=0,
    ).null_distribution
    observed = t_values(np.ones(count))
    edges = np.flatnonzero(np.diff(np.sign(observed), prepend=0, append=0)).tolist()
    masses = [(first, end, float(observed[first:end].sum())) for first, end in pairwise(edges)]
    return [
        Cluster(
            first, end, int(np.sign(mass)), float(((null >= abs(mass) - 1e-6).sum() + 1) / (len(null) + 1))
        )
        for first, end, mass in masses
        if mass
    ]


def participants_for_a_cluster(tests: int) -> int:
    """With fewer, no data can reach ALPHA: two of the changes of sign always do as well as none."""
    return next(count for count in range(1, 64) if tests * 3 / (2**count + 1) < ALPHA)


def _running_masses(values: Array) -> Array:
    """The sum so far of each run of positive values."""
    totals = values.cumsum(axis=-1)
    return totals - np.maximum.accumulate(np.where(values == 0, totals, 0), axis=-1)


def step_onset(differences: Array) -> Estimate:
    """The bin at which a step from zero best fits the mean of the rows, with a bootstrap's interval.

    A cluster's own first bin is no estimate of this: it comes earlier the more data there is.
    """
    count, bins_left = len(differences), np.arange(differences.shape[1], 0, -1)
    sums_to_end = differences[:, ::-1].cumsum(axis=1)[:, ::-1]

    def onset(rows: Array) -> float:
        return float(np.argmax(sums_to_end[rows].sum(axis=0) / np.sqrt(bins_left)))

    rows = np.arange(count)
    interval = stats.bootstrap((rows,), onset, vectorized=False, n_resamples=1999, method="percentile", rng=0)
    low, high = interval.confidence_interval
    # It is known no better than to its bin.
    return Estimate(onset(rows), max(float(low) - 0.5, 0), float(high) + 0.5, None, count)
