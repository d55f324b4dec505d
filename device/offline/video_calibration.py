"""Calibrates from a video that was already recorded, and the log of the dot that it shows being followed."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from ...calibration import acceptance
from ...calibration.eyesight import Eyesight
from ...calibration.geometry import LAPTOP_SCREEN_MM, Setup
from ...calibration.observation import ByTarget, Observation
from ...calibration.profile import Mode, eye_to_read
from ...calibration.quality import Quality
from ...calibration.routine import frame_selection as selection
from ...calibration.routine.plan import Plan
from ...calibration.sample import Reason
from ...calibration.scoring import MIN_TARGETS_TO_HOLD_OUT, folds_of, score, viewing_of
from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.plane import Point, Size
from ..calibrator import FitResult
from ..sources import Frame, open_source
from ..tracker import Tracker
from ..vision.eye_region import with_crop
from .dot_log import DotLog
from .dot_log_delay import SEARCH_S, Delay, find_delay

# More frames of one look say nothing new, and each keeps a crop until the fit.
_MAX_FRAMES_A_DOT = 30
# The live routine's longest pursuit. A longer path is taken in parts.
_LONGEST_PURSUIT_S = 24.0
_SHORTEST_PURSUIT_S = 3.0
# `pursuit_pieces` looks for the eyes up to twice this far behind the dot.
_PURSUIT_LEAD_S = 0.2
# The eyes may leave a little before the delay that suits all dots.
_LEAVING_S = 0.05
_PATH_FOLDS = 5
_MIN_SHARE_COVERED = 0.4
_ASSUMED_SCREEN = (
    "The screen's size was assumed to be a laptop's, so degrees are rough, and too few if it is larger."
)


@dataclass(frozen=True)
class Video:
    """It may be read more than once, and gathers its source's `warnings` as it is."""

    path: Path
    rotate: int = 0
    flip: bool | None = None
    warnings: dict[str, None] = field(default_factory=dict)

    def frames(self) -> Iterator[Frame]:
        with open_source(self.path, rotate=self.rotate, flip=self.flip) as source:
            for frame in source:
                if frame.time_s is None:
                    raise FovealError(
                        f"{self.path} has no times. Give a video, or a list of images with time_s."
                    )
                self.warnings.update(dict.fromkeys(source.warnings))
                yield frame


@dataclass(frozen=True)
class VideoResult:
    """
    Attributes:
        fit: None for a check.
        quality: Of dots that were not fitted. None if there are too few to spare any.
        error_share: The mean gaze's distance from those dots, as a share of the screen's diagonal.
        shown_count: Of the dots' places, or of the pieces of a path.
    """

    delay_s: float
    moving: bool
    warnings: list[str]
    shown_count: int
    fit: FitResult | None = None
    quality: Quality | None = None
    error_share: float | None = None


def assumed_screen_mm(screen_px: Size | None) -> Size:
    """A laptop's diagonal, in the shape of the pixels. Calibration's gains make up for much of the rest."""
    shape = screen_px or LAPTOP_SCREEN_MM
    width_mm, height_mm = (round(side * math.hypot(*LAPTOP_SCREEN_MM) / math.hypot(*shape)) for side in shape)
    return width_mm, height_mm


