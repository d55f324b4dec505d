"""Samples and events as Open Sound Control messages."""

from collections.abc import Callable, Iterator
from typing import Any

from pythonosc.osc_message_builder import OscMessageBuilder

from ...stream.events import BlinkEvent, FixationEvent
from ...stream.messages import Gaze, Marker, Message, Notice


class Osc:
    """Plain messages, because not every receiver opens bundles."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send

    def __call__(self, message: Message) -> None:
        for name, types, *values in _contents(message):
            if None not in values:
                builder = OscMessageBuilder(f"/foveal/{name}")
                for value, kind in zip(values, types, strict=True):
                    builder.add_arg(value, kind)
                self._send(builder.build().dgram)


def _contents(message: Message) -> Iterator[tuple[Any, ...]]:
    match message:
        case Gaze():
            yield "valid", "i", int(message.valid)
            yield "screen", "i", message.screen
            yield "gaze", "ff", message.x, message.y
            yield "smooth", "ff", message.smooth_x, message.smooth_y
            yield "direction", "ff", message.yaw_deg, message.pitch_deg
            yield "head/position", "fff", message.head_x_mm, message.head_y_mm, message.head_z_mm
            yield "head/rotation", "fff", message.head_yaw_deg, message.head_pitch_deg, message.head_roll_deg
            yield "openness", "ff", message.left_openness, message.right_openness
        case FixationEvent():
            yield "fixation", "fffi", message.x, message.y, message.duration_s, int(message.ended)
        case BlinkEvent():
            yield "blink", "f", message.duration_s
        case Marker():
            yield "marker", "s", message.text
        case Notice("attention", body):
            yield "attention", "s", body["event"]
