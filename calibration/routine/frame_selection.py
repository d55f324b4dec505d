"""Decides which frames show the eyes on their target."""

from collections.abc import Callable, Sequence

import numpy as np

from ...common.arrays import Array
from ...common.plane import Point
from ..geometry import Setup
from ..lines import line_misses_deg
from ..observation import ByTarget, Observation, stack_features
from ..sample import Reason
from .plan import pursuit_path

MIN_FRAMES = 3
SETTLE_S = 0.17
# Wider than a webcam's noise from frame to frame, and narrower than any jump between targets.
_STEADY_DEG = 3.0
# Before calibration a jump may read as half its size.
_ARRIVED_SHARE = 0.35
# Lids that are closing or opening drag the gaze down.
_BLINK_MARGIN_S = 0.07
_MIN_TARGETS_TO_COMPARE = 5
_MIN_STRAY_DEG = 4.5
_STRAY_TO_TYPICAL = 3.5
# A turn brings an error of its own, which those targets are there to teach.
_TURNED_STRAY_DEG = 8.0
_PURSUIT_LAGS_S = np.arange(0, 0.41, 0.02)
PURSUIT_PIECES = 30
_PURSUIT_PIECE_SHARE = 0.5


def captured_s(frame: Observation) -> float:
    assert frame.time_s is not None, "the routine's frames have times"
    return frame.time_s


def gaze_deg(frames: Sequence[Observation]) -> Array:
    return stack_features(frames).gaze_deg


def clear_of_blinks(frames: Sequence[Observation]) -> list[Observation]:
    blinks_s = [captured_s(frame) for frame in frames if frame.reason is Reason.BLINK]
    return [
        frame
        for frame in frames
        if frame.usable and all(abs(captured_s(frame) - blink_s) > _BLINK_MARGIN_S for blink_s in blinks_s)
    ]


def steady_part(frames: Sequence[Observation]) -> list[Observation]:
    """The frames of one fixation, without blinks, saccades and glances. Empty if there is none."""
    usable = clear_of_blinks(frames)
    if len(usable) < MIN_FRAMES:
        return []
    gazes_deg = gaze_deg(usable)
    near = np.linalg.norm(gazes_deg - np.median(gazes_deg, axis=0), axis=1) < _STEADY_DEG
    if near.sum() < max(MIN_FRAMES, len(usable) / 2):
        return []
    return [frame for frame, is_near in zip(usable, near, strict=True) if is_near]


def late_part(held: Sequence[Observation]) -> list[Observation]:
    """The drawing and the eyes can only be late, so the end of a hold is the surer part."""
    return list(held[len(held) // 3 :])


def steady_on_schedule(held: Sequence[Observation], blinks: Sequence[Observation]) -> list[Observation]:
    """For a target that did not wait for the eyes. A blink just before the hold spoils its start too."""
    return steady_part([*blinks, *late_part(held)]) or steady_part([*blinks, *held])


def settled_part(frames: Sequence[Observation]) -> list[Observation]:
    """The latest frames, if the eyes were still in all of them."""
    recent = [frame for frame in frames if captured_s(frame) >= captured_s(frames[-1]) - SETTLE_S]
    recent = list(frames[-max(len(recent), MIN_FRAMES) :])
    long_enough = len(recent) < len(frames)
    return recent if long_enough and len(steady_part(recent)) == len(recent) else []


def has_arrived(
    before: Sequence[Observation], now: Sequence[Observation], start: Point, end: Point, setup: Setup
) -> bool:
    """Whether the eyes have made the jump. A slow user's are just as still while on the last target."""
    eyes = now[-1].features
    assert eyes is not None
    asked_deg = eyes.angles_to(np.array(end), setup) - eyes.angles_to(np.array(start), setup)
    made_deg = np.median(gaze_deg(now), axis=0) - np.median(gaze_deg(before), axis=0)
    return bool(made_deg @ asked_deg >= _ARRIVED_SHARE * (asked_deg @ asked_deg))


def strays(by_target: ByTarget, setup: Setup) -> list[Point]:
    """The targets at which the eyes were somewhere else, to judge by all the others."""
    if len(by_target) < _MIN_TARGETS_TO_COMPARE:
        return []
    misses_deg = np.hypot(*line_misses_deg(*_true_and_seen_deg(by_target, setup)).T)
    limit_deg = max(_MIN_STRAY_DEG, _STRAY_TO_TYPICAL * float(np.median(misses_deg)))
    return [target for target, miss_deg in zip(by_target, misses_deg, strict=True) if miss_deg > limit_deg]


def turned_strays(turned: ByTarget, straight: ByTarget, setup: Setup) -> list[Point]:
    """The same for targets with the head turned. All of those may be wrong, so the straight ones judge."""
    misses_deg = line_misses_deg(*_true_and_seen_deg({**straight, **turned}, setup), slice(len(straight)))
    judged = zip(turned, np.hypot(*misses_deg[len(straight) :].T), strict=True)
    return [target for target, miss_deg in judged if miss_deg > _TURNED_STRAY_DEG]


def _true_and_seen_deg(by_target: ByTarget, setup: Setup) -> tuple[Array, Array]:
    stacks = {target: stack_features(frames) for target, frames in by_target.items()}
    true_deg = [stack.angles_to(np.array(target), setup).mean(0) for target, stack in stacks.items()]
    return np.array(true_deg), np.array([np.median(stack.gaze_deg, axis=0) for stack in stacks.values()])


def pursuit_pieces(
    frames: Sequence[Observation],
    start_s: float,
    duration_s: float,
    setup: Setup,
    path: Callable[[Array], Array] = pursuit_path,
) -> dict[Point, list[Observation]]:
    """Short stretches of a pursuit, each under the place where the dot was in its middle.

    Neighbouring frames share their error. As targets of their own they would make the fit too sure.
    """
    usable = clear_of_blinks(frames)
    if len(usable) < PURSUIT_PIECES:
        return {}
    eyes = stack_features(usable)
    elapsed_s = np.array([captured_s(frame) for frame in usable]) - start_s

    def mismatch(lag_s: float) -> float:
        true_deg = eyes.angles_to(path((elapsed_s - lag_s) / duration_s), setup)
        return float(np.abs(line_misses_deg(true_deg, eyes.gaze_deg)).mean())

    # The screen, the eyes and the camera all run behind the dot, by an amount that only the data can tell.
    progress = (elapsed_s - min(_PURSUIT_LAGS_S, key=mismatch)) / duration_s
    pieces = {}
    for middle in np.arange(1, PURSUIT_PIECES + 1) / (PURSUIT_PIECES + 1):
        inside = np.flatnonzero(np.abs(progress - middle) * PURSUIT_PIECES < _PURSUIT_PIECE_SHARE / 2)
        if len(inside):
            x, y = path(progress[inside]).mean(0).round(4).tolist()
            pieces[x, y] = [usable[index] for index in inside]
    return pieces
