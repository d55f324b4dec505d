"""Real desktops with no screen, Xvfb and headless sway, each with a window that reports its input."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ImageGrab
from waiting import until

SIZE_PX = (1280, 720)
_NOBODY = 65534


def _need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Watcher:
    """Events as ("press", button, x, y), ("release", ...), ("wheel", up), ("key", name)."""

    def __init__(self, process, parse):
        self._text, self._parse, self._skipped = "", parse, 0
        self.reader = threading.Thread(target=self._read, args=[process.stdout])
        self.reader.start()

    def _read(self, lines):
        for line in lines:
            self._text += line

    def saw(self, text):
        return text in self._text

    def events(self):
        return list(self._parse(self._text))[self._skipped :]

    def take(self, count):
        """The next events, once there are this many."""
        until(lambda: len(self.events()) >= count)
        events = self.events()
        self._skipped += len(events)
        return events


def _chord(state, key):
    """Shift alone shows in the key's own name."""
    masks = {"Shift": 1, "Control": 4, "Alt": 8, "Super": 64}
    return "+".join([*(name for name, mask in masks.items() if state & mask and state != 1), key])


def _xev_events(text):
    pattern = (
        r"^(Button|Key)(Press|Release) event.*\n.*root:\((\d+),(\d+)\),\n"
        r" *state (\w+),.*(?:button (\d)|keysym \w+, (\w+))"
    )
    for kind, edge, x, y, state, button, key in re.findall(pattern, text, re.MULTILINE):
        if button in ("1", "3"):
            yield edge.lower(), {"1": "left", "3": "right"}[button], int(x), int(y)
        elif edge == "Press" and kind == "Button":
            yield "wheel", {"4": 1, "5": -1}[button]
        elif edge == "Press" and not key.endswith("_L"):
            yield "key", _chord(int(state, 16), key)


def _wev_events(text):
    place, pressed, listeners, repeated, state = (), False, {}, False, 0
    for line in text.splitlines():
        # wev listens once more each time that a device is added.
        if found := re.match(r"\[(\d+): +(\w+)\]", line):
            repeated = listeners.setdefault(found[2], found[1]) != found[1]
        if repeated:
            continue
        if found := re.search(r"x, y: ([\d.]+), ([\d.]+)", line):
            place = tuple(int(float(number)) for number in found.groups())
        elif found := re.search(r"button: \d+ \((\w+)\), state: (\d)", line):
            yield ("release", "press")[int(found[2])], found[1], *place
        elif found := re.search(r"discrete: (-?\d+)", line):
            yield "wheel", -int(found[1])
        elif found := re.search(r"depressed: (\w{8})", line):
            state = int(found[1], 16)
        elif " key: " in line:
            pressed = "state: 1" in line
        elif pressed and (found := re.search(r"sym: (\w+)", line)):
            yield "key", _chord(state, found[1])


@contextmanager
def _watching(command, environment, parse):
    options = {"env": environment, "stdout": subprocess.PIPE, "text": True}
    with running(["stdbuf", "-oL", *command], **options) as process:
        watcher = Watcher(process, parse)
        try:
            yield watcher
        finally:
            process.terminate()
            watcher.reader.join()


def _without_a_desktop():
    unwanted = ("DISPLAY", "WAYLAND_DISPLAY", "SWAYSOCK", "QT_QPA_PLATFORM")
    return {name: value for name, value in os.environ.items() if name not in unwanted}


@contextmanager
def x11():
    """Gives the environment of its programs, and the watcher."""
    _need("Xvfb", "xev")
    size = "{}x{}".format(*SIZE_PX)
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        environment = _without_a_desktop() | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        with _watching(["xev", "-bw", "0", "-geometry", f"{size}+0+0"], environment, _xev_events) as watcher:
            until(lambda: watcher.saw("Expose"))
            yield environment, watcher


@contextmanager
def sway():
    _need("sway", "wev", "grim")
    with ExitStack() as stack:
        # Short, because a socket's path has a limit.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        (folder / "config").write_text(
            "xwayland disable\nswaybg_command -\ndefault_border none\noutput * resolution {}x{}\n".format(
                *SIZE_PX
            )
        )
        user = {}
        if os.geteuid() == 0:  # sway refuses to run as root.
            os.chown(folder, _NOBODY, _NOBODY)
            user = {"user": _NOBODY, "group": _NOBODY}
        environment = _without_a_desktop() | {"XDG_RUNTIME_DIR": str(folder)}
        headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "WLR_LIBINPUT_NO_DEVICES": "1"}
        command = ["sway", "--config", folder / "config"]
        stack.enter_context(running(command, env=environment | headless, stderr=subprocess.DEVNULL, **user))
        environment["WAYLAND_DISPLAY"] = until(lambda: list(folder.glob("wayland-?")))[0].name
        environment["SWAYSOCK"] = str(until(lambda: list(folder.glob("sway-ipc*")))[0])
        watcher = stack.enter_context(_watching(["wev"], environment, _wev_events))
        until(lambda: watcher.saw(f"width: {SIZE_PX[0]}"))
        yield environment, watcher


def screenshot():
    """Of the desktop that the environment names, as BGR."""
    if "WAYLAND_DISPLAY" in os.environ:
        data = subprocess.check_output(["grim", "-t", "ppm", "-"])
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    return np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]))[..., ::-1]
