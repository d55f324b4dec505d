"""What the user chooses about the pointer. docs/pointer.md describes each."""

from dataclasses import dataclass

MODES = ("gaze-head", "zoom", "head", "mouse")
CLICKS = ("dwell", "blink", "wink")
SINKS = ("desktop", "wlroots", "uinput", "usb")


@dataclass(frozen=True)
class Choices:
    """`overlay` is False where nothing can be drawn, as on the computer that a USB mouse steers."""

    mode: str = "gaze-head"
    clicks: tuple[str, ...] = ("dwell",)
    dwell_s: float = 0.8
    head_gain: float = 1.0
    overlay: bool = True
