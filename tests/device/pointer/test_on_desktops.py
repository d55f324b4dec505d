"""The whole program, from samples to a real window's events and the screen's pixels."""

import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from desktops import running, screenshot
from scripted_daemon import POINTER_COMMAND, scripted_daemon
from scripted_user import DESK, TAB, ScriptedUser, tile
from waiting import PATIENCE_S, until

from foveal.device.pointer.choices import Choices
from foveal.device.pointer.logic.machine import Pointer
from foveal.device.pointer.scene import Magnified

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these desktops are Linux's")

ACCENT, TILE = (0x33, 0xC2, 0xFF), (0x40, 0x30, 0x26)
only_x11 = pytest.mark.parametrize("desktop", ["x11"], indirect=True)


@pytest.fixture
def start(desktop, tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("FOVEAL_TOKEN", raising=False)
    with ExitStack() as stack:

        def start(*flags):
            daemon = stack.enter_context(scripted_daemon())
            command = [*POINTER_COMMAND, "--join", "--port", str(daemon.port), *flags]
            daemon.pointer = stack.enter_context(running(command, stdout=subprocess.PIPE, text=True))
            assert "ready" in daemon.pointer.stdout.readline()
            daemon.user.wait(0.5)
            return daemon

        yield start


def count(colour, picture):
    return int((picture == colour).all(-1).sum())


def wake(user, watcher):
    """A Wayland window hears of a new mouse a moment after it is made."""
    until(lambda: user.look(30 + 30j) or user.look(130 + 30j) or watcher.saw("otion"))


def at(x_px, y_px):
    return pytest.approx(x_px, abs=6), pytest.approx(y_px, abs=6)


def test_click_type_drag_and_die(desktop, start):
    watcher, daemon = desktop[1], start()
    user = daemon.user
    wake(user, watcher)
    user.point_at(100 + 120j, 0.3)
    until(lambda: count(ACCENT, screenshot()[450:510, 370:430]) > 50)
    user.wait(0.9)
    assert watcher.take(2) == [("press", "left", *at(400, 480)), ("release", "left", *at(400, 480))]
    (lesson,) = until(lambda: [each for each in daemon.requests if each["type"] == "learn"])
    assert (lesson["x"] * 1280, lesson["y"] * 720) == at(400, 480)

    user.point_at(TAB)
    until(lambda: count(TILE, screenshot()) > 600_000)
    for number in (5, 1, 0, 1, 1, 7):
        user.look(tile(number), 1.35)
    assert watcher.take(2) == [("key", "h"), ("key", "i")]
    until(lambda: 0 < count(TILE, screenshot()) < 10_000)

    user.look(100 + 40j)
    user.point_at(TAB)
    user.look(tile(3), 1.35)
    user.point_at(60 + 40j)
    assert watcher.take(1) == [("press", "left", *at(240, 160))]
    daemon.pointer.kill()
    assert watcher.take(1) == [("release", "left", *at(240, 160))]


def test_the_zoom_magnifies_the_screen_and_clicks_through_itself(desktop, start, tmp_path):
    watcher, user = desktop[1], start("--mode", "zoom").user
    until(lambda: count(TILE, screenshot()))
    plain = screenshot()
    # The same logic runs here too, to know what the screen should show.
    twin = Pointer(DESK, Choices("zoom"))
    users, target = (user, ScriptedUser(twin.hear)), 18 + 10j

    def look(place, seconds=1.5):
        for each in users:
            each.look(place, seconds)
        return next((shape for shape in twin.scene() if isinstance(shape, Magnified)), None)

    look(TAB)
    look(tile(0), 1.35)
    shown = look(target)
    # Beyond the screen's top left it is dark. Below the banner is the window's own corner, magnified.
    times, corner_px = shown.box.width / shown.source.width, shown.box.at(*shown.source.fractions(0j)) * 4
    rows, columns = (
        from_px + times * (np.arange(30, 130, 2) + 0.5) for from_px in (corner_px.imag, corner_px.real)
    )
    corner = plain[30:130:2, 30:130:2].astype(int)

    def magnified():
        picture = screenshot()
        seen = picture[np.ix_(rows.astype(int), columns.astype(int))]
        return picture[200, 100, 0] == 0x1C and np.abs(seen - corner).mean() < 3

    until(magnified)
    while shown:
        shown = look(shown.box.at(*shown.source.fractions(target)))
    assert watcher.take(2) == [("press", "left", *at(72, 40)), ("release", "left", *at(72, 40))]
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".png", ".ppm", ".jpg")]


