"""Turns the stream into the fields of `REC` elements, under the names by which clients switch them on."""

import math
from collections import deque

from .....calibration.sample import MAX_GAP_S, Reason
from .....common.plane import Point
from ....stream.events import BlinkEvent, FixationEvent
from ....stream.messages import Gaze
from .lines import Attributes

TICKS_PER_S = 10**9
# Neither client looks at validity before it returns a position, so a lost gaze must not be on the screen.
NOWHERE = (-1.0, -1.0)

# In Gazepoint's order, since some clients read fields by their position. What a webcam cannot measure names
# its fields here: they are zero and invalid, or left out where the format has no flag for them.
GROUPS = {
    **dict.fromkeys(("COUNTER", "TIME", "TIME_TICK"), ""),
    **dict.fromkeys(("POG_FIX", "POG_LEFT", "POG_RIGHT", "POG_BEST", "POG_AAC"), ""),
    "PUPIL_LEFT": "LPCX LPCY LPD LPS LPV",
    "PUPIL_RIGHT": "RPCX RPCY RPD RPS RPV",
    "EYE_LEFT": "LEYEX LEYEY LEYEZ LPUPILD LPUPILV",
    "EYE_RIGHT": "REYEX REYEY REYEZ RPUPILD RPUPILV",
    "CURSOR": "",
    "KB": "",
    "BLINK": "",
    "PUPILMM": "LPMM LPMMV RPMM RPMMV",
    "DIAL": "DIAL DIALV",
    "GSR": "GSR GSRV",
    "HR": "HR HRV",
    "HR_PULSE": "",
    "HR_IBI": "",
    "TTL": "TTL0 TTL1 TTLV",
    "PIX": "PIXX PIXY PIXS PIXV",
}
_UNMEASURED: dict[str, Attributes] = {
    group: dict.fromkeys(names.split(), 0) for group, names in GROUPS.items()
}
_NO_KEY = {"KB": "", "KBS": 0}
_MINUTE_S = 60.0


class Records:
    def __init__(self, started_s: float) -> None:
        self._started_s = started_s
        self._count = self._fixation_count = 0
        self._fixation_from_s: float | None = None
        self._last_valid_s = -math.inf
        self._raw = self._smooth = NOWHERE
        self._blink_count, self._last_closed_s, self._ended_blink_s = 0, -math.inf, 0.0
        self._blinks_from_s: deque[float] = deque()

    def note_blink(self, blink: BlinkEvent) -> None:
        self._ended_blink_s = blink.duration_s

    def note(self, fixation: FixationEvent) -> None:
        self._fixation_from_s = None if fixation.ended else fixation.time_s
        self._fixation_count += not fixation.ended

    def fields_by_group(self, gaze: Gaze) -> dict[str, Attributes]:
        self._count += 1
        blink_fields = self._blink_fields(gaze)
        if gaze.screen:  # The client knows of one screen, and would take the position for a place on it.
            gaze, self._last_valid_s = Gaze(gaze.time_s, False), -math.inf
        if not (gaze.x is None or gaze.y is None or gaze.smooth_x is None or gaze.smooth_y is None):
            self._raw, self._smooth = (gaze.x, gaze.y), (gaze.smooth_x, gaze.smooth_y)
            self._last_valid_s = gaze.time_s
        elif gaze.time_s - self._last_valid_s > MAX_GAP_S:
            self._raw = self._smooth = NOWHERE
        return _UNMEASURED | {
            "COUNTER": {"CNT": self._count},
            "TIME": {"TIME": gaze.time_s - self._started_s},
            "TIME_TICK": {"TIME_TICK": round(gaze.time_s * TICKS_PER_S)},
            "POG_FIX": self._fixation_fields(gaze),
            # There is one gaze for both eyes. PsychoPy stores only the left and the right.
            "POG_LEFT": _point_fields("LPOG", self._raw, gaze.valid),
            "POG_RIGHT": _point_fields("RPOG", self._raw, gaze.valid),
            "POG_BEST": _point_fields("BPOG", self._raw, gaze.valid),
            "POG_AAC": _point_fields("APOG", self._smooth, gaze.valid),
            "KB": _NO_KEY,
            "BLINK": blink_fields,
        }

    def _blink_fields(self, gaze: Gaze) -> Attributes:
        closed = gaze.reason == Reason.BLINK
        # As for Foveal's own events, a frame that is lost in the middle of a blink does not end it.
        if closed and gaze.time_s - self._last_closed_s > MAX_GAP_S:
            self._blink_count += 1
            self._blinks_from_s.append(gaze.time_s)
        if closed or gaze.valid:
            self._last_closed_s = gaze.time_s if closed else -math.inf
        while self._blinks_from_s and gaze.time_s - self._blinks_from_s[0] > _MINUTE_S:
            self._blinks_from_s.popleft()
        duration_s, self._ended_blink_s = self._ended_blink_s, 0.0
        return {
            "BKID": self._blink_count if closed else 0,
            "BKDUR": duration_s,
            "BKPMIN": len(self._blinks_from_s),
        }

    def _fixation_fields(self, gaze: Gaze) -> Attributes:
        from_s = gaze.time_s if self._fixation_from_s is None else self._fixation_from_s
        return {
            **_point_fields("FPOG", self._smooth, bool(gaze.fixating)),
            "FPOGS": from_s - self._started_s,
            "FPOGD": gaze.time_s - from_s,
            "FPOGID": self._fixation_count,
        }


def _point_fields(prefix: str, point: Point, valid: bool) -> Attributes:
    return {f"{prefix}X": point[0], f"{prefix}Y": point[1], f"{prefix}V": valid}
