"""Turns noisy samples into what the user does: looks, moves the head, blinks and winks."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from ....calibration.sample import MAX_GAP_S, Reason
from ...stream.messages import Gaze
from ..desk import Desk

Axes = Sequence[Sequence[float]]
# The screen's right and down, in the frame of a camera that stands upright and faces the user.
UPRIGHT: Axes = ((-1.0, 0.0, 0.0), (0.0, 1.0, 0.0))

# Real gaze wanders by this much during one steady look.
_LOOK_RADIUS_DEG = 3.0
_NEW_LOOK_S = 0.06
_LOOK_MEMORY_S = 0.4
_HEAD_SMOOTHING_S = 0.06
# The eyes' measured place leaps by some millimetres while the lids move, and is slow to come back.
_LIDS_MOVING_SHARE = 0.15
_LIDS_SETTLE_S = 0.07
_LIDS_MEMORY_S = 0.25
# Most of that leap is this drop from open to shut. With it undone, a turn can go on through a blink.
_LIDS_DROP_MM = 2.7
_TURNING_MM_S, _BLINK_S = 6.0, 0.6
_OPEN_MEMORY_S = 3.0
_WINK_S = 0.35
# The shut eye, as a share of the open one. Each is first divided by its own usual opening.
_WINK_SHARE = 0.5
_OPEN_SHARE = 0.6
# One or two frames of a closure may pass for open.
_REOPENED_S = 0.08


@dataclass(frozen=True)
class Look:
    """Where the eyes have rested since a time. `radius_mm` is how far one look wanders."""

    point: complex
    since_s: float
    radius_mm: float


@dataclass(frozen=True)
class Moment:
    """
    Attributes:
        step_s: Since the moment before.
        seen: Whether the eyes are open and steady. If not, only a turn of the head may go on.
        lost: Whether the face has been gone for longer than a blink.
        head_step_mm: How far the eyes have moved along the screen since the moment before.
        closed_s: How long the eyes were shut, at the moment when they open.
        winked: True at one moment of each wink.
        seen_s: When the eyes were last open and steady.
    """

    time_s: float
    step_s: float
    seen: bool
    lost: bool
    look: Look | None
    head_step_mm: complex
    closed_s: float
    winked: bool
    seen_s: float


def _share(step_s: float, memory_s: float) -> float:
    return 1 - math.exp(-step_s / memory_s)


class Senses:
    """`axes` are the screen's right and down in the camera's frame, so the camera may lie on its side.

    If `lids_click`, the head is never followed while they move, since the click must stay where it was aimed.
    """

    def __init__(self, desk: Desk, axes: Axes = UPRIGHT, lids_click: bool = False) -> None:
        self._desk, self._axes, self._lids_click = desk, axes, lids_click
        self._time_s = self._face_s = self._seen_s = -math.inf
        self._start_afresh()

    def read(self, sample: Gaze) -> Moment:
        time_s, head_mm = sample.time_s, sample.head_mm
        step_s, self._time_s = min(time_s - self._time_s, MAX_GAP_S / 4), time_s
        lost = time_s - self._face_s > MAX_GAP_S
        if lost:
            self._start_afresh()
        if head_mm is None:
            return Moment(time_s, step_s, False, lost, self._looks.look, 0j, 0.0, False, self._seen_s)

        self._face_s = time_s
        steady, closed_s, winked = self._lids.read(sample, step_s)
        head_step_mm = 0j
        if steady or (self._turning and not self._lids_click and time_s - self._seen_s < _BLINK_S):
            head_step_mm = self._head_step_mm(head_mm, sample.openness or 0.0, step_s)
        if steady:
            self._seen_s, self._turning = time_s, abs(head_step_mm) > _TURNING_MM_S * step_s
            if sample.point and (number := sample.screen or 0) < self._desk.known_count:
                radius_mm = math.radians(_LOOK_RADIUS_DEG) * math.hypot(*head_mm)
                self._looks.add(time_s, self._desk.screens[number].at(*sample.point), radius_mm)
        look = self._looks.look if time_s - self._looks.time_s <= MAX_GAP_S or not steady else None
        return Moment(time_s, step_s, steady, lost, look, head_step_mm, closed_s, winked, self._seen_s)

    def _start_afresh(self) -> None:
        self._looks, self._lids = _Looks(), _Lids()
        self._bearing: complex | None = None
        self._turning = False

    def _head_step_mm(self, head_mm: tuple[float, float, float], openness: float, step_s: float) -> complex:
        """The eyes swing about the neck, and their bearing is far steadier than the head's measured angle."""
        head_mm = head_mm[0], head_mm[1] + _LIDS_DROP_MM * (openness - 1), head_mm[2]
        distance_mm = math.hypot(*head_mm)
        right, down = (sum(a * b for a, b in zip(axis, head_mm, strict=True)) for axis in self._axes[:2])
        bearing = complex(right, down) / distance_mm
        before = bearing if self._bearing is None else self._bearing
        self._bearing = before + (bearing - before) * _share(step_s, _HEAD_SMOOTHING_S)
        return (self._bearing - before) * distance_mm