@pytest.mark.parametrize("desktop", ["sway"], indirect=True)
def test_a_screen_that_is_plugged_in_can_be_reached(desktop, start):
    user = start("--mode", "head", "--dwell-s", "5").user
    subprocess.run(["swaymsg", "--quiet", "create_output"], check=True)

    def ring_on_second_screen():
        user.steer(600, 2)
        user.steer(-30)
        user.wait(2)
        return count(ACCENT, screenshot()[:, 2000:])

    until(ring_on_second_screen)


@only_x11
def test_it_waits_for_a_daemon_that_has_gone_with_the_button_released(desktop, start):
    watcher, daemon = desktop[1], start()
    daemon.user.point_at(TAB)
    daemon.user.look(tile(3), 1.35)
    daemon.user.point_at(60 + 40j)
    assert watcher.take(1)[0][0] == "press"
    daemon.hang_up()
    assert watcher.take(1)[0][0] == "release"
    until(lambda: "ready" in daemon.pointer.stdout.readline())
    daemon.user.shut(3.5)
    until(lambda: count(TILE, screenshot()) > 400_000)
    daemon.hang_up()
    until(lambda: "ready" in daemon.pointer.stdout.readline())
    # It is still paused, so the only click is the one after Resume.
    daemon.user.point_at(100 + 120j)
    daemon.user.look(TAB, 1.5)
    daemon.user.look(260 + 40j, 1.5)
    daemon.user.point_at(60 + 140j)
    assert watcher.take(2) == [("press", "left", *at(240, 560)), ("release", "left", *at(240, 560))]


def xdotool(*words):
    subprocess.run(["xdotool", *words], check=True)


@only_x11
def test_a_key_is_a_switch_and_a_second_pointer_is_refused(desktop, start):
    watcher, daemon = desktop[1], start("--switch", "F8")
    daemon.user.point_at(100 + 120j, 3)

    def clicks():
        xdotool("key", "F8")
        daemon.user.wait(0.1)
        return [event for event in watcher.events() if event[0] == "press" and event[2:] == at(400, 480)]

    until(clicks)
    with scripted_daemon() as other:
        command = [*POINTER_COMMAND, "--join", "--port", str(other.port)]
        second = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert "already running" in second.stderr


@only_x11
def test_an_ordinary_mouse_teaches_and_the_gaze_moves_nothing(desktop, start):
    watcher, daemon = desktop[1], start("--mode", "mouse")
    daemon.user.point_at(100 + 120j)

    def lessons():
        xdotool("mousemove", "320", "540", "click", "1")
        return [each for each in daemon.requests if each["type"] == "learn"]

    assert {(each["x"], each["y"], each["screen"]) for each in until(lessons)} == {(0.25, 0.75, 0)}
    assert {event[2:] for event in watcher.take(2)} == {(320, 540)}


STOPPED_WHILE_PAINTING = """
import signal, sys
from foveal.device.pointer.box import Box
from foveal.device.pointer.desk import Desk
from foveal.device.pointer.overlay import painting, windows
from foveal.device.pointer.scene import Dot
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
painting.Painter.paint = lambda *_: signal.raise_signal(signal.Signals[sys.argv[1]])
overlay = windows.WindowsOverlay()
try:
    for frame in range(1000):
        overlay.show((Dot.at(50 + 50j + frame % 2),), Desk((Box(0, 0, 1280, 720),), (320, 180)))
except (SystemExit, KeyboardInterrupt):
    print("tidied up")
"""


@only_x11
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_during_a_repaint_ends_the_pointer_in_order(desktop, name):
    command = [sys.executable, "-c", STOPPED_WHILE_PAINTING, name]
    assert "tidied up" in subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S).stdout
