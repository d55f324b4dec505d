"""The one way from samples to messages, for the daemon, `foveal track` and the benchmarks."""

import math

from ...calibration.sample import Sample
from ...common.plane import Size
from .events import EventDetector, FixationEvent
from .messages import Gaze, Message
from .saccade_threshold import SaccadeThreshold
from .smoothing import Smoother


class Pipeline:
    """Each method returns the messages to send, in order.

    Attributes:
        late_count: Samples that came after the stream had moved past their time, and were dropped.
    """

    def __init__(self, *screens_mm: Size) -> None:
        """The main screen's size, and then that of any other."""
        self.late_count = 0
        self._time_s = -math.inf
        self._screens_mm = screens_mm
        self._start(0)

    def add(self, sample: Sample, time_s: float, frame: int) -> list[Message]:
        if not self._move_to(time_s):
            self.late_count += 1
            return []
        smooth, ended = None, []
        if sample.screen not in (None, self._screen):
            ended = self.finish()
            self._start(sample.screen or 0)
        if (point := sample.point) and (head_mm := sample.head_mm):
            self._threshold.add(point, math.hypot(*head_mm), time_s)
            smooth = self._smoother.add(point, time_s)
        events = list(self._events.add(sample, time_s))
        fixating = sample.valid and self._events.fixating
        return [*ended, *events, Gaze.of(sample, self._time_s, frame, smooth, fixating)]

    def add_gap(self, reason: str, time_s: float, frame: int | None = None) -> list[Message]:
        """There is no sample. Say so, lest the last gaze be taken for the present one."""
        gap = (
            [Gaze(self._time_s, False, reason, frame=frame, fixating=False)] if self._move_to(time_s) else []
        )
        return [*self._events.finish(), *gap]

    def restart(self, *screens_mm: Size) -> list[Message]:
        """What follows has nothing to do with the gaze so far."""
        ended = self.finish()
        self._screens_mm = screens_mm
        self._start(0)
        return ended

    def finish(self) -> list[Message]:
        return list(self._events.finish())

    def fixation_so_far(self) -> FixationEvent | None:
        """The fixation that is going on, as if it ended now. It goes on all the same."""
        return self._events.fixation_so_far()

    def _start(self, screen: int) -> None:
        self._screen, self._threshold = screen, SaccadeThreshold(self._screens_mm[screen])
        self._smoother, self._events = Smoother(self._threshold), EventDetector(self._threshold, screen)

    def _move_to(self, time_s: float) -> bool:
        """Times must increase even as messages round them."""
        rounded_s = round(time_s, 6)
        if rounded_s <= self._time_s:
            return False
        self._time_s = rounded_s
        return True
