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


def check_can_begin(mode: Mode, earlier: Profile | None, now: Conditions) -> None:
    """What can be known before the user has looked at any target."""
    if mode is Mode.REPLACE:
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


def check_rested_on_enough(rested_count: int, shown_count: int) -> None:
    if not rested_count:
        raise CalibrationError("the eyes could not be seen at any target: face the camera, in good light")
    if rested_count < _MIN_SHARE_RESTED_ON * shown_count:
        raise CalibrationError(
            f"the eyes rested on only {rested_count} of {shown_count} targets: "
            "look at each until it moves, or try the slow pace"
        )


def check_drift(drift_deg: float | None) -> None:
    """A look at something other than a touch-up's target shows as an unlikely drift."""
    if drift_deg is None or drift_deg > _MAX_DRIFT_DEG:
        raise CalibrationError(
            f"the gaze was over {_MAX_DRIFT_DEG:.0f} degrees from the target, too far for a touch-up: "
            "look at the target, or calibrate in full"
        )


def check_validation(after: Quality, viewing: Viewing) -> None:
    targets = [scored.target for scored in after.targets]
    seen_count, accuracy_deg = sum(bool(scored.points) for scored in after.targets), after.mean.accuracy_deg
    if accuracy_deg is None or seen_count < _MIN_SHARE_RESTED_ON * len(targets):
        raise CalibrationError(
            f"the eyes were seen at only {seen_count} of {len(targets)} validation targets"
        )
    guessing_deg = fmean(viewing.offset_deg(targets, target) for target in targets)
    if accuracy_deg > max(_MAX_SHARE_OF_GUESSING * guessing_deg, _ALWAYS_GOOD_ENOUGH_DEG):
        raise CalibrationError(
            f"the gaze was {accuracy_deg:.1f} degrees from the validation targets, "
            "little better than a guess: look at each target until it moves"
        )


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
    failing = gains + _STANDARD_ERRORS_ALLOWED * standard_errors < _MIN_GAIN
    if not failing.any() and unexplained_share(seen_deg, true_deg) <= _MAX_UNEXPLAINED:
        return
    backwards = gains + _STANDARD_ERRORS_ALLOWED * standard_errors < -_MIN_GAIN
    if backwards[0] and gains[1] > _MIN_GAIN:
        raise CalibrationError("the eyes went left when the targets went right: are the pictures mirrored?")
    if backwards[1] and gains[0] > _MIN_GAIN:
        raise CalibrationError("the eyes went up when the targets went down: y must count from the top")
    raise CalibrationError(
        "the eyes did not follow the targets: look at each one, and check that pictures and targets match"
    )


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
