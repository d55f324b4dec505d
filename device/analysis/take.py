"""A whole recording in memory, with its samples as arrays."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import numpy as np

from ...calibration.quality import Measures, Viewing
from ...common.arrays import Array
from ...common.errors import FovealError
from ..stream.events import BlinkEvent, FixationEvent
from ..stream.messages import NO_CAMERA, Marker, Notice
from ..stream.recording_reader import SampleColumns
from ..stream.trials import TRIAL_TYPES
from .history import Calibration, History, ProfileInUse, State
from .trial import Trial, TrialReader

MAX_RECORDING_BYTES = 512 * 2**20
# A longer wait for the next sample is a gap, unless the camera is so slow that it is under this many steps.
_GAP_S, _GAP_STEPS = 0.25, 2.5
# A video that states no rate may give its clock's, which no camera reaches.
_MAX_CAMERA_RATE_HZ = 500
# Times are shown to the millisecond, and one that is typed back must still mean what was shown.
_HALF_SHOWN_S = 0.0005
_SLIVER_S = 2 * _HALF_SHOWN_S
_MAX_HEADS_FOR_DISTANCE = 20_000
_NOTICE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError, FovealError)

_Event = TypeVar("_Event", FixationEvent, BlinkEvent)
_time_s = attrgetter("time_s")


@dataclass(frozen=True)
class RecordingData:
    """A recording, or a span of one. Times are the daemon's.

    Attributes:
        start_s: When the recording began. What is shown to people counts from here.
        from_s, to_s: The span. No event reaches past it.
        step_s: The usual time from one of the camera's samples to the next.
        points: A row of x and y for each sample, NaN unless it is valid.
        errors_deg, heads_mm: The same for the stated error, and for the place of the eyes.
        trials: Those that overlap the span, whole.
        history: That of the whole recording.
    """

    start_s: float
    from_s: float
    to_s: float
    step_s: float
    foveal_version: str
    nominal_rate_hz: float | None
    times_s: Array
    points: Array
    reasons: Array
    errors_deg: Array
    heads_mm: Array
    fixations: list[FixationEvent]
    blinks: list[BlinkEvent]
    markers: list[Marker]
    trials: list[Trial]
    history: History

    @property
    def duration_s(self) -> float:
        """The last sample of a recording lasts a step too, as in ETDQualitizer."""
        return self.to_s - self.from_s

    @cached_property
    def valid(self) -> Array:
        return ~np.isnan(self.points[:, 0])

    @cached_property
    def stands_s(self) -> tuple[Array, Array]:
        """From when and until when each sample stands. That bridges a dropped frame, but not a gap."""
        from_s, until_s = self.times_s, np.append(self.times_s, self.to_s)[1:]
        before_gap = until_s - from_s > self.gap_s
        until_s[before_gap] = from_s[before_gap] + self.step_s
        # A span may start between two samples.
        if len(from_s) and 0 < from_s[0] - self.from_s <= self.gap_s:
            from_s = np.append(self.from_s, from_s[1:])
        return from_s, until_s

    @property
    def gap_s(self) -> float:
        return max(_GAP_S, _GAP_STEPS * self.step_s)

    @property
    def loss(self) -> float:
        """The share of the time without gaze."""
        from_s, until_s = self.stands_s
        return max(1 - float((until_s - from_s)[self.valid].sum()) / self.duration_s, 0.0)

    @cached_property
    def states(self) -> list[State]:
        """The one at the span's start, and each that followed it there."""
        states, from_s = self.history.states, attrgetter("from_s")
        first = max(bisect_right(states, self.from_s, key=from_s) - 1, 0)
        return states[first : max(bisect_left(states, self.to_s, key=from_s), first + 1)]

    @property
    def profiles(self) -> list[ProfileInUse]:
        return list(dict.fromkeys(state.profile for state in self.states))

    @cached_property
    def main_state(self) -> State:
        """The last one of the profile that was in use for longest."""
        lasted_s = self.seconds_in_each_state()
        totals_s = dict.fromkeys(self.profiles, 0.0)
        for state, each_s in zip(self.states, lasted_s, strict=True):
            totals_s[state.profile] += each_s
        profile = max(totals_s, key=totals_s.__getitem__)
        return next(state for state in reversed(self.states) if state.profile == profile)

    def seconds_in_each_state(self) -> Array:
        return np.diff([self.from_s, *(state.from_s for state in self.states[1:]), self.to_s])

    @property
    def validation(self) -> Measures | None:
        return self.main_state.profile.validation

    @property
    def calibrations(self) -> list[Calibration]:
        """Those of the whole recording that passed."""
        return [run for run, _ in self.history.runs if run.passed and not run.is_check]

    @property
    def screen_mm(self) -> tuple[float, float]:
        return self.main_state.setup.screen_mm

    @property
    def screen_assumed(self) -> bool:
        """Nobody had given the screen's size, so angles may be wrong."""
        return self.main_state.screen_assumed

    @cached_property
    def viewing(self) -> Viewing | None:
        """None if the eyes were never seen."""
        seen = np.flatnonzero(self.valid)
        some = seen[:: len(seen) // _MAX_HEADS_FOR_DISTANCE + 1]
        return Viewing.of(self.main_state.setup, self.heads_mm[some].astype(float)) if len(seen) else None

    def between(self, from_s: float, to_s: float) -> Self:
        """The span between these times since the start, as a person typed them."""
        span = self.cut(*(self.start_s + time_s - _HALF_SHOWN_S for time_s in (from_s, to_s)))
        if len(span.times_s) < 2 or not from_s < to_s:
            raise FovealError(
                f"There are not two samples from {from_s:g} s to {to_s:g} s. "
                f"The recording lasts {self.times_s[-1] - self.start_s:.1f} s."
            )
        return span

    def cut(self, from_s: float, to_s: float) -> Self:
        """The part of this span between two times of the daemon's. It may be empty."""
        kept = slice(*np.searchsorted(self.times_s, (from_s, to_s)))
        columns = ("times_s", "points", "reasons", "errors_deg", "heads_mm")
        low_s = max(from_s, self.from_s)
        high_s = max(min(to_s, self.to_s), low_s)
        first, last = (bisect_left(self.markers, time_s, key=_time_s) for time_s in (from_s, to_s))
        return replace(
            self,
            **{name: getattr(self, name)[kept] for name in columns},
            from_s=low_s,
            to_s=high_s,
            fixations=_cut_events(self.fixations, low_s, high_s),
            blinks=_cut_events(self.blinks, low_s, high_s),
            markers=self.markers[first:last],
            trials=[
                each for each in self.trials if min(each.end_s, to_s) - max(each.onset_s, from_s) > _SLIVER_S
            ],
        )


def _cut_events(events: Sequence[_Event], from_s: float, to_s: float) -> list[_Event]:
    """Events of a kind are in order and never overlap, so only the first and the last can reach outside."""
    first, last = (bisect_left(events, time_s, key=_time_s) for time_s in (from_s, to_s))
    if first and events[first - 1].time_s + events[first - 1].duration_s > from_s and from_s < to_s:
        first -= 1
    kept = list(events[first:last])
    for index in {0, len(kept) - 1} if kept else ():
        start_s, end_s = kept[index].time_s, kept[index].time_s + kept[index].duration_s
        if start_s < from_s or end_s > to_s:
            start_s = max(start_s, from_s)
            kept[index] = replace(kept[index], time_s=start_s, duration_s=min(end_s, to_s) - start_s)
    return kept


def load_take(path: Path | str) -> RecordingData:
    path = Path(path)
    if path.stat().st_size > MAX_RECORDING_BYTES:
        raise FovealError(f"{path} is larger than the {MAX_RECORDING_BYTES >> 20} MB that can be analysed.")
    samples, notices = SampleColumns(), _Notices()
    events: dict[type, list] = {FixationEvent: [], BlinkEvent: [], Marker: []}
    for message in samples.read(path):
        if not isinstance(message, Notice):
            if not getattr(message, "screen", 0):
                events[type(message)].append(message)
            continue
        try:
            notices.add(message)
        except _NOTICE_ERRORS as error:
            raise _damaged(path) from error
    columns = _as_arrays(samples, notices.camera_states)
    times_s = columns["times_s"]
    if len(times_s) < 2:
        raise FovealError(f"{path} holds fewer than two samples.")
    if not notices.history.states:
        raise _damaged(path)
    captured_s = times_s[columns["reasons"] != NO_CAMERA]
    step_s = float(np.median(np.diff(captured_s if len(captured_s) > 1 else times_s)))
    from_s, to_s = float(times_s[0]), float(times_s[-1]) + step_s
    fixations, blinks, markers = (sorted(each, key=_time_s) for each in events.values())
    return RecordingData(
        start_s=notices.start_s,
        from_s=from_s,
        to_s=to_s,
        step_s=step_s,
        foveal_version=notices.foveal_version,
        nominal_rate_hz=notices.nominal_rate_hz,
        **columns,
        fixations=_cut_events(fixations, from_s, to_s),
        blinks=_cut_events(blinks, from_s, to_s),
        markers=markers,
        trials=notices.trials.finish(to_s),
        history=notices.history,
    )


def _damaged(path: Path) -> FovealError:
    return FovealError(f"{path}: its status, calibration or trial rows are missing or damaged.")


class _Notices:
    def __init__(self) -> None:
        self.history, self.trials = History(), TrialReader()
        self.start_s, self.foveal_version = 0.0, ""
        self.nominal_rate_hz: float | None = None
        self.camera_states: list[str | None] = []

    def add(self, notice: Notice) -> None:
        body = notice.body
        if notice.type in TRIAL_TYPES:
            self.trials.add(msgspec.convert(body, TRIAL_TYPES[notice.type]))
        elif notice.type == "recording":
            self.start_s, self.foveal_version = float(body["time_s"]), str(body["foveal_version"])
        elif notice.type == "calibration":
            self.history.add_run(body)
        elif notice.type == "status":
            self.history.add_status(body)
            self.camera_states.append(body["camera"].get("state"))
            if 0 < (rate_hz := body["camera"]["nominal_rate_hz"] or 0) <= _MAX_CAMERA_RATE_HZ:
                self.nominal_rate_hz = float(rate_hz)


def _as_arrays(samples: SampleColumns, camera_states: list[str | None]) -> dict[str, Array]:
    codes = np.frombuffer(samples.reasons, np.uintc)
    gazes, valid = np.frombuffer(samples.gazes).reshape(-1, 6), codes == 0
    columns = {
        "times_s": np.frombuffer(samples.times_s),
        "reasons": np.array(list(samples.reason_names), object)[codes],
        "points": np.full((len(codes), 2), np.nan),
        "errors_deg": np.full(len(codes), np.nan, np.float32),
        "heads_mm": np.full((len(codes), 3), np.nan, np.float32),
    }
    columns["points"][valid], columns["errors_deg"][valid] = gazes[:, :2], gazes[:, 2]
    columns["heads_mm"][valid] = gazes[:, 3:]
    # The daemon fills the time before a source opens and after a replay ends. Nothing is lost then.
    captured = np.flatnonzero(columns["reasons"] != NO_CAMERA)
    if len(captured) < 2:
        return columns
    first = captured[0] if camera_states[:1] == ["opening"] else None
    last = captured[-1] + 1 if camera_states[-1:] == ["ended"] else None
    return {name: column[first:last] for name, column in columns.items()}
