"""Notices from a calibration, even one that failed, that only one eye is worth reading."""

import numpy as np

from .acceptance import unexplained_share
from .eyesight import Eye, Eyesight, may_be_usable
from .geometry import Setup
from .observation import ByTarget, stack_features

_MIN_TARGETS = 4
# Shares of the targets' spread that an eye leaves unexplained.
_FOLLOWS_WITHIN = 0.45
_WORSE_BY = 0.3
_MIN_SHARE_SEEN = 0.5


def suggest_eye(by_target: ByTarget, setup: Setup) -> Eye | None:
    """The eye that followed the targets, if the other was shut, hidden or looking elsewhere."""
    readable = (frame for frames in by_target.values() for frame in frames if may_be_usable(frame))
    if len(by_target) < _MIN_TARGETS or any(len(frame.one_eyed or ()) < 2 for frame in readable):
        return None
    shares = {eye: _unexplained(by_target, setup, Eyesight(eye)) for eye in (Eye.LEFT, Eye.RIGHT)}
    better, worse = sorted(shares, key=shares.__getitem__)
    return better if shares[better] < min(_FOLLOWS_WITHIN, shares[worse] - _WORSE_BY) else None


def advise_eye(eye: str) -> str:
    return f"Only the {eye} eye followed the targets: calibrate with that one alone (--eye {eye})"


def _unexplained(by_target: ByTarget, setup: Setup, eyesight: Eyesight) -> float:
    seen_deg, true_deg = [], []
    for target, frames in by_target.items():
        if usable := [seen for seen in map(eyesight.read, frames) if seen.usable]:
            eyes = stack_features(usable)
            seen_deg.append(np.median(eyes.gaze_deg, axis=0))
            true_deg.append(eyes.angles_to(np.array(target), setup).mean(0))
    if len(seen_deg) < _MIN_SHARE_SEEN * len(by_target):
        return 1.0
    return unexplained_share(np.array(seen_deg), np.array(true_deg))
