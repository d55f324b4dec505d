"""Gaze for OptiKey, in the form of the ITU Gaze Tracker that its point source "GazeTracker" reads."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from ....common.errors import FovealError
from ...host.screens import list_monitors
from ...pointer.desk import Desk
from ...stream.messages import Gaze, Message, Notice


class OptiKey:
    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send, self._monitors = send, list_monitors()
        if not self._monitors:
            raise FovealError(
                "--optikey needs the desktop that OptiKey is on, and the system lists no screen."
            )
        self._desk: Desk | None = None
        self._last_px = (0, 0)

    def __call__(self, message: Message) -> None:
        if isinstance(message, Notice) and message.type == "status":
            self._monitors = list_monitors() or self._monitors
            self._desk = Desk.of(self._monitors, message.body["screen"])
        if (
            not (isinstance(message, Gaze) and self._desk)
            or message.smooth_x is None
            or message.smooth_y is None
        ):
            return
        if (number := message.screen or 0) >= self._desk.known_count:
            return
        point = self._desk.screens_px[number].at(message.smooth_x, message.smooth_y)
        # Whole numbers: OptiKey would parse a decimal point by the user's locale.
        x, y = round(point.real), round(point.imag)
        # It takes (0, 0) and a repeated point for lost eyes, and a dwell would then start again.
        while (x, y) in ((0, 0), self._last_px):
            x += 1
        self._last_px = (x, y)
        # .NET counts from the year 1, and OptiKey reads the count as local time. It drops old points.
        captured = datetime.now() - timedelta(seconds=time.perf_counter() - message.time_s)
        self._send(f"STREAM_DATA {(captured - datetime.min) // timedelta(milliseconds=1)} {x} {y}".encode())
