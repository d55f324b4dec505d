"""A card from `foveal flash --usb-mouse`. With `dummy_hcd`, the guest is also the computer that it steers."""

import math
import time
from pathlib import Path

from harness import output, unit_property
from input_events import InputEvents
from rendered_person import PLACES
from sink_checks import DESKTOP, check_mouse, check_release_after_kill
from usb_camera import UsbCamera
from waiting import first, until

from foveal.device.pointer.sinks.process import SinkProcess

NAME = "Foveal Gaze mouse"
# The pointer rests for this long after a calibration.
OUTCOME_S = 5
PROFILE = Path("/var/lib/foveal/profiles")


def nearest_place(cursor):
    return min(PLACES, key=lambda place: math.dist(place, cursor))


def scenario():
    Path("/etc/foveal/mouse.env").write_text("POINTER_FLAGS=--click blink --no-learn\n")

    def gadget_log():
        time.sleep(2)
        return output("journalctl", "-o", "cat", "-t", "foveal-gadget")

    yield f"With no port in device mode: {until(gadget_log).splitlines()[0]}"
    output("modprobe", "dummy_hcd")
    mouse = InputEvents(NAME)
    until(lambda: Path("/dev/hidg0").owner() == "foveal-mouse")
    assert Path("/dev/hidg0").stat().st_mode & 0o777 == 0o600
    yield f"With one, the computer finds {mouse.device.name!r}, which only the user foveal-mouse may steer."

    assert "Screen: 344x194 mm (settings)" in output("journalctl", "-o", "cat", "-u", "foveal")

    camera = UsbCamera()
    camera.plug_in()

    def follow_cursor(event):
        if event[0] == "place":
            camera.person.see(*nearest_place(event[1]), time.perf_counter())
        return any(PROFILE.glob("default*"))

    first(mouse, follow_cursor)
    yield "A person who only follows the cursor has been calibrated, with no page and no hands."
    time.sleep(OUTCOME_S)

    for place in ((0.18, 0.64), (0.82, 0.36)):
        camera.person.see(*place, time.perf_counter())
        first(mouse, lambda event, place=place: event[0] == "place" and math.dist(event[1], place) < 0.15)
        time.sleep(0.5)
        camera.shut_eyes(0.65)
        mouse.expect(("BTN_LEFT", 1), ("BTN_LEFT", 0))
        assert math.dist(mouse.place, place) < 0.15, mouse.place
        yield "Looking at {}, {} moves the cursor, and a long blink clicks at {:.2f}, {:.2f}.".format(
            *place, *mouse.place
        )

    pid = unit_property("foveal-mouse", "MainPID")
    assert "Seccomp:\t2" in Path(f"/proc/{pid}/status").read_text()
    # dummy_hcd has no cable to pull. For the gadget, it is the same when the host unconfigures it.
    (authorized,) = Path("/sys/devices/platform/dummy_hcd.0").glob("usb*/*-1/authorized")
    authorized.write_text("0")
    camera.person.see(0.18, 0.64, time.perf_counter())
    time.sleep(1.5)
    authorized.write_text("1")
    mouse = InputEvents(NAME)
    camera.person.see(0.82, 0.36, time.perf_counter())
    first(mouse, lambda event: event[0] == "place" and math.dist(event[1], (0.82, 0.36)) < 0.15)
    assert unit_property("foveal-mouse", "MainPID") == pid
    yield "The same sandboxed pointer goes on after the computer has dropped the mouse and found it again."

    camera.pull_out()
    output("systemctl", "stop", "foveal-mouse")
    with SinkProcess("usb", DESKTOP) as sink:
        yield check_mouse(sink, InputEvents(NAME))
    yield check_release_after_kill("usb", NAME)

    output("sh", "/opt/foveal/install.sh", "--uninstall")
    assert not list(Path("/sys/kernel/config/usb_gadget").iterdir())
    assert not Path("/dev/hidg0").exists()
    yield "The uninstaller takes the gadget away."
