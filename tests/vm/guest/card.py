"""The first boot of a card from `foveal flash`: cloud-init, the installer, and the service under systemd."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from harness import PATIENCE_S, output, unit_property
from usb_camera import UsbCamera
from waiting import first, until

from foveal.common.errors import FovealError
from foveal.device.client import Client

URL = "http://127.0.0.1:8765/"
_INSTALL_S = 600
_WATCHDOG_S = 60


def running_pid(other_than=0, within_s=PATIENCE_S):
    """Seldom asked, since each question costs the emulator a process."""
    deadline_s = time.monotonic() + within_s
    while time.monotonic() < deadline_s:
        running = unit_property("foveal", "SubState") == "running"
        if running and (pid := int(unit_property("foveal", "MainPID"))) not in (0, other_than):
            return pid
        time.sleep(3)
    raise AssertionError("the service is not running")


def check_sandbox(pid):
    status = dict(line.split(":\t") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    assert status["Uid"].split()[0] == output("id", "-u", "foveal") != "0"
    assert (int(status["CapBnd"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    seen = Path(f"/proc/{pid}/root")
    writable = [
        name for name in ("etc", "opt", "var/log", "var/lib/foveal") if os.access(seen / name, os.W_OK)
    ]
    assert writable == ["var/lib/foveal"], writable
    # Even root may not open a disk from inside the service's control group.
    opening = "head -c 1 /dev/vda >/dev/null"
    joining = "echo $$ >/sys/fs/cgroup/system.slice/foveal.service/cgroup.procs"
    assert subprocess.run(["sh", "-c", opening]).returncode == 0
    assert "not permitted" in subprocess.getoutput(f"{joining} && {opening}")


def scenario():
    token = Path(__file__).with_name("token").read_text().strip()
    pid = running_pid(within_s=_INSTALL_S)
    until(lambda: not Path("/var/lib/foveal-setup").exists())
    assert socket.gethostname() == "gaze"
    assert Path("/tmp/note").exists()
    assert not Path("/boot/firmware/foveal/token").exists()
    yield "cloud-init has run Imager's commands and Foveal's. The service is ready, with no camera."

    check_sandbox(pid)
    yield "It has no privileges, can write only its own folder, and cannot open a disk."

    try:
        Client(URL, PATIENCE_S).close()
    except FovealError as error:
        yield f"Without the token: {error}"
    else:
        raise AssertionError("a client without the token was let in")

    camera = UsbCamera()
    camera.plug_in()
    with Client(f"{URL}?token={token}", PATIENCE_S) as client:
        path = Path(client.request("start_recording")["path"])
        first(client.samples(), lambda sample: sample.valid)
        client.mark("from the sandbox")
        client.request("stop_recording")
    assert path.is_relative_to("/var/lib/foveal")
    assert "from the sandbox" in path.read_text()
    yield "From its sandbox it has opened a camera that was plugged in later, seen a face and recorded."
    camera.pull_out()

    os.kill(pid, signal.SIGKILL)
    pid = running_pid(other_than=pid)
    yield "It is back after a kill."

    time.sleep(_WATCHDOG_S + 5)
    assert running_pid() == pid
    yield "The watchdog leaves it alone while it waits for a camera."

    os.kill(pid, signal.SIGSTOP)
    running_pid(other_than=pid, within_s=_WATCHDOG_S + PATIENCE_S)
    journal = output("journalctl", "--no-pager")
    assert "foveal.service: Watchdog timeout" in journal
    yield "The watchdog has caught a hang, and it is back."
    assert token not in journal
    yield f"Its journal has no token:\n{output('journalctl', '--no-pager', '-o', 'cat', '-u', 'foveal')}"
