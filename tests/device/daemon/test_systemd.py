import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from waiting import PATIENCE_S, until

from foveal.device.daemon.systemd import Watchdog
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.sources import feed
from foveal.device.stream.messages import NO_CAMERA, TRACKER_ERROR, Gaze

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
TOKEN = "a-token-that-must-not-be-logged"


@pytest.fixture
def systemd(monkeypatch):
    # Not tmp_path, which may be too long for a socket's name.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener,
    ):
        listener.bind(f"{folder}/notify")
        listener.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")
        yield listener


def test_service_gets_ready_pings_and_writes_nothing(systemd, tmp_path):
    names = ("HOME", "TMPDIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
    environment = os.environ | dict.fromkeys(names, str(tmp_path)) | {"FOVEAL_TOKEN": TOKEN}
    source = ["--source", CLIP_FOLDER / "clip.mp4", "--loop"]
    command = [Path(sys.executable).with_name("foveal"), "run", "--port", "0", *source]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            heard = [systemd.recv(64) for _ in range(3)]
        finally:
            process.terminate()
        journal = process.communicate(timeout=PATIENCE_S)[1]
    assert heard == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    assert TOKEN not in journal
    assert not list(tmp_path.iterdir())


def test_watchdog_starves_while_the_tracker_raises(systemd):
    Watchdog(lambda: False)(Gaze(0.0, False, TRACKER_ERROR))
    systemd.setblocking(False)
    with pytest.raises(BlockingIOError):
        systemd.recv(64)


def test_watchdog_starves_only_while_a_hung_thread_may_hold_the_camera(systemd, monkeypatch):
    monkeypatch.setattr(feed, "_HUNG_OPENING_S", 0.01)
    driver = threading.Event()
    camera = feed.Feed(driver.wait, loop=False, on_frame=lambda: None)
    watchdog, sample = Watchdog(lambda: camera.stuck), Gaze(0.0, False, NO_CAMERA)
    camera.start()
    until(lambda: (camera.check(), camera.stuck)[1])
    watchdog(sample)
    systemd.setblocking(False)
    with pytest.raises(BlockingIOError):
        systemd.recv(64)

    driver.set()
    assert camera.stop(PATIENCE_S)
    watchdog(sample)
    assert systemd.recv(64) == b"WATCHDOG=1"
