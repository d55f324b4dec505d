import itertools
import json
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.benchmarks import timing
from foveal.benchmarks.latency import startup
from foveal.cli.main import main
from foveal.device.host.board import PiState
from foveal.device.model import Model


def write_video(path, images):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, images[0].shape[1::-1])
    for image in images:
        video.write(image)
    video.release()
    return path


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(startup, "_STARTS", 1)
    command = ["bench", "latency", "--frames", "2", "--output", str(tmp_path / "out")]
    return lambda *options: CliRunner().invoke(main, [*command, *map(str, options)], catch_exceptions=False)


def test_making_the_arguments_is_not_timed(monkeypatch):
    clock_s = [0.0]
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock_s[0])
    monkeypatch.setattr(timing.time, "process_time", lambda: 2 * clock_s[0])

    def wait(duration_s):
        clock_s[0] += duration_s

    def arguments():
        for duration_ms in range(101):
            wait(5.0)
            yield (duration_ms / 1000,)

    measured = timing.time_calls(wait, arguments())
    assert vars(measured) == pytest.approx(
        {"calls": 101, "cpu_mean_ms": 100, "median_ms": 50, "p95_ms": 95, "p99_ms": 99}
    )


def test_every_case_is_reported_without_an_input_file(bench, tmp_path, monkeypatch):
    states = (PiState("Raspberry Pi 5", 48.0, [], []), PiState("Raspberry Pi 5", 85.0, ["throttled"], []))
    monkeypatch.setattr(PiState, "read", iter(states).__next__)
    result = bench("--threads", 1, "--threads", 2)
    report = json.loads((tmp_path / "out/latency.json").read_bytes())

    assert list(report["stages"]) == [
        "detector",
        "mesh",
        "normalisation",
        "network",
        "personal layers + geometry",
    ]
    runtimes = {((c := row["case"])["backend"], c["precision"], c["threads"]) for row in report["runtimes"]}
    assert runtimes == {(*variant, threads) for variant in Model.open().variants for threads in (1, 2)}
    *with_face, without, changing = report["frames"]
    assert (changing["case"]["moving"], changing["valid_share"]) == (True, 0)
    kinds = [(row["case"]["size_px"][1], row["case"]["grey"]) for row in with_face]
    assert kinds == list(itertools.product((480, 720, 1080), (False, True)))
    assert min(row["valid_share"] for row in with_face + report["runtimes"]) > 0.85
    assert without["valid_share"] == 0
    assert [(row["backend"], row["precision"]) for row in report["startups"]] == Model.open().variants
    assert min(row["resident_mb"] for row in report["startups"]) > 10
    assert "After:  Raspberry Pi 5, 85 C; throttling now: throttled" in result.output
    assert cv2.imread(str(tmp_path / "out/latency.png")).std() > 0


def test_the_plain_install_names_the_extras_that_it_lacks(bench, tmp_path, monkeypatch, demo_frames):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    video = write_video(tmp_path / "face.avi", [image for image, _ in demo_frames["test"][:3]])
    result = bench("--source", video, "--threads", 1)
    assert result.exit_code == 0
    assert "Clip: face.avi" in result.output
    assert "needs the `onnx` extra" in result.output
    assert 'pip install --prefer-binary "foveal[bench]"' in result.output
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["latency.json"]


def test_a_video_without_a_face_is_refused(bench, tmp_path):
    result = bench("--source", write_video(tmp_path / "wall.avi", [np.full((48, 64, 3), 128, np.uint8)] * 3))
    assert result.exit_code == 1
    assert "No frame of wall.avi shows a face" in result.output
