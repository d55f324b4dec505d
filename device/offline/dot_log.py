"""Where a dot was shown, and when, as an experiment logged it.

docs/inputs.md gives the columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.plane import Size
from ...common.tables import Row
from .log_columns import has_column, order_in_time, own_rows, read_log, screen_fractions, times_s

MAX_DOTS = 200
MAX_SHOWN_S = 600.0
MAX_FRAME_NUMBER = 1_000_000
_MIN_DOT_S = 0.15
# Rows that are further apart do not say where the dot was between them.
_MAX_PATH_STEP_S = 0.3
# Eyes stay where a dot was, through a short pause before the next.
_LINGER_S = 1.0


@dataclass(frozen=True)
class DotLog:
    """The dot was at each of `places` from its start to its end, which are in order.

    Attributes:
        moving: The rows are points on a path, and not dots that stood still.
        in_frames: Only `starts_s` is known, and holds the video's frame numbers. `timed` mends that.
    """

    path: Path
    starts_s: Array
    ends_s: Array
    places: Array
    moving: bool = False
    in_frames: bool = False

    def timed(self, frame_times_s: Sequence[float]) -> Self:
        """Rows past the video's end are left out."""
        kept = self.starts_s < len(frame_times_s)
        if kept.sum() < 2:
            raise FovealError(f"{self.path} names frames past the video's {len(frame_times_s)}.")
        starts_s = np.array(frame_times_s)[self.starts_s[kept].astype(int)]
        return replace(self, starts_s=starts_s, places=self.places[kept], in_frames=False).with_ends()

    def with_ends(self) -> Self:
        """For a log of moments. If its dot mostly stands still, each stay becomes one dot."""
        steps_s = np.diff(self.starts_s)
        if (step_s := float(np.median(steps_s))) > _MAX_PATH_STEP_S:
            raise FovealError(
                f"{self.path} has rows {step_s:.3g} s apart, which is too far for a moving dot's path. "
                "For dots that stand still, give start_s and end_s."
            )
        paused = np.append(steps_s > 2 * _MAX_PATH_STEP_S, True)
        ends_s = np.where(paused, self.starts_s + step_s, np.roll(self.starts_s, -1))
        firsts = np.flatnonzero(np.append(True, np.diff(self.places, axis=0).any(axis=1) | paused[:-1]))
        stays_s = self.starts_s[firsts], ends_s[np.append(firsts[1:], 0) - 1]
        still = stays_s[1] - stays_s[0] >= _MIN_DOT_S
        if (stays_s[1] - stays_s[0])[still].sum() < (ends_s - self.starts_s).sum() / 2:
            return replace(self, ends_s=ends_s, moving=True).checked()
        stays = {
            "starts_s": stays_s[0][still],
            "ends_s": stays_s[1][still],
            "places": self.places[firsts][still],
        }
        return replace(self, **stays).checked()

    def checked(self) -> Self:
        if len(np.unique(self.places, axis=0)) < 2:
            raise FovealError(f"{self.path} needs a dot in at least two places.")
        if not self.moving and len(self.places) > MAX_DOTS:
            raise FovealError(f"{self.path} has more than the {MAX_DOTS} dots that a calibration may.")
        if (shown_s := (self.ends_s - self.starts_s).sum()) > MAX_SHOWN_S:
            raise FovealError(
                f"{self.path} shows its dot for {shown_s:.0f} s, and {MAX_SHOWN_S:.0f} s is the most. "
                "If its times are in milliseconds, end their columns' names with _ms."
            )
        return self

    def at(self, times_s: Array) -> Array:
        """Where eyes that followed it would be, or NaN."""
        latest = np.searchsorted(self.starts_s, times_s, "right") - 1
        if self.moving:
            places = np.column_stack([np.interp(times_s, self.starts_s, axis) for axis in self.places.T])
        else:
            places = self.places[latest]
        linger_s = _LINGER_S * (latest < len(self.places) - 1) * (not self.moving)
        return np.where(((latest >= 0) & (times_s < self.ends_s[latest] + linger_s))[:, None], places, np.nan)

    def share_shown_by(self, times_s: Array) -> Array:
        """Of all the time for which the dot is shown."""
        lengths_s = self.ends_s - self.starts_s
        latest = (np.searchsorted(self.starts_s, times_s, "right") - 1).clip(0)
        left_s = (self.ends_s[latest] - times_s).clip(0, lengths_s[latest])
        return (lengths_s.cumsum()[latest] - left_s) / lengths_s.sum()

    def is_near(self, time_s: float, reach_s: float) -> bool:
        latest = np.searchsorted(self.starts_s, time_s + reach_s, "right") - 1
        return bool(latest >= 0 and time_s - reach_s <= self.ends_s[latest])


def read_dot_log(path: Path, screen_px: Size | None = None, participant: str | None = None) -> DotLog:
    rows, columns = read_log(path, ("x", "y"), ("x_px", "y_px"))
    rows = own_rows(rows, participant)
    places = screen_fractions(rows, columns, screen_px)
    if len(outside := np.flatnonzero(((places < 0) | (places > 1)).any(axis=1))):
        row = rows[outside[0]]
        raise row.error(
            f"the dot at {row.text(columns[0])}, {row.text(columns[1])} is off the screen. "
            "Places count from the screen's top left."
        )
    starts_s, ends_s = times_s(rows, "start"), times_s(rows, "end")
    if starts_s is not None and ends_s is not None:
        return _dots(path, rows, starts_s, ends_s, places)
    moments = times_s(rows, "time")
    in_frames = moments is None and has_column(rows, "frame")
    if in_frames:
        moments = np.array([_frame_number(row) for row in rows])
    if moments is None:
        raise FovealError(
            f"{path} needs the columns start_s and end_s for dots, or time_s or frame for a path."
        )
    if len(backwards := np.flatnonzero(np.diff(moments) < 0)):
        raise rows[backwards[0] + 1].error("this row is earlier than the one before it.")
    # A page may log two of its frames under one reading of a coarse clock.
    last = np.append(np.diff(moments) > 0, True)
    if last.sum() < 2:
        raise FovealError(f"{path} needs a dot in at least two places.")
    log = DotLog(path, moments[last], moments[last], places[last], in_frames=in_frames)
    return log if in_frames else log.with_ends()


def _dots(path: Path, rows: list[Row], starts_s: Array, ends_s: Array, places: Array) -> DotLog:
    if len(brief := np.flatnonzero(ends_s - starts_s < _MIN_DOT_S)):
        span = f"from {starts_s[brief[0]]:g} s to {ends_s[brief[0]]:g} s"
        raise rows[brief[0]].error(f"this dot is shown {span}, but must last at least {_MIN_DOT_S} s.")
    order = order_in_time(rows, starts_s, ends_s, "dot")
    return DotLog(path, starts_s[order], ends_s[order], places[order]).checked()


def _frame_number(row: Row) -> float:
    if not ((number := row.number("frame")).is_integer() and 0 <= number <= MAX_FRAME_NUMBER):
        raise row.error(
            f"frame is {row.text('frame')!r}, but must be a whole number from 0 to {MAX_FRAME_NUMBER:,}."
        )
    return number
