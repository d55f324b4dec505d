"""Which of a person's eyes to read, and how narrow theirs can be while they are still open."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated

import numpy as np
from msgspec import Meta

from .features import EyeFeatures
from .lines import theil_sen
from .observation import ByTarget, Observation
from .sample import Reason

_USUAL_SHUT_OPENNESS = 0.28
_USUAL_MAX_SIGMA_DEG = 9.0
_LARGEST_MAX_SIGMA_DEG = 25.0
# A blink, even one that does not close, drops the lids within a few frames. A look from the top of a screen
# to its bottom leaves most people's above this share, and one that has lasted is no blink in anyone.
_BLINK_SHARE_OF_RECENT = 0.57
_MIN_TARGETS_FOR_LIDS = 5
# How far a frame may pass what is usual for that person at the bottom of the screen.
_SHUT_SHARE, _SIGMA_FACTOR = 0.4, 1.5
# Frames that the network saw well enough to say how open the eyes are.
_PERSONAL_REASONS = (None, Reason.BLINK, Reason.UNCLEAR)
EACH_SIDE = (0, 1)


class Eye(StrEnum):
    """The user's own left and right."""

    BOTH = "both"
    LEFT = "left"
    RIGHT = "right"

    @property
    def side(self) -> int:
        """In an unmirrored picture the user's right eye is on the left, which is side 0."""
        return int(self is Eye.LEFT)

    @property
    def sides(self) -> tuple[int, ...]:
        """Those that the observer must read by themselves."""
        return () if self is Eye.BOTH else (self.side,)


@dataclass(frozen=True)
class Eyesight:
    eye: Eye = Eye.BOTH
    shut_openness: Annotated[float, Meta(ge=0, le=1)] = _USUAL_SHUT_OPENNESS
    max_sigma_deg: Annotated[float, Meta(gt=0, le=100)] = _USUAL_MAX_SIGMA_DEG

    @classmethod
    def lenient(cls, eye: Eye) -> "Eyesight":
        """For a calibration, which has yet to learn this person's lids."""
        return cls(eye, 0.0, _LARGEST_MAX_SIGMA_DEG)

    @classmethod
    def learn(cls, by_target: ByTarget, eye: Eye) -> "Eyesight":
        """Lids follow the gaze down. So theirs are judged by the line through all targets, at the bottom."""
        seen = {
            index: np.median(
                [(float(eyes.openness), math.log(eyes.sigma_deg.max())) for eyes in found], axis=0
            )
            for index, found in enumerate(_features_by_target(by_target, cls(eye)))
            if found
        }
        heights = np.array([y for _, y in by_target])[list(seen)]
        if len(seen) < _MIN_TARGETS_FOR_LIDS or np.ptp(heights) < 0.5:
            return cls(eye)
        lines = (theil_sen(heights, values, min_run=0.2) for values in np.transpose(list(seen.values())))
        (openness_at_top, openness), (_, log_sigma) = ((at_0, at_0 + slope) for slope, at_0 in lines)
        if openness_at_top < _USUAL_SHUT_OPENNESS:  # These eyes were shut, wherever the target was.
            return cls(eye)
        return cls(
            eye,
            float(np.clip(_SHUT_SHARE * openness, 0.03, _USUAL_SHUT_OPENNESS)),
            float(np.clip(_SIGMA_FACTOR * math.exp(log_sigma), _USUAL_MAX_SIGMA_DEG, _LARGEST_MAX_SIGMA_DEG)),
        )

    def read(self, observation: Observation) -> Observation:
        """The observation as it counts for this person, whoever it was read for before."""
        two_eyed, sides = observation.two_eyed or observation.features, observation.sides
        eyes = two_eyed
        if eyes is None or sides is None or observation.reason not in _PERSONAL_REASONS:
            return observation
        if self.eye is not Eye.BOTH:
            assert observation.one_eyed is not None, "observe it with this eye's `sides`"
            eyes = observation.one_eyed[self.eye.side]
        recent = observation.recent_openness
        reason = self.fault(eyes, max(recent) if self.eye is Eye.BOTH else recent[self.eye.side])
        if self.eye is not Eye.BOTH and not sides.present[self.eye.side]:
            reason = Reason.EYES_HIDDEN
        unchanged = eyes is observation.features and reason is observation.reason
        return (
            observation
            if unchanged
            else replace(observation, features=eyes, two_eyed=two_eyed, reason=reason)
        )

    def read_all(self, by_target: ByTarget) -> ByTarget:
        return {target: list(map(self.read, frames)) for target, frames in by_target.items()}

    def fault(self, eyes: EyeFeatures, recent_openness: float = 0.0) -> Reason | None:
        openness, is_clear = float(eyes.openness), max(eyes.sigma_deg.tolist()) < self.max_sigma_deg
        # A hand over the eyes also reads as lids that are half shut, but not clearly.
        lids_show = is_clear or openness < _USUAL_SHUT_OPENNESS
        if openness < self.shut_openness or (
            lids_show and openness < _BLINK_SHARE_OF_RECENT * recent_openness
        ):
            return Reason.BLINK
        return None if is_clear else Reason.UNCLEAR


def may_be_usable(observation: Observation) -> bool:
    """Whether it gives gaze for somebody's eyesight."""
    return observation.features is not None and observation.reason in _PERSONAL_REASONS


def _features_by_target(by_target: ByTarget, eyesight: Eyesight) -> list[list[EyeFeatures]]:
    return [
        [seen.features for seen in frames if may_be_usable(seen) and seen.features]
        for frames in eyesight.read_all(by_target).values()
    ]
