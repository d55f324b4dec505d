"""Which of a calibration's frames a profile keeps, so that other weights can fit it again."""

from collections.abc import Iterator

import numpy as np

from .observation import ByTarget, stack_features
from .profile import Evidence, Profile, SessionRecord

CROPS_PER_TARGET = 4
MAX_CROPS_PER_SESSION = 128


def choose_evidence(usable: ByTarget) -> tuple[Evidence, ...]:
    chosen = list(_most_typical(usable))
    spread = np.linspace(0, len(chosen) - 1, MAX_CROPS_PER_SESSION).round().astype(int)
    return tuple(chosen[index] for index in np.unique(spread))


def shares_pictures(session: SessionRecord, profile: Profile) -> bool:
    """Frames that a profile was fitted to flatter it, and cannot judge it."""
    pictures = {crop.pixels.tobytes() for crop, _ in session.evidence}
    return any(crop.pixels.tobytes() in pictures for each in profile.sessions for crop, _ in each.evidence)


def _most_typical(usable: ByTarget) -> Iterator[Evidence]:
    """For each target, the frames nearest to its median gaze."""
    for target, frames in usable.items():
        gazes_deg = stack_features(frames).gaze_deg
        order = np.abs(gazes_deg - np.median(gazes_deg, axis=0)).sum(1).argsort()
        crops = (frames[index].crop for index in order[:CROPS_PER_TARGET])
        yield from (Evidence(crop, target) for crop in crops if crop)
