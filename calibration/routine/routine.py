"""The calibration routine, as a state machine that is fed frames and says what to show.

It knows no camera, screen or clock. Its script is a generator that receives one frame at each `yield`.
"""

from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from ...common.plane import Point
from ..acceptance import (
    CalibrationError,
    NoCameraError,
    check_readable,
    check_rested_on_enough,
    check_validation,
    check_within_limit,
)
from ..eyesight import Eyesight
from ..geometry import Setup
from ..mapper import GazeMapper
from ..observation import ByTarget, Observation
from ..profile import Mode
from ..quality import Viewing
from ..sample import Reason
from ..scoring import drift_deg, score, viewing_of
from .frame_selection import (
    PURSUIT_PIECES,
    captured_s,
    pursuit_pieces,
    steady_on_schedule,
    strays,
    turned_strays,
)
from .plan import HEAD_TURNS, Plan, pursuit_path
from .presenter import Presenter, Script, TargetCue
from .result import RoutineResult

# Starts a fit, which changes nothing, and which may end in a CalibrationError.
StartFit = Callable[[ByTarget], Future[GazeMapper]]

_PURSUIT_LEAD_IN_S = 0.8
_PATH_POINTS = 361
_VALIDATION_HOLD_S = 0.5
# The routine hears of time only with each frame, so it stops this much short of its budget.
_BUDGET_MARGIN_S = 0.1
_MAX_SHOWINGS = 3
_MAX_OUTAGE_S = 1.0


