"""What travels on the stream, to clients and into recordings. See docs/api.md and docs/samples.md.

A field that is added needs a default, which stands in for it in what an earlier release sent or stored.
"""

import json
from dataclasses import dataclass, fields
from typing import Any

from ...calibration.sample import Measurements, Sample, measured
from ...common.plane import Point
from .events import BlinkEvent, FixationEvent

API_VERSION = 1
DEFAULT_PORT = 8765
# The reason of a sample that stands for no frame at all.
NO_CAMERA = "no_camera"
# The reason of one whose frame raised an error in the tracker.
TRACKER_ERROR = "tracker_error"


@dataclass(frozen=True, slots=True)
class Gaze(Measurements):
    """A sample on the stream.

    Attributes:
        frame: Counts the captured frames from 0. A gap means dropped frames.
        smooth_x, smooth_y: `x` and `y`, smoothed.
        fixating: Whether it belongs to a fixation that has been announced and has not ended.
    """

    time_s: float
    frame: int | None = measured(xdf=("foveal.Frame", "count"))
    smooth_x: float | None = measured(xdf=("foveal.SmoothScreenX", "normalized"))
    smooth_y: float | None = measured(xdf=("foveal.SmoothScreenY", "normalized"))
    fixating: bool | None = measured()

    @classmethod
    def of(cls, sample: Sample, time_s: float, frame: int, smooth: Point | None, fixating: bool) -> "Gaze":
        smooth_x, smooth_y = (round(smooth[0], 5), round(smooth[1], 5)) if smooth else (None, None)
        values: dict[str, Any] = sample.flat_fields() | {"time_s": time_s}
        return cls(**values, frame=frame, smooth_x=smooth_x, smooth_y=smooth_y, fixating=fixating)


@dataclass(frozen=True)
class Marker:
    """A line of text from any client."""

    time_s: float
    text: str


@dataclass(frozen=True)
class Notice:
    """News that is not a measurement, such as a status or the routine's next target."""

    type: str
    body: dict[str, Any]


Message = Gaze | FixationEvent | BlinkEvent | Marker | Notice
_CLASSES = {"sample": Gaze, "fixation": FixationEvent, "blink": BlinkEvent, "marker": Marker}
_TYPES = {kind: name for name, kind in _CLASSES.items()}
_FIELD_NAMES = {kind: [field.name for field in fields(kind)] for kind in _TYPES}


def as_dict(message: Message) -> dict[str, Any]:
    if isinstance(message, Notice):
        return {"type": message.type, **message.body}
    kind = type(message)
    return {"type": _TYPES[kind], **{name: getattr(message, name) for name in _FIELD_NAMES[kind]}}


def from_dict(content: dict[str, Any]) -> Message:
    """Fields that a later release has added are left out, and its new types become notices."""
    kind = _CLASSES.get(content["type"])
    if kind is None:
        return Notice(content["type"], {name: value for name, value in content.items() if name != "type"})
    return kind(**{name: content[name] for name in _FIELD_NAMES[kind] if name in content})


def encode(message: Message) -> str:
    return json.dumps(as_dict(message), separators=(",", ":"))
