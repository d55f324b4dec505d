"""What each of the pointer's sinks must do to the kernel's input."""

import math
import subprocess
import sys

from input_events import InputEvents
from waiting import first

from foveal.device.pointer.actions import Click, Move, Scroll
from foveal.device.pointer.box import Box

DESKTOP = Box(0, 0, 1920, 1080)
HOLDING = """
from foveal.device.pointer.actions import Button
from foveal.device.pointer.sinks.process import SinkProcess
from sink_checks import DESKTOP
sink = SinkProcess({!r}, DESKTOP)
print(flush=True)
input()
sink.send(Button("left", True))
input()
"""


def check_mouse(sink, mouse):
    assert "ID_INPUT_MOUSE=1" in mouse.udev_properties()
    for x_px, y_px in ((480, 810), (0, 0), (1919, 1079)):
        sink.send(Move(x_px, y_px))
        wanted = (x_px / DESKTOP.width, y_px / DESKTOP.height)
        first(mouse, lambda event, wanted=wanted: event[0] == "place" and math.dist(event[1], wanted) < 0.001)
    for action in (Click("left", 2), Click("right"), Scroll(-2)):
        sink.send(action)
    mouse.expect(
        *[("BTN_LEFT", 1), ("BTN_LEFT", 0)] * 2, ("BTN_RIGHT", 1), ("BTN_RIGHT", 0), ("REL_WHEEL", -2)
    )
    return "udev takes it for a mouse. It moves to within a pixel, clicks, double-clicks and scrolls."


def check_release_after_kill(sink_name, device_name):
    command = [sys.executable, "-c", HOLDING.format(sink_name)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        holder.stdout.readline()
        mouse = InputEvents(device_name)
        holder.stdin.write(b"\n")
        mouse.expect(("BTN_LEFT", 1))
        holder.kill()
        mouse.expect(("BTN_LEFT", 0))
    return "A button that is held when the pointer is killed is released."