def calibrate_from_video(
    tracker: Tracker,
    video: Video,
    log: DotLog,
    plan: Plan,
    rough_delay_s: float | None = None,
    screen_assumed: bool = False,
) -> VideoResult:
    """As `Tracker.calibrate` does for stills, by the plan's mode, eye and limits."""
    if not math.isfinite(rough_delay_s or 0):
        raise FovealError(f"The delay must be a number of seconds, not {rough_delay_s}.")
    if log.in_frames:
        frames = islice(video.frames(), int(log.starts_s[-1]) + 1)
        log = log.timed([frame.time_s or 0.0 for frame in frames])
    observed, expected_s = _observe(tracker, video, log, rough_delay_s)
    earlier, setup = tracker.profile, tracker.setup
    eyesight = Eyesight.lenient(eye_to_read(plan.eye, earlier))
    seen = list(map(eyesight.read, observed))
    delay = find_delay(log, seen, setup.screen_mm, expected_s)

    steady, held, shown_count = (_pursued if log.moving else _rested_on)(log, seen, delay.delay_s, setup)
    for target in selection.strays(steady, setup) if plan.mode is not Mode.CHECK else ():
        del steady[target]
    acceptance.check_rested_on_enough(
        len(steady), shown_count, "pieces of the path" if log.moving else "targets"
    )
    viewing = viewing_of(steady, setup)
    result = VideoResult(delay.delay_s, log.moving, [*video.warnings, *_warnings(log, delay)], shown_count)
    if plan.mode is Mode.CHECK:
        quality = score(tracker.calibrator.mapper(earlier, setup), held, viewing)
        acceptance.check_within_limit(quality, plan.limit_deg)
        return replace(result, quality=quality, error_share=_error_share(quality, setup))

    fitted = _cropped(video, {target: _spread(frames) for target, frames in steady.items()})
    pairs = ((frame, target) for target, frames in fitted.items() for frame in frames)
    fit = tracker.fit(pairs, plan.mode, eye=plan.eye, keep_if_worse=plan.keep_if_worse)
    if screen_assumed:
        hardware = replace(fit.profile.hardware, screen_assumed=True)
        fit = replace(fit, profile=replace(fit.profile, hardware=hardware))
        tracker.use(fit.profile, setup)
        result.warnings.append(_ASSUMED_SCREEN)
    if len(fitted) < MIN_TARGETS_TO_HOLD_OUT:
        return replace(
            result, fit=fit, warnings=[*result.warnings, "There are too few dots to measure accuracy."]
        )
    quality = tracker.calibrator.score_held_out(fit.profile, fitted, held, _folds(list(held), log.moving))
    try:
        acceptance.check_validation(quality, viewing)
    except acceptance.CalibrationError:
        tracker.use(earlier, setup)
        raise
    fit = replace(fit, profile=replace(fit.profile, validation=quality.mean))
    tracker.use(fit.profile, setup)
    if (quality.mean.accuracy_deg or 0) > plan.limit_deg:
        result.warnings.append(f"The accuracy would fail a check, whose limit is {plan.limit_deg:g} degrees.")
    return replace(result, fit=fit, quality=quality, error_share=_error_share(quality, setup))


def _warnings(log: DotLog, delay: Delay) -> Iterator[str]:
    if delay.ambiguous:
        yield "Other delays fit about as well, so the nearest was taken. If it is wrong, give --delay-s."
    for side, share in zip(("width", "height"), np.ptp(log.places, axis=0), strict=True):
        if share < _MIN_SHARE_COVERED:
            yield f"The dot covered only {share:.0%} of the screen's {side}. Gaze is less accurate elsewhere."


def _observe(
    tracker: Tracker, video: Video, log: DotLog, rough_delay_s: float | None
) -> tuple[list[Observation], float]:
    """The frames that may show the dot being followed, and the delay around which they were chosen."""
    # A log that starts after the video has ended is on another clock, such as the calendar's.
    for expected_s in (0.0, -float(log.starts_s[0])) if rough_delay_s is None else (rough_delay_s,):
        observed = []
        for frame in video.frames():
            log_s = (frame.time_s or 0.0) - expected_s
            if log_s > log.ends_s[-1] + SEARCH_S:
                break
            if log.is_near(log_s, SEARCH_S):
                observed.append(replace(tracker.observe_for_fit(frame.pixels, frame.time_s), crop=None))
        if observed:
            return observed, expected_s
    raise FovealError(f"With that --delay-s, no dot of {log.path} is within {video.path}.")


def _between(frames: Sequence[Observation], from_s: float, to_s: float) -> Sequence[Observation]:
    first, last = (bisect_left(frames, time_s, key=selection.captured_s) for time_s in (from_s, to_s))
    return frames[first:last]