class Routine:
    """Call `step` with every frame, and with empty observations while none come, until it returns a result.

    Attributes:
        fitted_frames, validation_frames: The frames that went into the fit, and those that it was scored on.
        shown_frames: Those of each calibration target's last showing, whether they were of use or not.
    """

    def __init__(
        self,
        plan: Plan,
        before: GazeMapper,
        setup: Setup,
        start_fit: StartFit,
        show: Callable[[TargetCue], None],
        clock: Callable[[], float],
    ) -> None:
        """`before` is what a check measures, or what the new fit is compared with."""
        self._plan, self._before, self._setup = plan, before, setup
        self._eyesight = Eyesight.lenient(plan.eye or before.eyesight.eye)
        self.shown_frames: dict[Point, list[Observation]] = {}
        self._pictured_s = clock()
        self._start_fit, self._show, self._clock = start_fit, show, clock
        self.fitted_frames: dict[Point, list[Observation]] = {}
        self.validation_frames: dict[Point, list[Observation]] = {}
        self._result = RoutineResult(failure="the routine ended early")
        self._started_s = clock()
        self._presenter = Presenter(plan.pace, setup, show, clock)
        self._script = self._run()
        next(self._script)

    def step(self, frame: Observation) -> RoutineResult | None:
        seen = self._eyesight.read(frame)
        if seen.reason is Reason.BLINK:
            self._presenter.blinks.append(seen)
        try:
            self._watch_camera(frame)
            self._script.send(seen)
        except StopIteration:
            pass
        except CalibrationError as error:
            self._result.failure, self._result.cause = str(error), error.cause
        else:
            return None
        self._result.total_s = self._clock() - self._started_s
        return self._result

    def advance(self) -> None:
        """At the manual pace: the user is looking at the target now."""
        self._presenter.advance()

    def _watch_camera(self, frame: Observation) -> None:
        """So that the user's eyes are not blamed."""
        if frame.reason not in (Reason.UNREADABLE, Reason.FROZEN):
            self._pictured_s = self._clock()
        elif self._clock() - self._pictured_s > _MAX_OUTAGE_S:
            raise NoCameraError("the camera stopped sending new pictures")

    def _run(self) -> Script[None]:
        yield from self._check() if self._plan.mode is Mode.CHECK else self._calibrate()
        self._result.failure = None

    def _check(self) -> Script[None]:
        durations_s = yield from self._sample_validation()
        check_readable(self.validation_frames)
        viewing = viewing_of(self.validation_frames, self._setup)
        self._result.distance_mm = viewing.distance_mm
        self._result.after = score(self._before, self.validation_frames, viewing, durations_s)
        check_within_limit(self._result.after, self._plan.limit_deg)

    def _calibrate(self) -> Script[None]:
        if self._plan.pace.scheduled:
            yield from self._sample_on_schedule()
        else:
            yield from (self._sample_targets() if self._plan.targets else self._sample_pursuit())
        if self._plan.head_turns:
            yield from self._sample_head_turns()
        self._result.targets_used = len(self.fitted_frames)
        if self._plan.mode is Mode.TOUCH_UP:
            self._result.drift_deg = drift_deg(self._before, self.fitted_frames)
        fitting = self._start_fit(self.fitted_frames)
        while not fitting.done():
            yield
        new = fitting.result()

        viewing = viewing_of(self.fitted_frames, self._setup)
        self._result.distance_mm = viewing.distance_mm
        if self._plan.pace.scheduled:
            durations_s = dict.fromkeys(self.fitted_frames, self._plan.pace.hold_s)
            self._result.fitted = score(new, self.fitted_frames, viewing, durations_s)
        if self._plan.validation_targets:
            yield from self._validate(new, viewing)

    def _sample_targets(self) -> Script[None]:
        targets, pace = self._plan.targets, self._plan.pace
        deadline_s = self._started_s + self._plan.budget_s - _BUDGET_MARGIN_S
        queue, showings = deque(targets), Counter[Point]()
        while queue:
            target = queue.popleft()
            repeat = showings[target] > 0
            if self._clock() + pace.travel_s + 2 * pace.hold_s > deadline_s:
                break
            showings[target] += 1
            self._result.targets_repeated += repeat
            cue = TargetCue(
                "calibration", *target, targets.index(target) + 1, len(targets), pace.travel_s, repeat
            )
            showing = yield from self._presenter.watch(cue, pace.hold_s, deadline_s)
            self.shown_frames[target] = showing.held
            if showing.steady:
                self.fitted_frames[target] = showing.steady
            if not queue:
                missed = [target for target in targets if target not in self.fitted_frames]
                again = missed + strays(self.fitted_frames, self._setup)
                queue.extend(target for target in again if showings[target] < _MAX_SHOWINGS)
        self._keep_the_looked_at(len(targets))

    def _sample_on_schedule(self) -> Script[None]:
        targets, pace = self._plan.targets, self._plan.pace
        for number, target in enumerate(targets, 1):
            self._show(TargetCue("calibration", *target, number, len(targets), pace.travel_s))
            # Counted from the start, so that waiting for frames does not add up to a lag.
            end_s = self._started_s + number * (pace.travel_s + pace.hold_s)
            held = []
            while self._clock() < end_s:
                frame = yield
                if end_s - pace.hold_s <= captured_s(frame) < end_s:
                    held.append(frame)
            if steady := steady_on_schedule(held, self._presenter.blinks):
                self.fitted_frames[target] = steady
        self._keep_the_looked_at(len(set(targets)))

    def _sample_pursuit(self) -> Script[None]:
        duration_s = self._plan.pace.pursuit_s
        path = pursuit_path(np.linspace(0, 1, _PATH_POINTS)).round(4).tolist()
        x, y = path[0]
        self._show(TargetCue("pursuit", x, y, 1, 1, _PURSUIT_LEAD_IN_S, path=path, path_s=duration_s))
        start_s = self._clock() + _PURSUIT_LEAD_IN_S
        frames = []
        while self._clock() < start_s + duration_s:
            frames.append((yield))
        self.fitted_frames = pursuit_pieces(frames, start_s, duration_s, self._setup)
        self._keep_the_looked_at(PURSUIT_PIECES)

    def _keep_the_looked_at(self, shown_count: int) -> None:
        self._result.calibration_s = self._clock() - self._started_s
        for target in strays(self.fitted_frames, self._setup):
            del self.fitted_frames[target]
        check_rested_on_enough(len(self.fitted_frames), shown_count)

    def _sample_head_turns(self) -> Script[None]:
        pace, turned = self._plan.pace, {}
        for showing in range(_MAX_SHOWINGS - 1):
            for number, (turn, target) in enumerate(HEAD_TURNS.items(), 1):
                cue = TargetCue("head", *target, number, len(HEAD_TURNS), pace.travel_s, showing > 0, turn)
                if target not in turned and (
                    steady := (yield from self._presenter.watch(cue, pace.hold_s)).steady
                ):
                    turned[target] = steady
            for target in turned_strays(turned, self.fitted_frames, self._setup):
                del turned[target]
        check_rested_on_enough(len(turned), len(HEAD_TURNS), "targets with the head turned")
        self.fitted_frames |= turned

    def _sample_validation(self) -> Script[dict[Point, float]]:
        """Returns how long each target was sampled for."""
        targets, pace, durations_s = self._plan.validation_targets, self._plan.pace, {}
        for number, target in enumerate(targets, 1):
            cue = TargetCue("validation", *target, number, len(targets), pace.travel_s)
            showing = yield from self._presenter.watch(cue, max(pace.hold_s, _VALIDATION_HOLD_S))
            self.validation_frames[target], durations_s[target] = showing.held, showing.held_s
        return durations_s

    def _validate(self, new: GazeMapper, viewing: Viewing) -> Script[None]:
        durations_s = yield from self._sample_validation()
        frames = self.validation_frames
        self._result.before = score(self._before, frames, viewing, durations_s)
        self._result.after = score(new, frames, viewing, durations_s)
        check_validation(self._result.after, viewing)
