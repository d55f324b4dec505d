"""Turns captured frames into the stream's messages. It has no threads or sockets, and one thread uses it."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import asdict, replace
from typing import Any

from ...calibration.eyesight import EACH_SIDE
from ...calibration.observation import Observation
from ...calibration.routine.frame_selection import captured_s
from ...calibration.sample import Reason
from ...common.errors import FovealError, describe_unexpected
from ..pixels import Pixels
from ..sources.feed import Capture
from ..stream.messages import NO_CAMERA, TRACKER_ERROR, Message, Notice
from ..stream.pipeline import Pipeline
from ..vision.eye_region import seating_advice
from ..vision.observer import EyeObserver
from .calibration_run import CalibrationRun, PreparedRun
from .profiles import ProfileKeeper

_SEATING_EVERY_S = 0.09
# A pointer confirms a click some seconds after the look that began it. This is 15 s at 60 frames a second.
_REMEMBERED_FRAMES = 900
_LOOK_BEFORE_CLICK_S = 0.35
# Long enough to be read, and to keep an error that comes and goes from filling the log.
_PROBLEM_LASTS_S = 5.0

_log = logging.getLogger(__name__)


class Engine:
    """It never waits: whatever is slow goes to `worker`, whose thread is the keeper's.

    Attributes:
        advising: Whether anyone wants advice on how to sit.
        refused_as_worse: The last run, if its user may yet choose to keep it.
    """

    def __init__(
        self,
        observer: EyeObserver,
        keeper: ProfileKeeper,
        worker: Executor,
        publish: Callable[[Message], None],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._observer, self._keeper, self._worker = observer, keeper, worker
        self._publish, self._clock = publish, clock
        self._revision = keeper.in_use.revision
        self.pipeline = Pipeline(*(screen.screen_mm for screen in keeper.in_use.mapper.screens))
        self.calibration: CalibrationRun | None = None
        self.refused_as_worse: CalibrationRun | None = None
        self.advising = False
        self._run_count = 0
        self._recent: deque[Observation] = deque(maxlen=_REMEMBERED_FRAMES)
        self._advised_s = self._failed_s = -math.inf
        self._problem = ""

    @property
    def problem(self) -> str | None:
        """An unexpected error of the last few seconds."""
        return self._problem if self._clock() - self._failed_s < _PROBLEM_LASTS_S else None

    def track(self, capture: Capture) -> None:
        in_use, image, time_s = self._keeper.in_use, capture.pixels, capture.time_s
        setup = in_use.mapper.setup
        if capture.still or in_use.revision != self._revision:
            self._revision = in_use.revision
            self._recent.clear()
            self._send(self.pipeline.restart(*(screen.screen_mm for screen in in_use.mapper.screens)))
        sides = EACH_SIDE if self.calibration else in_use.mapper.eyesight.eye.sides
        try:
            observation = self._observer.observe(
                image, None if capture.still else time_s, setup.fov_deg, sides
            )
            sample = in_use.mapper.locate(observation)
            if sample.valid:
                in_use.check.add(observation)
            messages = self.pipeline.add(sample, time_s, capture.number)
        except Exception:
            self._send(self.pipeline.add_gap(TRACKER_ERROR, time_s, capture.number))
            raise
        self._send(messages)
        if not capture.still:
            self._recent.append(observation)

        if messages and self.calibration:
            self._conclude(self.calibration.add(replace(observation, time_s=time_s), image))
        if self.advising and image is not None and time_s - self._advised_s >= _SEATING_EVERY_S:
            self._advise(image, observation, time_s)

    def look_before(self, time_s: float) -> list[Observation]:
        """Nothing from before a change of profile: it may be another person's, or read for another eye."""
        if self._keeper.in_use.revision != self._revision:
            return []
        # Clients know a frame's time only to the microsecond.
        return [each for each in self._recent if -1e-6 <= time_s - captured_s(each) <= _LOOK_BEFORE_CLICK_S]

    def note_silence(self) -> None:
        """No frame has come for a while."""
        time_s = self._clock()
        self._send(self.pipeline.add_gap(NO_CAMERA, time_s))
        if self.calibration:
            self._conclude(self.calibration.add(Observation(time_s, Reason.UNREADABLE), None))

    def recover_from(self, error: Exception) -> None:
        """Report an error that nothing expected, and end whatever it may have left half done."""
        if self.problem is None:
            self._problem = f"Tracking failed with {describe_unexpected(error)}."
            _log.error("Tracking failed.", exc_info=error)
        self._failed_s = self._clock()
        if self.calibration:
            self._conclude(self.calibration.abandon(f"it ended with {describe_unexpected(error)}", False))
        self._send(self.pipeline.finish())

    def start_calibration(self, prepared: PreparedRun) -> int:
        """Returns the run's number, which its messages carry."""
        self.refuse_if_calibrating()
        self._run_count, self.refused_as_worse = self._run_count + 1, None
        self.calibration = CalibrationRun(
            self._run_count, prepared, self._keeper, self._worker, self._publish, self._clock
        )
        return self._run_count

    def advance_calibration(self) -> None:
        if self.calibration is None:
            raise FovealError("no calibration is running")
        self.calibration.advance()

    def abandon_calibration(self, because: str, run: int | None = None) -> None:
        """Whichever run is going on, or only the one named."""
        if self.calibration and run in (None, self.calibration.number):
            self._conclude(self.calibration.abandon(because, cancelled=True))

    def forget_refused_run(self) -> None:
        self.refused_as_worse = None

    def refuse_if_calibrating(self) -> None:
        if self.calibration:
            raise FovealError("a calibration is running: wait for it to end, or cancel it")

    def _conclude(self, result: dict[str, Any] | None) -> None:
        if result:
            self.refused_as_worse = (
                self.calibration if self.calibration and self.calibration.can_be_kept else None
            )
            self.calibration = None
            self._publish(Notice("calibration", result))

    def _send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._publish(message)

    def _advise(self, image: Pixels, observation: Observation, time_s: float) -> None:
        features, region = observation.features, observation.region
        if not (features and region):
            return
        self._advised_s, distance_mm = time_s, math.hypot(*features.origin_mm)
        seating = {
            "distance_mm": round(distance_mm),
            "frame_px": region.frame_px,
            "eyes_px": region.eyes_px.round(1).tolist(),
            "advice": asdict(seating_advice(image, region, distance_mm)),
        }
        self._publish(Notice("seating", seating))
