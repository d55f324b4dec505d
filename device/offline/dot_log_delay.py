"""Finds how long after a log's times the eyes in a video follow its dot."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...calibration.acceptance import CalibrationError, describe_left_out
from ...calibration.observation import Observation
from ...calibration.routine.frame_selection import captured_s, gaze_deg
from ...common.arrays import Array
from ...common.plane import Size
from .dot_log import DotLog

SEARCH_S = 10.0
_STEP_S = 0.02
_MIN_FRAMES = 6
_MAX_FRAMES = 4000
_MIN_MATCH = 0.4
# A dot that sweeps to and fro matches about as well a whole sweep later.
_AS_GOOD_SHARE = 0.95
_OTHER_PEAK_S = 1.0
# Among so many delays, a wrong log matches a mirrored video fairly well by chance.
_MIRRORED_BY, _MIN_MIRRORED_MATCH = 0.15, 0.75


class Delay(NamedTuple):
    """What to add to the log's times. It includes the time that eyes take to react."""

    delay_s: float
    ambiguous: bool


def find_delay(log: DotLog, frames: Sequence[Observation], screen_mm: Size, expected_s: float) -> Delay:
    """Of those within SEARCH_S of `expected_s`, the one at which the gaze correlates best with the dot."""
    usable = [frame for frame in frames if frame.usable]
    if len(usable) < _MIN_FRAMES:
        seen = Counter(frame.reason for frame in frames if frame.reason)
        raise CalibrationError(
            f"the eyes could not be read while the dot was shown ({describe_left_out(seen)})"
        )
    usable = usable[:: len(usable) // _MAX_FRAMES + 1]
    times_s = np.array([captured_s(frame) for frame in usable])
    # Pitch is up, and a screen's y is down. A glance away must not outweigh the dots.
    gazes = gaze_deg(usable) * (1, -1)
    gazes = gazes.clip(*np.percentile(gazes, (2, 98), axis=0))
    delays_s = expected_s + np.arange(-SEARCH_S, SEARCH_S + _STEP_S, _STEP_S)
    by_axis = np.array([_correlations(log.at(times_s - each_s) * screen_mm, gazes) for each_s in delays_s])
    # A few dots at the video's edge may match well by chance.
    first, last = (log.share_shown_by(captured_s(frames[end]) - delays_s) for end in (0, -1))
    covered = (last - first).clip(0)
    by_axis *= np.sqrt(covered)[:, None]
    matches, mirrored = by_axis.sum(axis=1), by_axis @ (-1, 1)

    if mirrored.max() > max(matches.max() + _MIRRORED_BY, _MIN_MIRRORED_MATCH):
        raise CalibrationError("the eyes went left when the dot went right. The video may need --flip")
    if matches.max() < _MIN_MATCH and covered.max() < 0.5:
        raise CalibrationError(
            f"the video holds only {covered.max():.0%} of the time for which {log.path.name} shows its dot. "
            "Check the log's times, or leave out its rows that are not in the video"
        )
    if matches.max() < _MIN_MATCH:
        raise CalibrationError(
            f"the eyes do not follow the dot of {log.path.name} at any delay from {delays_s[0]:.0f} to "
            f"{delays_s[-1]:.0f} s. If the log and the video belong together, give a rough --delay-s"
        )
    peaks = _peaks(matches)
    nearest = min(peaks, key=lambda peak: abs(delays_s[peak] - expected_s))
    return Delay(round(float(delays_s[nearest]), 2), len(peaks) > 1)


def _correlations(dots_mm: Array, gazes_deg: Array) -> Array:
    """Each axis's part of one correlation, so an axis along which the dot hardly moves hardly counts."""
    shown = ~np.isnan(dots_mm[:, 0])
    if shown.sum() < _MIN_FRAMES:
        return np.zeros(2)
    dots_mm, gazes_deg = (each[shown] - each[shown].mean(axis=0) for each in (dots_mm, gazes_deg))
    return (dots_mm * gazes_deg).sum(axis=0) / np.sqrt((dots_mm**2).sum() * (gazes_deg**2).sum() + 1e-9)


def _peaks(matches: Array) -> list[int]:
    """The best of each run of good ones. Delays within one frame tie, and the middle one is taken."""
    good = np.flatnonzero(matches >= _AS_GOOD_SHARE * matches.max())
    runs = np.split(good, np.flatnonzero(np.diff(good) * _STEP_S > _OTHER_PEAK_S) + 1)
    return [int(np.median(run[matches[run] >= matches[run].max() - 1e-9])) for run in runs]
