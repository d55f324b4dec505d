"""A mouse and a keyboard made by the Linux kernel, which every desktop accepts."""

import string
import time

from evdev import AbsInfo, UInput, UInputError, ecodes

from ....common.errors import FovealError
from ..actions import ButtonName, Modifier
from ..box import Box
from .keys import NAMED_KEYS
from .sink import FULL_SCALE, Sink

_BUTTONS = {"left": ecodes.BTN_LEFT, "right": ecodes.BTN_RIGHT}
# libinput takes a quicker change of a button for a bouncing contact.
_BOUNCE_S = 0.03
# The kernel knows keys and not characters. This is the US layout: each key, without Shift and with it.
_US_LAYOUT = {
    **{letter.upper(): letter + letter.upper() for letter in string.ascii_lowercase},
    **{digit: digit + shifted for digit, shifted in zip(string.digits, ")!@#$%^&*(", strict=True)},
    "MINUS": "-_",
    "EQUAL": "=+",
    "LEFTBRACE": "[{",
    "RIGHTBRACE": "]}",
    "BACKSLASH": "\\|",
    "SEMICOLON": ";:",
    "APOSTROPHE": "'\"",
    "GRAVE": "`~",
    "COMMA": ",<",
    "DOT": ".>",
    "SLASH": "/?",
}
_CHORDS = {
    **{plain: [key] for key, (plain, _) in _US_LAYOUT.items()},
    **{shifted: ["LEFTSHIFT", key] for key, (_, shifted) in _US_LAYOUT.items()},
    **{name: [names.evdev] for name, names in NAMED_KEYS.items()},
    "shift": ["LEFTSHIFT"],
    "ctrl": ["LEFTCTRL"],
    "alt": ["LEFTALT"],
    "cmd": ["LEFTMETA"],
}
_CODES = {name: [ecodes.ecodes[f"KEY_{key}"] for key in chord] for name, chord in _CHORDS.items()}
KEYBOARD_NAME = "Foveal keyboard"


class UinputSink(Sink):
    def __init__(self, desktop: Box) -> None:
        super().__init__(desktop)
        axis = AbsInfo(value=0, min=0, max=FULL_SCALE, fuzz=0, flat=0, resolution=0)
        # Absolute axes with mouse buttons and no touch, as a virtual machine has, are taken for a mouse.
        mouse: dict[int, list] = {
            ecodes.EV_KEY: list(_BUTTONS.values()),
            ecodes.EV_ABS: [(ecodes.ABS_X, axis), (ecodes.ABS_Y, axis)],
            ecodes.EV_REL: [ecodes.REL_WHEEL],
        }
        # udev calls a device a keyboard only if it has all of the first keys.
        keys = sorted({*range(1, 32), *(code for chord in _CODES.values() for code in chord)})
        try:
            self._mouse = UInput({**mouse}, "Foveal pointer")
            self._keyboard = UInput({ecodes.EV_KEY: keys}, KEYBOARD_NAME)
        except (UInputError, OSError) as error:
            raise FovealError(
                f"Cannot make a mouse: {error}. docs/pointer-reference.md says how to allow /dev/uinput."
            ) from error

    def move(self, x: int, y: int) -> None:
        for axis, value in zip((ecodes.ABS_X, ecodes.ABS_Y), self._absolute(x, y), strict=True):
            self._mouse.write(ecodes.EV_ABS, axis, value)
        self._mouse.syn()

    def button(self, button: ButtonName, down: bool) -> None:
        self._mouse.write(ecodes.EV_KEY, _BUTTONS[button], int(down))
        self._mouse.syn()
        time.sleep(_BOUNCE_S)

    def scroll(self, notches_up: int) -> None:
        self._mouse.write(ecodes.EV_REL, ecodes.REL_WHEEL, notches_up)
        self._mouse.syn()

    def key(self, name: str, held: tuple[Modifier, ...]) -> None:
        chord = list(dict.fromkeys(code for each in (*held, name) for code in _CODES[each]))
        for down, codes in ((1, chord), (0, chord[::-1])):
            for code in codes:
                self._keyboard.write(ecodes.EV_KEY, code, down)
                self._keyboard.syn()
