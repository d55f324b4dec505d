"""PyGaze's own tracker class, as the example mends it, with its real screens."""

import math
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from rendered_person import PLACES

PARTICIPANT = Path(__file__).parents[3] / "support/pygaze_participant.py"
SCREEN_PX = (1920, 1080)
TRIAL_DOT = (0.82, 0.36)
GIVE_UP_S = 120


@pytest.fixture
def address(serve):
    return serve(open_gaze=0)


@pytest.fixture
def experiment(address, client, camera, tmp_path, monkeypatch):
    """Gives the lines that the experiment prints. `on_dot` is told each place, and may take over."""
    monkeypatch.setattr("rendered_person._BLINK_S", 0)

    def run(*keys, haste=4, on_dot=lambda place: False):
        command = [
            sys.executable,
            "-W",
            "ignore",
            PARTICIPANT,
            *map(str, (address.open_gaze_port, haste)),
            *keys,
        ]
        lines = []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as process:
            giving_up = threading.Timer(GIVE_UP_S, process.kill)
            giving_up.start()
            for line in process.stdout:
                if not line.startswith("Look at"):
                    lines.append(line.strip())
                    continue
                dot = [float(value) / side for value, side in zip(line.split()[2:], SCREEN_PX, strict=True)]
                place = min(PLACES, key=lambda place: math.dist(place, dot))
                if not on_dot(place):
                    camera.person.see(*place, time.perf_counter())
            giving_up.cancel()
        assert process.returncode == 0
        return lines

    return run


def test_calibration_drift_check_and_fixation_and_the_same_with_the_calibration_skipped(experiment, camera):
    def hide_face_at_the_trial(place):
        if place == TRIAL_DOT:
            camera.plugged_in.clear()
            threading.Timer(1, camera.plugged_in.set).start()

    for lines in (experiment("space", "space"), experiment("s", on_dot=hide_face_at_the_trial)):
        assert "Drift check passed: True" in lines
        fixations = [[float(word) for word in line.split()[2:]] for line in lines if "Waited for" in line]
        assert min(x for x, _ in fixations) > 0
        assert lines[-1] == "Fixation at {:.0f} {:.0f}".format(*fixations[-1])
        assert fixations[-1] == pytest.approx([1574, 389], abs=300)


def test_failed_calibration_ends_the_experiment_without_a_traceback(experiment, caplog):
    assert experiment("space", "space", haste=10, on_dot=lambda place: True)[-1] == "Not calibrated."
    assert "An Open Gaze calibration failed" in caplog.text
