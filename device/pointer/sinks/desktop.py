"""X11, Windows and macOS, through pynput."""

import ctypes
import sys
import time

from pynput import keyboard, mouse

from ....common.errors import FovealError
from ..actions import ButtonName, Modifier
from ..box import Box
from .keys import NAMED_KEYS
from .sink import Sink

# On macOS pynput presses where the system says that the pointer is, which lags the last move.
_ARRIVAL_S = 0.03
_PER_MONITOR_DPI_AWARE = 2
_X11_SHIFT_MASK = 1


class DesktopSink(Sink):
    def __init__(self, desktop: Box) -> None:
        super().__init__(desktop)
        if sys.platform == "win32":
            # Else Windows would scale each position, and the overlay's are in real pixels.
            ctypes.windll.shcore.SetProcessDpiAwareness(_PER_MONITOR_DPI_AWARE)
        if sys.platform == "darwin":
            from HIServices import AXIsProcessTrusted

            if not AXIsProcessTrusted():  # macOS would drop every event without a word.
                raise FovealError(
                    "macOS does not let this program control the computer. "
                    "Allow it under System Settings, Privacy & Security, Accessibility."
                )
        self._mouse, self._keyboard = mouse.Controller(), keyboard.Controller()

    def move(self, x: int, y: int) -> None:
        self._mouse.position = (x, y)

    def button(self, button: ButtonName, down: bool) -> None:
        time.sleep(_ARRIVAL_S)
        (self._mouse.press if down else self._mouse.release)(mouse.Button[button])

    def click(self, button: ButtonName, count: int) -> None:
        time.sleep(_ARRIVAL_S)
        # Not two presses: macOS sees a double click only in the count that each event carries.
        self._mouse.click(mouse.Button[button], count)

    def scroll(self, notches_up: int) -> None:
        self._mouse.scroll(0, notches_up)

    def key(self, name: str, held: tuple[Modifier, ...]) -> None:
        with self._keyboard.pressed(*(keyboard.Key[modifier] for modifier in held)):
            if name in NAMED_KEYS:
                self._keyboard.tap(keyboard.Key[name])
            elif sys.platform == "linux":
                self._type_on_x11(name)
            else:
                self._keyboard.tap(name)

    def _type_on_x11(self, character: str) -> None:
        """pynput sends a character as an event that some programs ignore, but a keysym as a real key."""
        keysym = ord(character)
        _, modifiers = self._keyboard.keyboard_mapping.get(keysym, (None, None))  # pyright: ignore
        if modifiers in (0, _X11_SHIFT_MASK):
            with self._keyboard.pressed(*[keyboard.Key.shift] * modifiers):
                self._keyboard.tap(keyboard.KeyCode.from_vk(keysym))
        else:
            self._keyboard.tap(character)
