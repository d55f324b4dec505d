"""Starts an installed `foveal run` on the demo's clip, and waits for gaze.

Usage: start_daemon.py FOVEAL_COMMAND [FLAG]...
"""

import subprocess
import sys
from itertools import islice

from foveal.device.client import Client
from foveal.device.offline.demo import CLIP_FOLDER

flags = ["--source", CLIP_FOLDER / "clip.mp4", "--loop", "--port=0", "--open-gaze=0", *sys.argv[2:]]
with subprocess.Popen([sys.argv[1], "run", *flags], stdout=subprocess.PIPE, text=True) as daemon:
    try:
        with Client(daemon.stdout.readline().split()[-1], timeout_s=60) as client:
            assert any(sample.valid for sample in islice(client.samples(), 1000))
            client.mark("It works.")
    finally:
        daemon.terminate()
