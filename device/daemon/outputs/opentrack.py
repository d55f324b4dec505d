"""The head's pose, for opentrack's input "UDP over network"."""

import struct
from collections.abc import Callable
from statistics import median

from ...stream.messages import Gaze, Message, Notice

# opentrack reads the datagram straight into its six doubles.
_POSE = struct.Struct("<6d")
# One frame's angles may be a degree out.
_CENTRING_S = 0.5


class Opentrack:
    """Sends poses relative to a centre, which is taken at the first face and after each `recentre`."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._recentre()

    def __call__(self, message: Message) -> None:
        if isinstance(message, Notice) and message.type == "recentre":
            self._recentre()
        if not isinstance(message, Gaze) or (pose := _pose(message)) is None:
            return  # opentrack holds the last pose.
        if not self._centring or message.time_s - self._centring[0][0] < _CENTRING_S:
            self._centring.append((message.time_s, pose))
            self._centre = [median(axis) for axis in zip(*(each for _, each in self._centring), strict=True)]
        self._send(_POSE.pack(*(now - centre for now, centre in zip(pose, self._centre, strict=True))))

    def _recentre(self) -> None:
        self._centring: list[tuple[float, tuple[float, ...]]] = []
        self._centre: list[float] = []


def _pose(sample: Gaze) -> tuple[float, ...] | None:
    """Centimetres to the user's left, up and back, and then degrees to the right, up and left."""
    yaw_deg, pitch_deg, roll_deg = sample.head_yaw_deg, sample.head_pitch_deg, sample.head_roll_deg
    if sample.head_mm is None or yaw_deg is None or pitch_deg is None or roll_deg is None:
        return None
    x_mm, y_mm, z_mm = sample.head_mm
    return x_mm / 10, -y_mm / 10, z_mm / 10, yaw_deg, pitch_deg, -roll_deg
