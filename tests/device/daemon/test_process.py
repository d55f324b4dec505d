"""`foveal run` and the examples, as processes."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from waiting import PATIENCE_S, first, until

from foveal.device.client import Client, NoDaemonError
from foveal.device.daemon.recording import read_recording
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.stream.messages import Gaze

EXAMPLES = Path(__file__).parents[3] / "examples"
# Its reads block inside native code, as a driver's do.
HUNG_CAMERA = """
import cv2, ctypes, unittest.mock
camera = unittest.mock.Mock(get=lambda _: 30, read=lambda: ctypes.CDLL(None).sleep(600))
cv2.VideoCapture = lambda index: camera
"""


@contextmanager
def python(*arguments, **environment):
    command = [sys.executable, "-u", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def foveal_run(tmp_path, *flags, prelude=""):
    (tmp_path / "settings.toml").write_text("port = 0")
    script = f"{prelude}\nfrom foveal.cli.main import main\nmain()"
    with (
        python("-c", script, "run", "--config", tmp_path / "settings.toml", *flags) as process,
        Client(process.stdout.readline().split()[-1], PATIENCE_S) as client,
    ):
        yield process, client


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_sigterm_ends_a_daemon_whose_camera_hangs(tmp_path):
    with foveal_run(tmp_path, "--record", tmp_path / "gaze.csv", prelude=HUNG_CAMERA) as (process, client):
        assert next(client.samples()).reason == "no_camera"
        client.mark("last")
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
        with pytest.raises(NoDaemonError, match="has closed"):
            list(client.samples())
    assert "last" in (tmp_path / "gaze.csv").read_text()


def test_kill_leaves_a_recording_that_is_readable_and_recent(tmp_path):
    path = tmp_path / "gaze.csv"
    with foveal_run(tmp_path, "--source", CLIP_FOLDER / "clip.mp4", "--loop", "--record", path) as (
        process,
        client,
    ):
        seen = first(client.samples(), lambda sample: sample.valid)
        first(client.samples(), lambda sample: sample.time_s > seen.time_s + 1)
        process.kill()
    assert seen in [message for message in read_recording(path) if isinstance(message, Gaze)]


def test_example_prints_gaze(address):
    with python(EXAMPLES / "print_gaze.py", FOVEAL_URL=address.url()) as process:
        x, y = map(float, first(process.stdout, lambda line: "." in line).split())
    assert (x, y) == pytest.approx((0.5, 0.5), abs=0.5)


def test_example_records_trials(address, client):
    with python(EXAMPLES / "record_trials.py", FOVEAL_URL=address.url()) as process:
        rows = [line.split() for line in process.stdout]
    assert [row[1] for row in rows] == ["1:", "2:", "3:"]
    assert sum(int(row[2]) for row in rows) > 0


def test_example_calibrates_with_its_own_targets(address, client, camera):
    with python(EXAMPLES / "own_targets.py", FOVEAL_URL=address.url()) as process:
        while (line := process.stdout.readline()).startswith("Look at"):
            camera.person.see(*map(float, line.split()[2:]), time.perf_counter())
    assert line.startswith("Accuracy")
    assert until(lambda: client.request("status")["profile"]["name"] == "three-targets")
