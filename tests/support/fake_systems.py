"""Runs the desktop sink and pynput's own Windows or macOS code over a fake of the system's calls.

The calls are those that pynput 1.8.2 makes. As a program, it prints the events that the system would get.
"""

import ctypes
import json
import os
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

from foveal.device.pointer.actions import Button, Click, Key, Move, Scroll
from foveal.device.pointer.box import Box

events = []


def fake_windows():
    def send_input(count, pointer, _):
        for each in pointer._obj if count > 1 or hasattr(pointer._obj, "__len__") else [pointer._obj]:
            mouse, key = each.value.mi, each.value.ki
            wheel = ctypes.c_int32(mouse.mouseData).value
            events.append(["key", key.wVk, key.dwFlags & 2] if each.type else ["mouse", mouse.dwFlags, wheel])

    ctypes.windll, ctypes.WINFUNCTYPE = MagicMock(), ctypes.CFUNCTYPE
    ctypes.windll.user32.SendInput = MagicMock(side_effect=send_input)
    ctypes.windll.user32.SetCursorPos = MagicMock(side_effect=lambda x, y: events.append(["move", x, y]))
    ctypes.windll.user32.VkKeyScanW = MagicMock(side_effect=lambda character: ord(character.upper()))
    ctypes.windll.user32.MapVirtualKeyW = MagicMock(return_value=0)
    ctypes.windll.shcore.SetProcessDpiAwareness = lambda level: events.append(["dpi", level])


class Quartz(MagicMock):
    """Each constant is its own name, less the prefix."""

    def __getattr__(self, name):
        if name.startswith(("kCGEventLeft", "kCGEventRight", "kCGEventMouse")):
            return name.removeprefix("kCGEvent")
        return super().__getattr__(name)


def fake_macos(trusted=True):
    quartz, kit, place = Quartz(), MagicMock(), SimpleNamespace(x=0, y=0)

    def post(_, event):
        events.append(event)
        if "Mouse" in event[0]:
            place.x, place.y = event[1], 900 - event[2]  # AppKit counts from the bottom.

    quartz.CGEventPost, quartz.CGDisplayPixelsHigh = post, lambda _: 900
    quartz.CGEventCreateMouseEvent = lambda _, kind, point, button: [kind, *point]
    quartz.CGEventSetIntegerValueField = lambda event, _, clicks: event.append(clicks)
    quartz.CGEventCreateScrollWheelEvent = lambda _, unit, count, up, right: ["wheel", up]
    quartz.CGEventCreateKeyboardEvent = lambda _, code, down: ["key", code, down]
    kit.NSEvent.mouseLocation = lambda: place
    sys.modules.update(Quartz=quartz, AppKit=kit, objc=MagicMock(), CoreFoundation=MagicMock())
    sys.modules["HIServices"] = SimpleNamespace(AXIsProcessTrusted=lambda: trusted)
    sys.modules["pynput._util.darwin"] = MagicMock(ListenerMixin=type("Mixin", (), {}))
    sys.modules["pynput._util.darwin"].get_unicode_to_keycode_map = lambda: {"a": 0}


if __name__ == "__main__":
    platform = os.environ["PYNPUT_BACKEND"] = sys.argv[1]
    fake_windows() if platform == "win32" else fake_macos("untrusted" not in sys.argv)
    from foveal.device.pointer.sinks import desktop

    desktop.sys = SimpleNamespace(platform=platform)
    sink = desktop.DesktopSink(Box(-1920, 0, 3360, 1080))
    drag = (Button("left", True), Move(7, 8), Button("left", False))
    for action in (
        Move(-50, 20),
        Click("left", 2),
        Click("right"),
        *drag,
        Scroll(-1),
        Key("a"),
        Key("enter"),
    ):
        sink.do(action)
    print(json.dumps(events))
