"""Finds fixations and blinks as samples arrive. A webcam is too slow to time a saccade."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ...calibration.sample import MAX_GAP_S, Reason, Sample
from ...common.plane import Point
from .saccade_threshold import SaccadeThreshold

MIN_FIXATION_S = 0.095
_REOPENING_S = 0.05


@dataclass(frozen=True)
class FixationEvent:
    """Sent when a fixation is recognised, and with `ended` when it is over. `time_s` is its start."""

    time_s: float
    duration_s: float
    x: float
    y: float
    ended: bool
    screen: int = 0


@dataclass(frozen=True)
class BlinkEvent:
    """Sent when the eyes are open again. `time_s` is when they closed."""

    time_s: float
    duration_s: float


@dataclass
class _Cluster:
    start_s: float
    end_s: float
    centre: Point
    count: int = 1
    announced: bool = False

    def add(self, point: Point, time_s: float) -> None:
        self.count += 1
        x, y = (old + (new - old) / self.count for old, new in zip(self.centre, point, strict=True))
        self.centre, self.end_s = (x, y), time_s

    def event(self, screen: int, ended: bool) -> FixationEvent:
        return FixationEvent(self.start_s, self.end_s - self.start_s, *self.centre, ended, screen)


class EventDetector:
    """A dispersion detector in elapsed time. Its radius is the threshold."""

    def __init__(self, threshold: SaccadeThreshold, screen: int = 0) -> None:
        self._threshold, self._screen = threshold, screen
        self._cluster: _Cluster | None = None
        self._strays: list[tuple[Point, float]] = []
        self._closed_s: float | None = None
        self._last_closed_s = -math.inf

    @property
    def fixating(self) -> bool:
        """Whether the latest gaze belongs to a fixation that has been announced."""
        return self._cluster is not None and self._cluster.announced and not self._strays

    def add(self, sample: Sample, time_s: float) -> Iterator[FixationEvent | BlinkEvent]:
        yield from self._watch_lids(sample, time_s)
        if self._cluster and time_s - self._cluster.end_s > MAX_GAP_S:
            yield from self.finish()
        if point := sample.point:
            yield from self._watch_gaze(point, time_s)

    def finish(self) -> Iterator[FixationEvent]:
        """End the fixation that is going on, if one is."""
        if fixation := self.fixation_so_far():
            yield fixation
        self._cluster, self._strays = None, []

    def fixation_so_far(self) -> FixationEvent | None:
        return (
            self._cluster.event(self._screen, ended=True)
            if self._cluster and self._cluster.announced
            else None
        )

    def _watch_lids(self, sample: Sample, time_s: float) -> Iterator[BlinkEvent]:
        if time_s - self._last_closed_s > MAX_GAP_S:
            self._closed_s = None  # The face was lost with its eyes shut, so the blink has no known end.
        if sample.reason == Reason.BLINK:
            self._last_closed_s = time_s
            if self._closed_s is None:
                self._closed_s = time_s
        elif sample.valid and self._closed_s is not None:
            yield BlinkEvent(self._closed_s, time_s - self._closed_s)
            self._closed_s = None

    def _watch_gaze(self, point: Point, time_s: float) -> Iterator[FixationEvent]:
        if self._cluster and self._threshold.separates(self._cluster.centre, point):
            # Noise, and the lids on either side of a blink, throw the gaze off briefly. It may yet come back.
            self._strays.append((point, time_s))
            away_from_s = max(self._strays[0][1], self._last_closed_s + _REOPENING_S)
            if time_s - away_from_s >= MIN_FIXATION_S:
                strays = self._strays
                yield from self.finish()
                for stray in strays:
                    yield from self._watch_gaze(*stray)
            return
        self._strays = []
        if self._cluster is None:
            self._cluster = _Cluster(time_s, time_s, point)
            return
        self._cluster.add(point, time_s)
        if not self._cluster.announced and time_s - self._cluster.start_s >= MIN_FIXATION_S:
            self._cluster.announced = True
            yield self._cluster.event(self._screen, ended=False)
