"""Sway, labwc, Hyprland and other compositors with virtual pointers and keyboards. It needs no rights."""

import atexit
import os
import time

from pywayland.protocol.wayland import WlSeat

from ....common.errors import FovealError
from ..actions import ButtonName, Modifier
from ..box import Box
from ..wayland import KEYBOARD_MANAGER, POINTER_MANAGER, Compositor
from .keys import CHARACTERS, NAMED_KEYS
from .sink import FULL_SCALE, Sink

_BUTTONS = {"left": 0x110, "right": 0x111}
_VERTICAL, _FROM_WHEEL, _NOTCH_DEG = 0, 0, 15.0
_XKB_V1 = 1
# XKB's Shift, Control, Mod1 and Mod4.
_MASKS = {"shift": 1, "ctrl": 4, "alt": 8, "cmd": 64}
# XKB numbers its keys from 8 above the kernel's.
_XKB_OFFSET = 8
# A keyboard with a key for each character types the same whatever the user's layout.
_KEYSYMS = {name: names.keysym for name, names in NAMED_KEYS.items()} | {
    character: f"{ord(character):#06x}" for character in CHARACTERS
}
_CODES = {name: code for code, name in enumerate(_KEYSYMS, 1)}


def _keymap() -> bytes:
    codes = "".join(f"<K{code}> = {code + _XKB_OFFSET};" for code in _CODES.values())
    symbols = "".join(f"key <K{code}> {{[{_KEYSYMS[name]}]}};" for name, code in _CODES.items())
    return (
        f"xkb_keymap {{ xkb_keycodes {{ minimum = 8; maximum = 255; {codes} }};"
        'xkb_types { include "complete" }; xkb_compatibility { include "complete" };'
        f"xkb_symbols {{ {symbols} }}; }};\0"
    ).encode()


def _now_ms() -> int:
    return int(time.monotonic() * 1000) % 2**32


class WlrootsSink(Sink):
    def __init__(self, desktop: Box) -> None:
        super().__init__(desktop)
        compositor = self._compositor = Compositor()
        atexit.register(compositor.close)
        if not compositor.offers(POINTER_MANAGER, KEYBOARD_MANAGER, WlSeat):
            raise FovealError("This compositor has no virtual pointer and keyboard. Use --output uinput.")
        seat = compositor.bind(WlSeat)[0]
        self._pointer = compositor.bind(POINTER_MANAGER)[0].create_pointer(seat)
        self._keyboard = compositor.bind(KEYBOARD_MANAGER)[0].create_keyboard(seat)
        with os.fdopen(os.memfd_create("keymap"), "wb", buffering=0) as file:
            size = file.write(_keymap())
            self._keyboard.keymap(_XKB_V1, file.fileno(), size)
            compositor.sync()

    def move(self, x: int, y: int) -> None:
        self._pointer.motion_absolute(_now_ms(), *self._absolute(x, y), FULL_SCALE, FULL_SCALE)
        self._end_frame()

    def button(self, button: ButtonName, down: bool) -> None:
        self._pointer.button(_now_ms(), _BUTTONS[button], int(down))
        self._end_frame()

    def scroll(self, notches_up: int) -> None:
        self._pointer.axis_source(_FROM_WHEEL)
        self._pointer.axis_discrete(_now_ms(), _VERTICAL, -notches_up * _NOTCH_DEG, -notches_up)
        self._end_frame()

    def key(self, name: str, held: tuple[Modifier, ...]) -> None:
        self._keyboard.modifiers(sum(_MASKS[modifier] for modifier in held), 0, 0, 0)
        for down in (1, 0):
            self._keyboard.key(_now_ms(), _CODES[name], down)
        self._keyboard.modifiers(0, 0, 0, 0)
        self._compositor.sync()

    def _end_frame(self) -> None:
        self._pointer.frame()
        self._compositor.sync()
