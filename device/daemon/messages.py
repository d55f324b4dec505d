"""The messages that a client gets, under the import that the manual gives."""

from ..stream.events import BlinkEvent, FixationEvent
from ..stream.messages import Gaze, Marker, Message, Notice

__all__ = ["BlinkEvent", "FixationEvent", "Gaze", "Marker", "Message", "Notice"]
