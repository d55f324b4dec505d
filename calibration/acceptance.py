"""Is a calibration good enough? Every rule that refuses one is in this file, for live runs and for files."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean

import numpy as np

from ..common.arrays import Array
from ..common.errors import FovealError
from .compatibility import Conditions, mismatches
from .observation import ByTarget
from .personal import CalibrationData
from .profile import Mode, Profile
from .profile_file import MAX_SESSIONS
from .quality import Quality, Viewing
from .sample import Reason

# Of the targets that were shown. A live run can repeat a target that was missed, and a file cannot.
_MIN_SHARE_RESTED_ON = 0.66
_MIN_SHARE_READABLE = 0.5
_MAX_DRIFT_DEG = 12.0
# A drift is the same at both of a touch-up's targets. Eyes that stay put show their whole separation.
_MIN_CONFIRMING_SEPARATION_DEG = 5.0
_MAX_DISAGREEMENT_SHARE = 0.6
# With no drift, each target shows only its own error. A correction as small as this then does no harm.
_HARMLESS_DRIFT_DEG = 2.0
# What two equally good fits differ by on a few targets: so many degrees, and such a share.
_WORSE_BY_DEG, _WORSE_BY_SHARE = 0.3, 0.15
# A fit that lacks one of its targets is worse than the whole one, most of all at a corner.
_HELD_OUT_WORSE_BY_DEG, _HELD_OUT_WORSE_BY_SHARE = 1.0, 0.4
DEFAULT_CHECK_LIMIT_DEG = 4.0
# To pass, the error must be well under that of always guessing the middle of the validation targets.
_MAX_SHARE_OF_GUESSING = 0.7
_ALWAYS_GOOD_ENOUGH_DEG = 3.0

# Kappa, the network's bias and a misplaced camera together stay well under this.
_MAX_OFFSET_DEG = 30.0
# Closer together than this, targets cannot be told apart from one frame each.
_MIN_SPREAD_DEG = 4.0
_PLAUSIBLE_GAINS = np.geomspace(0.6, 2.0, 9)
# What may be left unexplained, as a share of the targets' spread. Eyes that stay still leave all of it.
_MAX_UNEXPLAINED = 0.65
# An axis fails if its gain is surely below this: by so many standard errors, of at least this noise.
_MIN_GAIN = 0.3
_STANDARD_ERRORS_ALLOWED = 1.5
_MIN_NOISE_DEG = 1.5


class CalibrationError(FovealError):
    """The frames cannot give a trustworthy calibration. Any profile is left as it was."""

    cause = "eyes"


class WorseError(CalibrationError):
    """The new fit works, but the profile that it would replace does better."""

    cause = "worse"


class OverLimitError(CalibrationError):
    """A check has found the profile less accurate than was asked."""

    cause = "limit"


class NoCameraError(CalibrationError):
    cause = "camera"


def check_can_begin(mode: Mode, earlier: Profile | None, now: Conditions) -> None:
    """What can be known before the user has looked at any target."""
    if not mode.extends:
        return
    if earlier is None:
        raise CalibrationError(f'the mode "{mode}" needs a profile, and there is none yet')
    if found := mismatches(earlier, now):
        raise CalibrationError(f"{found[0].text} Calibrate in full.")
    if mode is Mode.ADD and len(earlier.full_sessions) >= MAX_SESSIONS:
        raise CalibrationError(f"a profile holds at most {MAX_SESSIONS} sessions; start a new one")


def check_readable(by_target: ByTarget) -> None:
    if not by_target:
        raise CalibrationError("there are no frames to calibrate on")
    readable = sum(any(frame.usable for frame in frames) for frames in by_target.values())
    if readable < _MIN_SHARE_READABLE * len(by_target):
        raise CalibrationError(
            f"the eyes could be read at only {readable} of {len(by_target)} targets "
            f"({describe_left_out(count_left_out(by_target))})"
        )


def count_left_out(by_target: ByTarget) -> dict[Reason, int]:
    return dict(Counter(frame.reason for frames in by_target.values() for frame in frames if frame.reason))


def describe_left_out(left_out: Mapping[Reason, int]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in left_out.items()) or "none"


def check_rested_on_enough(rested_count: int, shown_count: int, of_what: str = "targets") -> None:
    if not rested_count and of_what == "targets":
        raise CalibrationError("the eyes could not be seen at any target: face the camera, in good light")
    if rested_count < _MIN_SHARE_RESTED_ON * shown_count:
        raise CalibrationError(
            f"the eyes rested on only {rested_count} of {shown_count} {of_what}: "
            "look at each until it moves, or try the slow pace"
        )


def check_touch_up(session: CalibrationData, predicted_deg: Array) -> None:
    """`predicted_deg` is the gaze that the profile gives for each frame."""
    drifts_deg = _by_target(session.true_deg - predicted_deg, session.target_ids)
    if np.linalg.norm(drifts_deg, axis=1).mean() > _MAX_DRIFT_DEG:
        raise CalibrationError(
            f"the gaze was over {_MAX_DRIFT_DEG:.0f} degrees from the targets, too far for a touch-up: "
            "look at each target, or calibrate in full"
        )
    separation_deg = _from_the_others(_by_target(session.true_deg, session.target_ids)).mean()
    if separation_deg < _MIN_CONFIRMING_SEPARATION_DEG:
        raise CalibrationError("a touch-up needs a second target, well away from the first, to confirm it")
    if _from_the_others(drifts_deg).mean() > _MAX_DISAGREEMENT_SHARE * separation_deg:
        raise CalibrationError(
            "the targets of the touch-up showed different drifts: look at each until it moves"
        )


def check_touch_up_helps(session: CalibrationData, predicted_deg: Array) -> None:
    """Each target is scored by what would be left there, after correcting the drift that the others show."""
    drifts_deg = _by_target(session.true_deg - predicted_deg, session.target_ids)
    if np.linalg.norm(drifts_deg.mean(0)) > _HARMLESS_DRIFT_DEG:
        before_deg, after_deg = np.linalg.norm(drifts_deg, axis=1).mean(), _from_the_others(drifts_deg).mean()
        check_not_worse(float(before_deg), float(after_deg), held_out=True)


def _from_the_others(points: Array) -> Array:
    if len(points) < 2:
        return np.zeros(1)
    return np.linalg.norm(points - points.mean(0), axis=1) * len(points) / (len(points) - 1)


def check_not_worse(before_deg: float | None, after_deg: float | None, held_out: bool = False) -> None:
    """With `held_out`, each target was scored by a fit to the other ones."""
    by_deg, by_share = (
        (_HELD_OUT_WORSE_BY_DEG, _HELD_OUT_WORSE_BY_SHARE) if held_out else (_WORSE_BY_DEG, _WORSE_BY_SHARE)
    )
    if before_deg is not None and after_deg is not None and after_deg > before_deg * (1 + by_share) + by_deg:
        raise WorseError(
            f"the new fit was {after_deg:.1f} degrees off, and the saved profile only {before_deg:.1f}, "
            "so the saved one stays"
        )


def check_validation(after: Quality, viewing: Viewing) -> None:
    targets, accuracy_deg = [scored.target for scored in after.targets], _accuracy_deg(after)
    guessing_deg = fmean(viewing.offset_deg(targets, target) for target in targets)
    if accuracy_deg > max(_MAX_SHARE_OF_GUESSING * guessing_deg, _ALWAYS_GOOD_ENOUGH_DEG):
        raise CalibrationError(
            f"the gaze was {accuracy_deg:.1f} degrees from the validation targets, "
            "little better than a guess: look at each target until it moves"
        )


def check_within_limit(quality: Quality, limit_deg: float) -> None:
    if (accuracy_deg := _accuracy_deg(quality)) > limit_deg:
        raise OverLimitError(
            f"the gaze was {accuracy_deg:.1f} degrees from the targets, over the limit of {limit_deg:g}"
        )


def _accuracy_deg(quality: Quality) -> float:
    seen_count, count = sum(bool(scored.points) for scored in quality.targets), len(quality.targets)
    if quality.mean.accuracy_deg is None or seen_count < _MIN_SHARE_RESTED_ON * count:
        raise CalibrationError(f"the eyes were seen at only {seen_count} of {count} validation targets")
    return quality.mean.accuracy_deg


def check_eyes_followed(session: CalibrationData) -> None:
    seen_deg = _by_target(session.eyes.gaze_deg, session.target_ids)
    true_deg = _by_target(session.true_deg, session.target_ids)
    offset_deg = np.linalg.norm(np.median(true_deg - seen_deg, axis=0))
    if offset_deg > _MAX_OFFSET_DEG:
        raise CalibrationError(
            f"the gaze was {offset_deg:.0f} degrees from the targets: "
            "check the camera's place and the screen's size, and look at each target"
        )
    gains, standard_errors = _gains(seen_deg, true_deg)
    # A dot that sweeps along one axis says nothing of the other, however many pieces its path has.
    swept = true_deg.std(axis=0) >= _MIN_SPREAD_DEG / 2
    failing = swept & (gains + _STANDARD_ERRORS_ALLOWED * standard_errors < _MIN_GAIN)
    if not failing.any() and unexplained_share(seen_deg, true_deg) <= _MAX_UNEXPLAINED:
        return
    backwards = gains + _STANDARD_ERRORS_ALLOWED * standard_errors < -_MIN_GAIN
    if backwards[0] and gains[1] > _MIN_GAIN:
        raise CalibrationError("the eyes went left when the targets went right: are the pictures mirrored?")
    if backwards[1] and gains[0] > _MIN_GAIN:
        raise CalibrationError("the eyes went up when the targets went down: does y count from the top?")
    raise CalibrationError("the eyes did not follow the targets: look at each one until it moves")


def _gains(seen_deg: Array, true_deg: Array) -> tuple[Array, Array]:
    """How far the eyes moved for each degree that the targets did, in yaw and pitch, and its standard error.

    Screens are wide, so without this a good horizontal would hide a wrong vertical.
    """
    seen_deg, true_deg = seen_deg - seen_deg.mean(0), true_deg - true_deg.mean(0)
    leverage = (true_deg**2).sum(0) + 1e-9
    gains = (seen_deg * true_deg).sum(0) / leverage
    noise = ((seen_deg - gains * true_deg) ** 2).sum(0) / max(len(seen_deg) - 2, 1)
    return gains, np.sqrt(np.maximum(noise, _MIN_NOISE_DEG**2) / leverage)


def unexplained_share(seen_deg: Array, true_deg: Array) -> float:
    """How much of the targets' spread is left by an offset and the best plausible gain on each axis."""
    seen_deg, true_deg = seen_deg - seen_deg.mean(0), true_deg - true_deg.mean(0)
    spread_deg = np.linalg.norm(true_deg, axis=1).mean()
    if spread_deg < _MIN_SPREAD_DEG:
        return 0.0
    misses = true_deg - _PLAUSIBLE_GAINS[:, None, None] * seen_deg
    misses -= np.median(misses, axis=1, keepdims=True)
    yaw_gain, pitch_gain = np.abs(misses).sum(1).argmin(0)
    distances_deg = np.sort(np.hypot(misses[yaw_gain, :, 0], misses[pitch_gain, :, 1]))
    # One target in five may have caught a glance away, which the fit shrugs off.
    return float(distances_deg[: len(distances_deg) - len(distances_deg) // 5].mean() / spread_deg)


def _by_target(angles_deg: Array, target_ids: Array) -> Array:
    return np.array([np.median(angles_deg[target_ids == target], axis=0) for target in np.unique(target_ids)])