_Chosen = tuple[dict[Point, list[Observation]], dict[Point, list[Observation]], int]


def _rested_on(log: DotLog, frames: Sequence[Observation], delay_s: float, _: Setup) -> _Chosen:
    """The frames that are fit to learn from, all frames that accuracy is measured on, and the dots' count."""
    steady: dict[Point, list[Observation]] = {}
    held: dict[Point, list[Observation]] = {}
    for (x, y), start_s, end_s in zip(
        log.places.tolist(), log.starts_s + delay_s, log.ends_s + delay_s, strict=True
    ):
        hold = _between(frames, start_s, end_s - _LEAVING_S)
        blinks = [each for each in _between(frames, start_s - 1, end_s + 1) if each.reason is Reason.BLINK]
        if hold:
            held.setdefault((x, y), []).extend(selection.late_part(hold))
        if part := selection.steady_on_schedule(hold, blinks):
            steady.setdefault((x, y), []).extend(part)
    return steady, held, len(np.unique(log.places, axis=0))


def _pursued(log: DotLog, frames: Sequence[Observation], delay_s: float, setup: Setup) -> _Chosen:
    pieces: dict[Point, list[Observation]] = {}
    breaks = np.flatnonzero(log.ends_s[:-1] < log.starts_s[1:])
    parts_s = [
        part_s
        for first_s, last_s in zip(
            log.starts_s[np.append(0, breaks + 1)], log.ends_s[np.append(breaks, -1)], strict=True
        )
        for part_s in pairwise(
            np.linspace(first_s, last_s, math.ceil((last_s - first_s) / _LONGEST_PURSUIT_S) + 1)
        )
        if last_s - first_s >= _SHORTEST_PURSUIT_S
    ]
    if not parts_s:
        raise FovealError(f"{log.path} needs a dot that moves for {_SHORTEST_PURSUIT_S:g} s without a pause.")
    shown_count = 0
    for from_s, to_s in parts_s:

        def path(progress: Array, from_s: float = from_s, to_s: float = to_s) -> Array:
            return log.at(np.clip(from_s + progress * (to_s - from_s), from_s, to_s - 1e-4))

        part = _between(frames, from_s + delay_s, to_s + delay_s)
        found = selection.pursuit_pieces(part, from_s + delay_s - _PURSUIT_LEAD_S, to_s - from_s, setup, path)
        # A path may pass a place again, and then the two pieces are one.
        shown_count += selection.PURSUIT_PIECES - len(found.keys() & pieces.keys())
        for place, piece in found.items():
            pieces.setdefault(place, []).extend(piece)
    return pieces, dict(pieces), shown_count


def _spread(frames: Sequence[Observation]) -> Sequence[Observation]:
    return frames[:: math.ceil(len(frames) / _MAX_FRAMES_A_DOT)]


def _cropped(video: Video, by_target: ByTarget) -> ByTarget:
    """It reads the video again, since crops of all its frames would fill the memory."""
    wanted = {each.time_s: each for frames in by_target.values() for each in frames}
    cropped = {}
    for frame in video.frames():
        if each := wanted.pop(frame.time_s, None):
            cropped[each.time_s] = with_crop(each, frame.pixels)
        if not wanted:
            break
    return {target: [cropped[each.time_s] for each in frames] for target, frames in by_target.items()}


def _folds(targets: list[Point], moving: bool) -> list[list[Point]]:
    """Neighbouring pieces of a path share their error, so they are held out together."""
    if not moving:
        return folds_of(targets)
    size = math.ceil(len(targets) / _PATH_FOLDS)
    return [targets[first : first + size] for first in range(0, len(targets), size)]


def _error_share(quality: Quality, setup: Setup) -> float:
    misses = [np.mean(each.points, axis=0) - each.target for each in quality.targets if each.points]
    return fmean(math.hypot(*(miss * setup.screen_mm)) for miss in misses) / setup.diagonal_mm
