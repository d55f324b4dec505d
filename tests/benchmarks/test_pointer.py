import re
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner

from foveal.benchmarks.pointer import tasks
from foveal.benchmarks.pointer.body import Body
from foveal.benchmarks.pointer.measure import format_scores, measure
from foveal.benchmarks.pointer.recordings import Jitter, Sitting
from foveal.calibration.sample import Sample
from foveal.cli.bench.pointer import command
from foveal.device.pointer.choices import Choices
from foveal.device.pointer.logic import head_aim

OPEN = Sample(0, True, head_x_mm=0, head_y_mm=0, head_z_mm=500, openness=1)
STEADY = [Jitter(OPEN, 0j, 0j)]


def sitting(error_mm):
    return Sitting("p", (344, 194), np.array([172 + 97j]), np.array([error_mm]))


def hits(error_mm, jitter=STEADY):
    scores = measure([sitting(error_mm)], [jitter], 10, 0, 0.8, 0)
    assert "simulated" in format_scores(scores)
    return {way: len(score.times_s) for (way, name), score in scores.items() if name == "all"}


def test_the_scores_follow_the_replayed_errors():
    assert min(hits(15 + 10j).values()) >= 9
    # Sixteen times less than this is still off the button.
    assert hits(-120 + 0j)["zoom"] <= 1
    shaking = [Jitter(OPEN, 0j, 5 * np.sin(frame / 3)) for frame in range(600)]
    assert hits(0j, shaking)["head and dwell"] <= 1


def test_an_error_is_that_of_the_nearest_target():
    errors = Sitting("p", (344, 194), np.array([0j, 100 + 0j]), np.array([10j, -30j]))
    assert [errors.error_at(place) for place in (10, 50, 90)] == pytest.approx([10j, -10j, -30j], abs=0.1)


def test_the_reader_would_click_without_the_guards(monkeypatch):
    def clicks():
        body = Body(Choices(), sitting(10j), STEADY, Random(0))
        tasks.read(body, 300)
        return len(body.clicks)

    assert clicks() <= 1
    monkeypatch.setattr(head_aim, "_STEERED_MM", 0)
    monkeypatch.setattr(head_aim, "_READING_EXTRA_DWELL_S", 0)
    assert clicks() > 10


def test_the_command_replays_real_recordings(real_data):
    paths = [str(real_data / name) for name in ("more/trials.csv", "pursuit/u1-across.mp4")]
    result = CliRunner().invoke(command, [*paths, "--protocol", "nine", "--buttons", "20", "--minutes", "2"])
    assert float(re.search(r"head and dwell: f1 +([\d.]+)%", result.output)[1]) >= 80
    wrong = CliRunner().invoke(command, [*paths, "--protocol", "ten"])
    assert "It has: five, later" in str(wrong.exception)
