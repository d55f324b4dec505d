"""The keys that can be typed, by the names that each system has for them."""

import string
from typing import NamedTuple


class KeyNames(NamedTuple):
    keysym: str
    evdev: str


# Under pynput's names.
NAMED_KEYS = {
    "space": KeyNames("space", "SPACE"),
    "backspace": KeyNames("BackSpace", "BACKSPACE"),
    "enter": KeyNames("Return", "ENTER"),
    "tab": KeyNames("Tab", "TAB"),
    "esc": KeyNames("Escape", "ESC"),
    **{name: KeyNames(name.title(), name.upper()) for name in ("left", "right", "up", "down")},
}
CHARACTERS = string.ascii_letters + string.digits + string.punctuation
