"""Listens for the user's switch, which is any key of any keyboard, and for an ordinary mouse's clicks.

Which key was pressed is compared and forgotten. The listeners call back from threads of their own.
"""

import selectors
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ...common.errors import FovealError

ANY_KEY = "any"
_LOOK_FOR_KEYBOARDS_S = 1.0
# pynput's names, where the kernel's differ by more than case and underscores.
_KERNEL_NAMES = {
    f"{key}{suffix}": f"{side}{kernel}"
    for key, kernel in {"ctrl": "CTRL", "shift": "SHIFT", "alt": "ALT", "cmd": "META"}.items()
    for suffix, side in {"": "LEFT", "_l": "LEFT", "_r": "RIGHT"}.items()
}


def _no_such_key(key: str) -> FovealError:
    return FovealError(f"There is no key {key!r}. Give a letter, a digit, a name like space or f8, or any.")


@contextmanager
def _listening(listener: Any) -> Iterator[None]:
    listener.start()
    try:
        yield
    finally:
        if listener.is_alive():  # pynput would wait for ever for one that could not start.
            listener.stop()


@contextmanager
def listening_pynput(key: str, on_press: Callable[[], None]) -> Iterator[None]:
    from pynput import keyboard

    if key != ANY_KEY and len(key) != 1 and key not in keyboard.Key.__members__:
        raise _no_such_key(key)
    wanted, held = keyboard.Key.__members__.get(key, key), set()

    def plain(pressed: Any) -> Any:
        return (getattr(pressed, "char", None) or "").lower() or pressed

    def press(pressed: Any) -> None:
        # A held key repeats.
        if (key == ANY_KEY or plain(pressed) == wanted) and plain(pressed) not in held:
            held.add(plain(pressed))
            on_press()

    with _listening(keyboard.Listener(press, lambda released: held.discard(plain(released)))):
        yield


@contextmanager
def listening_to_mouse(on_click: Callable[[float, float], None]) -> Iterator[None]:
    from pynput import mouse

    def click(x: float, y: float, button: Any, down: bool) -> None:
        if down and button == mouse.Button.left:
            on_click(x, y)

    with _listening(mouse.Listener(on_click=click)):
        yield


@contextmanager
def listening_evdev(key: str, on_press: Callable[[], None]) -> Iterator[None]:
    """For Wayland, which shows a program only its own keys. A switch may be plugged in at any time."""
    import evdev

    from .sinks.uinput import KEYBOARD_NAME

    wanted = evdev.ecodes.ecodes.get(f"KEY_{_KERNEL_NAMES.get(key, key.replace('_', '').upper())}")
    if wanted is None and key != ANY_KEY:
        raise _no_such_key(key)
    if not evdev.list_devices():
        raise FovealError("No keyboard in /dev/input can be read. Join the group input, and log in again.")
    selector, stop, seen = selectors.DefaultSelector(), threading.Event(), set()

    def find_keyboards() -> None:
        paths = set(evdev.list_devices())
        for path in paths - seen:
            with suppress(OSError), ExitStack() as unless_kept:
                device = evdev.InputDevice(path)
                unless_kept.callback(device.close)
                if device.name != KEYBOARD_NAME and evdev.ecodes.EV_KEY in device.capabilities():
                    selector.register(device, selectors.EVENT_READ, device)
                    unless_kept.pop_all()
        seen.clear()
        seen.update(paths)

    def read(device: Any) -> None:
        try:
            for event in device.read():
                # The codes from BTN_MISC on are those of mice and touch pads.
                matches = event.code < evdev.ecodes.BTN_MISC if wanted is None else event.code == wanted
                if event.type == evdev.ecodes.EV_KEY and event.value == 1 and matches:
                    on_press()
        except OSError:  # It was unplugged.
            selector.unregister(device)
            seen.discard(device.path)
            device.close()

    def listen() -> None:
        with selector:
            while not stop.is_set():
                find_keyboards()
                for ready, _ in selector.select(_LOOK_FOR_KEYBOARDS_S):
                    read(ready.data)
            for each in list(selector.get_map().values()):
                each.data.close()

    find_keyboards()
    threading.Thread(target=listen, name="switch", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
