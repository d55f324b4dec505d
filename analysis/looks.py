"""Where the eyes were in one trial. docs/analysis.md defines each measure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..calibration.sample import MAX_GAP_S
from ..common.arrays import Array
from ..device.analysis.take import RecordingData
from ..device.analysis.trial import Trial
from ..device.stream.events import MIN_FIXATION_S

NO_AREA = -1
MAX_BINS = 1200


@dataclass(frozen=True, slots=True)
class AreaLooks:
    dwell_s: float
    first_look_s: float | None
    visits: int
    fixations: int


def areas_at(trial: Trial, times_s: Array, points: Array) -> Array:
    """For each point, the index of the smallest area that holds it at its time from the onset."""
    found, smallest = np.full(len(points), NO_AREA), np.full(len(points), np.inf)
    x, y = points.T
    for index, track in enumerate(trial.areas.values()):
        left, top, right, bottom = track.at(times_s).T
        size = (right - left) * (bottom - top)
        holds = (left <= x) & (x < right) & (top <= y) & (y < bottom) & (size < smallest)
        found[holds], smallest[holds] = index, size[holds]
    return found


class TrialGaze:
    """A trial's samples and fixations, with times from its onset.

    Attributes:
        span: The part of the recording that is the trial's. It may lack the trial's start or end.
        areas: For each sample, an index into the trial's areas.
    """

    def __init__(self, take: RecordingData, trial: Trial) -> None:
        self.trial, self.span = trial, _own_span(take, trial)
        self.times_s = self.span.times_s - trial.onset_s
        self.areas = areas_at(trial, self.times_s, self.span.points)
        self._from_s, self._until_s = (times_s - trial.onset_s for times_s in self.span.stands_s)

    @cached_property
    def fixations(self) -> Array:
        """A row of onset, duration, x and y for each."""
        rows = [(f.time_s - self.trial.onset_s, f.duration_s, f.x, f.y) for f in self.span.fixations]
        return np.array(rows).reshape(-1, 4)

    @cached_property
    def fixation_areas(self) -> Array:
        onsets_s, durations_s = self.fixations[:, :2].T
        return areas_at(self.trial, onsets_s + durations_s / 2, self.fixations[:, 2:])

    def gaze_s(self, from_s: float = 0.0, to_s: float = np.inf) -> Array:
        """How long each sample stands for gaze within this window."""
        within_s = np.minimum(self._until_s, to_s) - np.maximum(self._from_s, from_s)
        return np.maximum(within_s, 0) * self.span.valid

    def looks(self, from_s: float, to_s: float) -> dict[str, AreaLooks]:
        gaze_s = self.gaze_s(from_s, to_s)
        gaze_so_far_s, seen = gaze_s.cumsum(), gaze_s > 0
        onsets_s, durations_s = self.fixations[:, :2].T
        fixated = self.fixation_areas[(onsets_s < to_s) & (onsets_s + durations_s > from_s)].tolist()
        looks = {}
        for index, name in enumerate(self.trial.areas):
            inside = np.flatnonzero((self.areas == index) & seen)
            visits = self._visits(inside, gaze_s, gaze_so_far_s)
            first_look_s = max(float(self._from_s[visits[0]]), from_s) if len(visits) else None
            looks[name] = AreaLooks(
                float(gaze_s[inside].sum()), first_look_s, len(visits), fixated.count(index)
            )
        return looks

    def course_s(self, bin_s: float) -> Array:
        """The seconds of gaze in each bin of time: a row for each area, and a last one for all gaze."""
        bin_count = int(np.clip(np.ceil(self.trial.duration_s / bin_s), 1, MAX_BINS))
        # The rounding keeps a sample that is on a bin's edge out of the bin before.
        bins = (self.times_s / bin_s).round(6).astype(int)
        kept, row_count = bins < bin_count, len(self.trial.areas) + 1
        cells = (self.areas % row_count * bin_count + bins)[kept]
        course_s = np.bincount(cells, self.gaze_s()[kept], row_count * bin_count).reshape(row_count, -1)
        course_s[-1] = course_s.sum(axis=0)
        return course_s.astype(np.float32)

    def _visits(self, inside: Array, gaze_s: Array, gaze_so_far_s: Array) -> Array:
        """The first sample of each. A visit begins and ends by the rule for a fixation."""
        if not len(inside):
            return inside
        before, after = inside[:-1], inside[1:]
        elsewhere_s = gaze_so_far_s[after] - gaze_s[after] - gaze_so_far_s[before]
        left = (elsewhere_s >= MIN_FIXATION_S) | (self._from_s[after] - self._until_s[before] > MAX_GAP_S)
        starts = np.append(0, np.flatnonzero(left) + 1)
        return inside[starts[np.add.reduceat(gaze_s[inside], starts) >= MIN_FIXATION_S]]


def _own_span(take: RecordingData, trial: Trial) -> RecordingData:
    """An onset may be dated before the participant's profile was opened. Gaze until then is not theirs."""
    span = take.cut(trial.onset_s, trial.end_s)
    own = [state for state in span.states if state.profile.name == trial.participant]
    return (
        span.cut(own[0].from_s, trial.end_s)
        if trial.participant and own and own[0].from_s > span.from_s
        else span
    )
