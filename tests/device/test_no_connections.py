"""The library, in a process with no display and no network."""

import os
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import socket
from foveal.device import Tracker
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.sources import open_source

with open_source(CLIP_FOLDER / "clip.mp4") as source:
    frame = next(iter(source))
for backend in ("tflite", "onnx"):
    assert Tracker(screen_mm=(344, 194), backend=backend).process(frame.image, frame.time_s).valid
socket.socket(socket.AF_UNIX).close()  # To show that the trace sees sockets.
"""
WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]
TRACED = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=socket", "--quiet=all", "--signal=none"]


def test_both_backends_track_with_no_display_and_open_no_socket(tmp_path):
    watched = [*WITHOUT_NETWORK, *TRACED, "--output", tmp_path / "trace"]
    if not (shutil.which("unshare") and subprocess.run([*watched, "true"]).returncode == 0):
        pytest.skip("this needs strace and Linux's user namespaces")
    # Foveal must switch telemetry off itself, and not inherit that from an earlier test.
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "ORT_DISABLE_TELEMETRY")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    subprocess.run([*watched, sys.executable, "-c", SCRIPT], env=environment, check=True)
    (only_socket,) = (tmp_path / "trace").read_text().splitlines()
    assert "AF_UNIX" in only_socket
