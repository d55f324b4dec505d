"""Chooses this system's overlay, sink and way of hearing a switch."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from ...common.errors import FovealError
from .switches import listening_evdev, listening_pynput

if TYPE_CHECKING:
    from .overlay.overlay import Overlay


def on_wayland() -> bool:
    return sys.platform == "linux" and bool(os.environ.get("WAYLAND_DISPLAY"))


def _compositor_offers(*names: str) -> bool:
    from . import wayland

    with closing(wayland.Compositor()) as compositor:
        return compositor.offers(*(getattr(wayland, name) for name in names))


def usual_sink() -> str:
    if not on_wayland():
        return "desktop"
    return "wlroots" if _compositor_offers("POINTER_MANAGER", "KEYBOARD_MANAGER") else "uinput"


@contextmanager
def _loading_qt() -> Iterator[None]:
    """pip installs Qt, but not the system's libraries that it needs."""
    try:
        yield
    except ModuleNotFoundError:
        raise
    except ImportError as error:
        raise FovealError(f"Qt cannot load: {error}. Install that library of the system's.") from error


@_loading_qt()
def open_overlay() -> "Overlay":
    if on_wayland() and _compositor_offers("LAYER_SHELL"):
        from .overlay.layer_shell import LayerShellOverlay

        return LayerShellOverlay()
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):  # Qt would abort.
        raise FovealError("There is no desktop here: neither DISPLAY nor WAYLAND_DISPLAY is set.")
    from .overlay.windows import WindowsOverlay

    return WindowsOverlay()


def listening_for_switch(sink: str, key: str, on_press: Callable[[], None]) -> AbstractContextManager[None]:
    return (listening_pynput if sink == "desktop" else listening_evdev)(key, on_press)


@contextmanager
def only_pointer() -> Iterator[None]:
    """Two would click everything twice."""
    with _loading_qt():
        from PySide6.QtCore import QLockFile

    lock = QLockFile(str(user_cache_path("foveal", appauthor=False, ensure_exists=True) / "pointer.lock"))
    lock.setStaleLockTime(0)  # It is stale only once its process has gone.
    if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
        raise FovealError("`foveal pointer` is already running.")
    try:
        yield
    finally:
        lock.unlock()