class _Looks:
    """A wild sample changes nothing: a new look needs several that agree."""

    def __init__(self) -> None:
        self.look: Look | None = None
        self.time_s = -math.inf
        self._inside: deque[tuple[float, complex]] = deque()
        self._outside: list[tuple[float, complex]] = []

    def add(self, time_s: float, point: complex, radius_mm: float) -> None:
        self.time_s = time_s
        if self.look and abs(point - self.look.point) <= radius_mm:
            self._outside.clear()
            self._inside.append((time_s, point))
            while time_s - self._inside[0][0] > _LOOK_MEMORY_S:
                self._inside.popleft()
            mean = sum(point for _, point in self._inside) / len(self._inside)
            self.look = Look(mean, self.look.since_s, radius_mm)
            return
        self._outside.append((time_s, point))
        since_s = self._outside[0][0]
        if time_s - since_s >= _NEW_LOOK_S:
            points = [point for _, point in self._outside]
            middle = complex(median(p.real for p in points), median(p.imag for p in points))
            self._inside = deque(each for each in self._outside if abs(each[1] - middle) <= radius_mm)
            self.look, self._outside = Look(middle, since_s, radius_mm), []


class _Lids:
    def __init__(self) -> None:
        self._recent: float | None = None
        self._usual: tuple[float, float] | None = None
        self._moved_s = self._closed_until_s = -math.inf
        self._closed_from_s: float | None = None
        self._wink_from_s: float | None = None
        self._winked = False

    def read(self, sample: Gaze, step_s: float) -> tuple[bool, float, bool]:
        """Whether they are open and steady, how long a closure that has just ended was, and a wink."""
        time_s, openness = sample.time_s, sample.openness or 0.0
        winking = self._is_winking(sample, step_s)
        closed = sample.reason == Reason.BLINK and not winking
        if not (closed or winking):
            recent = openness if self._recent is None else self._recent
            self._recent = recent + (openness - recent) * _share(step_s, _LIDS_MEMORY_S)
        if closed or winking or openness < (1 - _LIDS_MOVING_SHARE) * (self._recent or 0):
            self._moved_s = time_s

        closed_s = 0.0
        if closed:
            self._closed_until_s = time_s
            if self._closed_from_s is None:
                self._closed_from_s = time_s - step_s
        elif self._closed_from_s is not None and time_s - self._closed_until_s >= _REOPENED_S:
            closed_s, self._closed_from_s = self._closed_until_s - self._closed_from_s, None

        closure_over = self._closed_from_s is None and not closed_s
        steady, winked = closure_over and time_s - self._moved_s > _LIDS_SETTLE_S, False
        if not winking:
            self._wink_from_s, self._winked = None, self._winked and not steady
        elif self._wink_from_s is None:
            self._wink_from_s = time_s
        elif time_s - self._wink_from_s >= _WINK_S and not self._winked:
            winked = self._winked = True
        return steady, closed_s, winked

    def _is_winking(self, sample: Gaze, step_s: float) -> bool:
        left, right = sample.left_openness, sample.right_openness
        if left is None or right is None or not (self._usual or sample.valid):
            return False
        usual_left, usual_right = self._usual or (left, right)
        lower, higher = sorted((left / max(usual_left, 0.05), right / max(usual_right, 0.05)))
        winking = higher > _OPEN_SHARE and lower < _WINK_SHARE * higher
        if sample.valid and not winking:
            share = _share(step_s, _OPEN_MEMORY_S)
            self._usual = (
                usual_left + (left - usual_left) * share,
                usual_right + (right - usual_right) * share,
            )
        return winking
