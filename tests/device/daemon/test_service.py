"""The daemon's signals and its event loop."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from waiting import PATIENCE_S, first

from foveal.device.client import Client
from foveal.device.daemon.web.event_loop import run_event_loop
from foveal.device.offline.demo import CLIP_FOLDER

only_unix = pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")


@contextmanager
def recording_in_terminal(tmp_path, prelude=""):
    """The daemon, a client, and the terminal whose closing hangs it up."""
    (tmp_path / "settings.toml").write_text("port = 0")
    script = (
        f"import os, signal; os.login_tty(os.dup(0)); {prelude}\nfrom foveal.cli.main import main\nmain()"
    )
    flags = ["--config", tmp_path / "settings.toml", "--record", tmp_path / "gaze.csv"]
    command = [sys.executable, "-c", script, "run", "--source", CLIP_FOLDER / "clip.mp4", "--loop", *flags]
    ours, theirs = os.openpty()
    with os.fdopen(ours) as terminal, subprocess.Popen(command, stdin=theirs) as process:
        os.close(theirs)
        try:
            url = first(terminal, lambda line: "Foveal is at" in line).split()[-1]
            with Client(url, PATIENCE_S) as client:
                yield process, client, terminal
        finally:
            process.kill()


@only_unix
def test_closed_terminal_ends_the_daemon_with_its_recording_whole(tmp_path):
    with recording_in_terminal(tmp_path) as (process, client, terminal):
        client.mark("last")
        terminal.close()
        assert process.wait(PATIENCE_S) == 0
    rows = (tmp_path / "gaze.csv").read_text().splitlines()
    assert any("last" in row for row in rows)
    assert rows[-1].startswith("end")


@only_unix
def test_daemon_under_nohup_outlasts_its_terminal(tmp_path):
    with recording_in_terminal(tmp_path, "signal.signal(signal.SIGHUP, signal.SIG_IGN)") as running:
        process, client, terminal = running
        terminal.close()
        process.send_signal(signal.SIGHUP)
        hung_up_s = client.mark("still here")
        first(client.samples(), lambda sample: sample.time_s > hung_up_s + 1)
        assert process.poll() is None


def test_event_loop_is_not_the_systems_default(monkeypatch):
    async def note_loop():
        loops.append(asyncio.get_running_loop())

    loops = []
    monkeypatch.setattr(
        "asyncio.events.new_event_loop", lambda: pytest.fail("On Windows, this is a proactor")
    )
    run_event_loop(note_loop())
    assert isinstance(loops[0], asyncio.SelectorEventLoop)
