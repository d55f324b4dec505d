import os
import struct
import subprocess
import sys
from typing import get_args

import psutil
import pytest
from desktops import SIZE_PX
from waiting import until

from foveal.common.errors import FovealError
from foveal.device.pointer.actions import Button, Click, Key, Modifier, Move, Scroll
from foveal.device.pointer.box import Box
from foveal.device.pointer.sinks import usb
from foveal.device.pointer.sinks.keys import CHARACTERS, NAMED_KEYS
from foveal.device.pointer.sinks.process import SinkProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these outputs are Linux's")

DESKTOP = Box(0, 0, *SIZE_PX)


def settle(sink, watcher):
    """A Wayland window hears of a new mouse a moment after it is made."""
    until(lambda: sink.send(Move(5, 5)) or sink.send(Move(6, 6)) or watcher.saw("otion"))


def test_a_window_gets_every_kind_of_input(desktop):
    name, watcher = desktop
    with SinkProcess(name, DESKTOP) as sink:
        settle(sink, watcher)
        for action in (Move(100, 200), Click("left", 2), Move(1279, 719), Click("right")):
            sink.send(action)
        left, right = ("left", 100, 200), ("right", 1279, 719)
        assert watcher.take(6) == [(edge, *at) for at in (left, left, right) for edge in ("press", "release")]
        for action in (Scroll(1), Scroll(-1), *map(Key, ["a", "Q", "?", "7", "space", "backspace", "enter"])):
            sink.send(action)
        keys = ["a", "Q", "question", "7", "space", "BackSpace", "Return"]
        assert watcher.take(9) == [("wheel", 1), ("wheel", -1), *(("key", key) for key in keys)]


def test_modifiers_are_held_for_their_key_alone(desktop):
    name, watcher = desktop
    with SinkProcess(name, DESKTOP) as sink:
        settle(sink, watcher)
        for key in (
            Key("c", ("ctrl",)),
            Key("a"),
            Key("left", ("alt", "shift")),
            Key("e", ("cmd",)),
            Key("b"),
        ):
            sink.send(key)
        assert [key for _, key in watcher.take(5)] == ["Control+c", "a", "Shift+Alt+Left", "Super+e", "b"]


DRAGGER = """
import sys
from foveal.device.pointer.actions import *
from foveal.device.pointer.box import Box
from foveal.device.pointer.sinks.process import SinkProcess
sink = SinkProcess(sys.argv[1], Box(0, 0, 1280, 720))
for line in sys.stdin:
    sink.send(eval(line))
"""


def test_a_held_button_is_released_when_the_program_is_killed(desktop):
    name, watcher = desktop
    with subprocess.Popen([sys.executable, "-c", DRAGGER, name], stdin=subprocess.PIPE, bufsize=0) as program:
        program.send = lambda action: program.stdin.write(f"{action!r}\n".encode()) and None
        settle(program, watcher)
        program.send(Move(50, 60))
        program.send(Button("left", True))
        assert watcher.take(1) == [("press", "left", 50, 60)]
        program.kill()
    assert watcher.take(1) == [("release", "left", 50, 60)]


@pytest.mark.parametrize("desktop", ["x11"], indirect=True)
def test_a_held_button_is_released_when_the_sink_itself_is_killed(desktop):
    name, watcher = desktop
    others = psutil.Process().children()
    with SinkProcess(name, DESKTOP) as sink:
        (child,) = set(psutil.Process().children()) - set(others)
        sink.send(Button("left", True))
        watcher.take(1)
        child.kill()
        with pytest.raises(FovealError, match="has stopped"):
            until(sink.check)
    assert watcher.take(1)[0][:2] == ("release", "left")


def test_no_display_is_one_clear_error(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(FovealError, match=r"^The output desktop cannot start: [^\n]*$"):
        SinkProcess("desktop", DESKTOP)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Reads what the gadget would send."""
    monkeypatch.setattr(usb, "GADGET_PATH", tmp_path / "hidg0")
    os.mkfifo(usb.GADGET_PATH)
    with os.fdopen(os.open(usb.GADGET_PATH, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        yield reader


def test_usb_reports_keep_the_place_and_the_buttons(host):
    sink = usb.UsbSink(Box(0, 0, 1000, 500))
    for action in (Move(-9, 999), Button("left", True), Move(499, 0), Click("right"), Scroll(-2)):
        sink.do(action)
    there = (16367, 33)
    assert list(struct.iter_unpack("<BHHb", host.read())) == [
        *[(0, 0, 32767, 0), (1, 0, 32767, 0)],
        *[(1, *there, 0), (3, *there, 0), (1, *there, 0), (1, *there, -2)],
    ]


def test_usb_goes_on_when_the_host_sleeps_or_is_unplugged(host):
    sink = usb.UsbSink(DESKTOP)
    for _ in range(20_000):  # More than the pipe holds.
        sink.do(Click("left"))
    assert len(host.read()) < 40_000 * usb.REPORT_LENGTH
    host.close()
    sink.do(Click("left"))


def test_usb_descriptor_describes_the_report():
    items, bits, state = list(usb.REPORT_DESCRIPTOR), 0, {}
    while items:
        prefix = items.pop(0)
        state[prefix & 0xFC] = int.from_bytes([items.pop(0) for _ in range(prefix & 3)], "little")
        if prefix & 0xFC == 0x80:
            bits += state[0x74] * state[0x94]
    assert bits == 8 * usb.REPORT_LENGTH


def test_uinput_has_a_chord_for_every_key():
    from evdev import ecodes

    from foveal.device.pointer.sinks.uinput import _CODES

    assert _CODES.keys() == {*CHARACTERS, *NAMED_KEYS, *get_args(Modifier)}
    assert _CODES["?"] == [ecodes.KEY_LEFTSHIFT, ecodes.KEY_SLASH]
