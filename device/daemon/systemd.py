"""Tells systemd, if it started the daemon, that the daemon is ready and that it is still working."""

import math
import os
import re
import socket
import time
from collections.abc import Callable

from ..stream.messages import TRACKER_ERROR, Gaze, Message

_PING_EVERY_S = 1.0


def notify_systemd(state: str) -> bool:
    """Whether it was told. The protocol is one datagram: see sd_notify(3)."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return False
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        try:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, re.sub("^@", "\0", address))
        except OSError:
            return False
    return True


class Watchdog:
    """Listens to the stream, and pings systemd for as long as a restart would mend nothing.

    Samples come even without a camera, and each one shows that the engine and the event loop both work.
    """

    def __init__(self, camera_is_stuck: Callable[[], bool]) -> None:
        self._camera_is_stuck = camera_is_stuck
        self._pinged_s = -math.inf

    def __call__(self, message: Message) -> None:
        now_s = time.perf_counter()
        if (
            isinstance(message, Gaze)
            and message.reason != TRACKER_ERROR
            and now_s - self._pinged_s > _PING_EVERY_S
            and not self._camera_is_stuck()
        ):
            self._pinged_s = now_s
            notify_systemd("WATCHDOG=1")
