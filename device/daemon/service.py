"""The daemon as a process: its signals, its log and its exit."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...common.plane import size_text
from ..stream.messages import Message, Notice
from .core import Daemon
from .systemd import Watchdog, notify_systemd
from .web.event_loop import run_event_loop
from .web.server import Address, serving


def serve_until_signalled(daemon: Daemon, on_ready: Callable[[Address], None]) -> None:
    async def serve() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        # Not `loop.add_signal_handler`, which Windows lacks.
        for number in _stop_signals():
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
        async with serving(daemon) as address:
            on_ready(address)
            if notify_systemd("READY=1"):
                daemon.stream.listen(Watchdog(lambda: daemon.camera_is_stuck))
            await stop.wait()

    run_event_loop(serve())
    exit_if_hung(daemon, 0)


def _stop_signals() -> list[signal.Signals]:
    if sys.platform == "win32":
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]
    # A closed terminal, unless `nohup` has asked for the daemon to outlast it.
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def exit_if_hung(daemon: Daemon, status: int) -> None:
    """A thread that hangs in a driver can block or abort Python's own exit. All files are closed by now."""
    if not daemon.stopped_cleanly:
        with suppress(OSError):  # The terminal may have gone.
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


class StatusLog:
    """Says each line of the status when it first becomes true."""

    def __init__(self, say: Callable[[str], None], if_uncalibrated: str = "") -> None:
        self._say, self._if_uncalibrated = say, if_uncalibrated
        self._lines: list[str] = []

    def __call__(self, message: Message) -> None:
        if isinstance(message, Notice) and message.type == "status":
            lines = _describe(message.body, self._if_uncalibrated)
            for line in lines:
                if line not in self._lines:
                    self._say(line)
            self._lines = lines


def _describe(status: dict[str, Any], if_uncalibrated: str) -> list[str]:
    camera, profile, screen, recording = (
        status[name] for name in ("camera", "profile", "screen", "recording")
    )
    lines = [status["problem"], camera["problem"], *camera["warnings"], *profile["warnings"]]
    if camera["state"] == "running" and camera["frame_px"]:
        rate = f" at {camera['nominal_rate_hz']:.3g} frames a second" if camera["nominal_rate_hz"] else ""
        source = f"Camera {camera['name']}" if camera["name"] else "Replay"
        lines.append(f"{source}: {size_text(camera['frame_px'])}{rate}.")
    lines.append(f"Screen: {size_text(screen['size_mm'])} mm ({screen['origin']}).")
    lines.append(f"Profile: {profile['name']}." if profile["calibrated"] else if_uncalibrated)
    if recording:
        lines.append(recording["problem"] or f"Recording to {recording['path']}.")
    return [line for line in lines if line]
