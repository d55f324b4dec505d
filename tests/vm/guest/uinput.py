"""The pointer's uinput sink and its switch, on the kernel's own input layer."""

import queue
import time

import evdev
from harness import PATIENCE_S, output
from input_events import InputEvents
from sink_checks import DESKTOP, check_mouse, check_release_after_kill

from foveal.device.pointer.actions import Key
from foveal.device.pointer.sinks.process import SinkProcess
from foveal.device.pointer.switches import listening_evdev


def tap(keyboard, code):
    for value in (1, 2, 0):  # Down, repeated, and up.
        keyboard.write(evdev.ecodes.EV_KEY, code, value)
        keyboard.syn()


def scenario():
    output("modprobe", "uinput")
    with SinkProcess("uinput", DESKTOP) as sink:
        yield check_mouse(sink, InputEvents("Foveal pointer"))

        keyboard = InputEvents("Foveal keyboard")
        assert "ID_INPUT_KEYBOARD=1" in keyboard.udev_properties()
        sink.send(Key("?"))
        keyboard.expect(("KEY_LEFTSHIFT", 1), ("KEY_SLASH", 1), ("KEY_SLASH", 0), ("KEY_LEFTSHIFT", 0))
        yield "udev takes the other device for a keyboard, and it types."

        presses = queue.SimpleQueue()
        with listening_evdev("a", lambda: presses.put(None)), evdev.UInput(name="A switch") as switch:
            time.sleep(3)  # It looks for new keyboards each second.
            sink.send(Key("a"))
            tap(switch, evdev.ecodes.KEY_B)
            tap(switch, evdev.ecodes.KEY_A)
            presses.get(timeout=PATIENCE_S)
            time.sleep(1)
            assert presses.empty()
        yield "A switch that is plugged in later counts once, and neither other keys nor Foveal's own do."
    yield check_release_after_kill("uinput", "Foveal pointer")
