"""Turns the stream into the fields of `REC` elements, under the names by which clients switch them on."""

import math

from .....calibration.sample import MAX_GAP_S
from .....common.plane import Point
from ....stream.events import FixationEvent
from ....stream.messages import Gaze
from .lines import Attributes

TICKS_PER_S = 10**9
# Neither client looks at validity before it returns a position, so a lost gaze must not be on the screen.
NOWHERE = (-1.0, -1.0)

# What a webcam cannot measure is zero and invalid, or left out where the format has no flag for it.
_UNMEASURED = {
    group: dict.fromkeys(names.split(), 0)
    for group, names in {
        "PUPIL_LEFT": "LPCX LPCY LPD LPS LPV",
        "PUPIL_RIGHT": "RPCX RPCY RPD RPS RPV",
        "EYE_LEFT": "LEYEX LEYEY LEYEZ LPUPILD LPUPILV",
        "EYE_RIGHT": "REYEX REYEY REYEZ RPUPILD RPUPILV",
        "PUPILMM": "LPMM LPMMV RPMM RPMMV",
        "DIAL": "DIAL DIALV",
        "GSR": "GSR GSRV",
        "HR": "HR HRV",
        "HR_PULSE": "",
        "CURSOR": "",
    }.items()
}
GROUPS = ("COUNTER", "TIME", "TIME_TICK", "POG_FIX", "POG_LEFT", "POG_RIGHT", "POG_BEST", *_UNMEASURED)


class Records:
    def __init__(self, started_s: float) -> None:
        self._started_s = started_s
        self._count = self._fixation_count = 0
        self._fixation_from_s: float | None = None
        self._last_valid_s = -math.inf
        self._raw = self._smooth = NOWHERE

    def note(self, fixation: FixationEvent) -> None:
        self._fixation_from_s = None if fixation.ended else fixation.time_s
        self._fixation_count += not fixation.ended

    def fields_by_group(self, gaze: Gaze) -> dict[str, Attributes]:
        self._count += 1
        if not (gaze.x is None or gaze.y is None or gaze.smooth_x is None or gaze.smooth_y is None):
            self._raw, self._smooth = (gaze.x, gaze.y), (gaze.smooth_x, gaze.smooth_y)
            self._last_valid_s = gaze.time_s
        elif gaze.time_s - self._last_valid_s > MAX_GAP_S:
            self._raw = self._smooth = NOWHERE
        return {
            "COUNTER": {"CNT": self._count},
            "TIME": {"TIME": gaze.time_s - self._started_s},
            "TIME_TICK": {"TIME_TICK": round(gaze.time_s * TICKS_PER_S)},
            "POG_FIX": self._fixation_fields(gaze),
            # There is one gaze for both eyes. PsychoPy stores only the left and the right.
            "POG_LEFT": _point_fields("LPOG", self._raw, gaze.valid),
            "POG_RIGHT": _point_fields("RPOG", self._raw, gaze.valid),
            "POG_BEST": _point_fields("BPOG", self._raw, gaze.valid),
            **_UNMEASURED,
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
