"""The Lab Streaming Layer output: a gaze stream and a marker stream. docs/other-programs.md is its manual."""

import math
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import psutil

from ....calibration.sample import in_released_order
from ....common.errors import FovealError
from ...stream.messages import Gaze, Marker, Message
from ..broadcast import Broadcast

_FIRST_CHANNELS = (
    *("x", "y", "valid", "smooth_x", "smooth_y", "error_deg", "yaw_deg", "pitch_deg"),
    *("head_x_mm", "head_y_mm", "head_z_mm", "openness", "frame"),
)
_XDF = {field.name: xdf for field in fields(Gaze) if (xdf := field.metadata.get("xdf"))}
# Each channel's type and unit.
CHANNELS = {name: _XDF[name] for name in in_released_order(_FIRST_CHANNELS, _XDF)}
THIS_MACHINE_ONLY = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[log]
level = -2
"""
_CLOCK_READINGS = 20


@contextmanager
def streaming_to_lsl(stream: Broadcast, port: int, on_network: bool) -> Iterator[None]:
    """`port` is the daemon's. It tells two daemons apart, and lets a recorder resume after a restart.

    Enter it before any thread that opens sockets: those that appear meanwhile are taken for liblsl's.
    """
    try:
        import pylsl
    except RuntimeError as error:
        raise FovealError("pylsl found no liblsl. Install it, and name its file in PYLSL_LIB.") from error
    if not on_network:
        if sys.platform != "linux":
            raise FovealError("Only Linux can keep LSL to this machine. To share it, use --lsl-network.")
        try:
            pylsl.set_config_content(THIS_MACHINE_ONLY)
        except NotImplementedError as error:
            raise FovealError("Keeping LSL's discovery to this machine needs liblsl 1.17.7.") from error

    not_lsl = open_to_network()
    source = f"foveal-{socket.gethostname()}-{port}"
    # With a nominal rate, readers of XDF would space the samples evenly and hide dropped frames.
    rate = pylsl.IRREGULAR_RATE
    gaze_info = pylsl.StreamInfo("Foveal", "Gaze", len(CHANNELS), rate, pylsl.cf_double64, f"{source}-gaze")
    _describe(gaze_info.desc())
    gaze = pylsl.StreamOutlet(gaze_info)
    markers = pylsl.StreamOutlet(
        pylsl.StreamInfo("Foveal markers", "Markers", 1, rate, pylsl.cf_string, f"{source}-markers")
    )
    if not on_network:
        _confine_to_loopback(open_to_network() - not_lsl)
    on_lsl_clock = _ClockOffset(pylsl.local_clock).add_to

    def push(message: Message) -> None:
        if isinstance(message, Gaze):
            values = (getattr(message, name) for name in CHANNELS)
            channels = [math.nan if value is None else float(value) for value in values]
            gaze.push_sample(channels, on_lsl_clock(message.time_s))
        elif isinstance(message, Marker):
            markers.push_sample([message.text], on_lsl_clock(message.time_s))

    stop_listening = stream.listen(push)
    try:
        yield
    finally:
        stop_listening()


class _ClockOffset:
    """From the daemon's clock to LSL's, which on macOS runs on while the machine sleeps."""

    def __init__(self, lsl_clock: Callable[[], float]) -> None:
        self._lsl_clock, self._offset_s = lsl_clock, 0.0
        for _ in range(_CLOCK_READINGS):
            self._correct()

    def add_to(self, time_s: float) -> float:
        self._correct()
        return time_s + self._offset_s

    def _correct(self) -> None:
        """Only as far as this reading proves, so that a pause in the middle of it adds no jitter."""
        before_s, lsl_s, after_s = time.perf_counter(), self._lsl_clock(), time.perf_counter()
        self._offset_s = min(max(self._offset_s, lsl_s - after_s), lsl_s - before_s)


def open_to_network() -> set[tuple[int, int]]:
    """Our sockets that are bound to every address, by descriptor and port: a descriptor may be reused."""
    sockets = psutil.Process().net_connections("inet")
    return {(each.fd, each.laddr[1]) for each in sockets if each.laddr and each.laddr[0] in ("0.0.0.0", "::")}


def _confine_to_loopback(sockets: set[tuple[int, int]]) -> None:
    """liblsl has no setting for where its data ports listen, so the kernel is told afterwards."""
    for descriptor, _ in sockets:
        with socket.socket(fileno=socket.dup(descriptor)) as copy:
            copy.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def _describe(description: Any) -> None:
    channels = description.append_child("channels")
    for label, (kind, unit) in CHANNELS.items():
        channel = channels.append_child("channel")
        for name, value in {"label": label, "eye": "both", "type": kind, "unit": unit}.items():
            channel.append_child_value(name, value)
    description.append_child("acquisition").append_child_value("model", "Foveal")
