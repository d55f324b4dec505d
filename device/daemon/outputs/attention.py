"""Whether someone is there, and looking at the camera. It needs neither a screen nor a calibration."""

import math
from collections.abc import Callable

import numpy as np

from ....calibration.geometry import angle_between_deg, direction_of
from ....calibration.sample import MAX_GAP_S, Reason
from ...stream.messages import Gaze, Message, Notice

# How long each must be the case before it is announced.
HOLD_S = {"arrived": 0.4, "looking": 0.3, "away": 0.8, "left": 2.0}
# Someone who is looking has looked away only at this many times the angle.
_AWAY_SHARE = 1.25
# In these a face was found, though not always its eyes.
_FACE_REASONS = {
    Reason.TOO_SMALL,
    Reason.EYES_HIDDEN,
    Reason.HEAD_TURNED,
    Reason.UNCLEAR,
    Reason.LOOKING_AWAY,
}


class _Debounced:
    """A truth that changes once the other has outweighed it for long enough."""

    def __init__(self, rise_s: float, fall_s: float) -> None:
        self.value = False
        self._holds_s, self._against_s = (rise_s, fall_s), 0.0

    def changes(self, seen: bool, step_s: float) -> bool:
        self._against_s = max(self._against_s + (step_s if seen != self.value else -step_s), 0.0)
        if self._against_s < self._holds_s[self.value]:
            return False
        self.value, self._against_s = seen, 0.0
        return True


class Attention:
    """Listens to the stream, and publishes an `attention` notice at each change.

    Attributes:
        latest: The last event, which is "left" at first.
    """

    def __init__(self, within_deg: float, publish: Callable[[Message], None]) -> None:
        self._within_deg, self._publish = within_deg, publish
        self.latest = "left"
        self._present = _Debounced(HOLD_S["arrived"], HOLD_S["left"])
        self._looking = _Debounced(HOLD_S["looking"], HOLD_S["away"])
        self._time_s, self._open_s = math.inf, -math.inf

    def __call__(self, message: Message) -> None:
        if not isinstance(message, Gaze):
            return
        time_s = message.time_s
        step_s, self._time_s = min(max(time_s - self._time_s, 0.0), MAX_GAP_S / 2), time_s
        face = message.head_mm is not None or message.reason in _FACE_REASONS
        if message.reason != Reason.BLINK:
            self._open_s = time_s
        # A blink says nothing either way, but eyes that stay shut are not looking.
        blinking = 0 < time_s - self._open_s < MAX_GAP_S
        if self._present.changes(face, step_s):
            if self._looking.value:
                self._announce("away", time_s)
            self._looking = _Debounced(HOLD_S["looking"], HOLD_S["away"])
            self._announce("arrived" if face else "left", time_s)
        elif self._present.value and not blinking and self._looking.changes(self._looks(message), step_s):
            self._announce("looking" if self._looking.value else "away", time_s)

    def _looks(self, sample: Gaze) -> bool:
        if sample.head_mm is None or sample.yaw_deg is None or sample.pitch_deg is None:
            return False
        gaze = direction_of(np.array([sample.yaw_deg, sample.pitch_deg]))
        limit_deg = self._within_deg * (_AWAY_SHARE if self._looking.value else 1)
        return bool(angle_between_deg(gaze, -np.array(sample.head_mm)) <= limit_deg)

    def _announce(self, event: str, time_s: float) -> None:
        self.latest = event
        self._publish(Notice("attention", {"time_s": time_s, "event": event}))
