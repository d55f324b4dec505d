"""Straight lines that a few wild points cannot pull."""

import numpy as np

from ..common.arrays import Array


def theil_sen(xs: Array, ys: Array, min_run: float) -> tuple[float, float]:
    """The slope, from pairs that are at least `min_run` apart or else 1, and the height at zero."""
    runs, rises = xs[:, None] - xs, ys[:, None] - ys
    apart = runs > min_run
    slope = float(np.median(rises[apart] / runs[apart])) if apart.any() else 1.0
    return slope, float(np.median(ys - slope * xs))


def line_misses_deg(true_deg: Array, seen_deg: Array, judged_by: slice = slice(None)) -> Array:
    """How far each seen yaw and pitch lies from the line through those that it is `judged_by`."""
    misses_deg = np.empty_like(seen_deg)
    for axis in (0, 1):
        gain, offset_deg = theil_sen(true_deg[judged_by, axis], seen_deg[judged_by, axis], min_run=3.0)
        misses_deg[:, axis] = seen_deg[:, axis] - gain * true_deg[:, axis] - offset_deg
    return misses_deg
