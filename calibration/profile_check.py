"""Watches whether a profile still fits what the camera shows, for `Tracker`, `track` and the daemon alike."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from .compatibility import Conditions, Mismatch, may_teach, mismatches
from .familiarity import Novelty
from .observation import Observation
from .profile import Profile

_LOOK_EVERY_S = 0.2
_LOOKS_REMEMBERED = 15
# A verdict waits for this many looks, so that a hand across the face raises no alarm.
_LOOKS_PER_VERDICT = 5


class ProfileCheck:
    """One thread may add to it while another reads it."""

    def __init__(self, profile: Profile | None) -> None:
        self._profile = profile
        self._looks: deque[Novelty] = deque(maxlen=_LOOKS_REMEMBERED)
        self._looked_s = -math.inf
        self.look_count = 0
        self.seen = Conditions()

    def add(self, observation: Observation) -> None:
        """Give it each frame that gave gaze."""
        familiar, time_s = self._profile and self._profile.familiar, observation.time_s
        if not familiar or observation.region is None:
            return
        if observation.region.frame_px != self.seen.frame_px:
            self.seen = replace(self.seen, frame_px=observation.region.frame_px)
        if time_s is None or not 0 <= time_s - self._looked_s < _LOOK_EVERY_S:
            self._looked_s, self.look_count = time_s or 0.0, self.look_count + 1
            self._looks.append(familiar.novelty(observation))
            if time_s is None or self.look_count % _LOOKS_PER_VERDICT == 0:
                self.judge_now()

    def judge_now(self) -> None:
        """By the looks so far, however few."""
        if self._looks:
            self.seen = replace(self.seen, novelty=Novelty(*np.median(self._looks, axis=0).tolist()))

    @property
    def may_teach(self) -> bool:
        return may_teach(self._profile, self.seen)

    def mismatches(self, known: Conditions | None = None) -> list[Mismatch]:
        """`known` is what frames do not show, such as the camera's name."""
        known = known or Conditions()
        frame_px = known.frame_px or self.seen.frame_px
        return mismatches(self._profile, replace(known, frame_px=frame_px, novelty=self.seen.novelty))
