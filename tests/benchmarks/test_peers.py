import json
import socket
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.benchmarks.peers import install
from foveal.benchmarks.peers.contestant import Contestant, Job
from foveal.cli.bench.peers import PEER_NAMES
from foveal.cli.main import main
from foveal.common.tables import read_table
from foveal.device import FovealError

# It reads the target from a picture's first pixel, and sees nobody in a black one.
FAKE_ADAPTER = """
import socket

from benchmarks.peers.adapter import Regressor


class Adapter(Regressor):
    def __init__(self, port=None):
        if port:
            socket.create_connection(("127.0.0.1", port), timeout=1)

    def features(self, frame):
        return frame[0, 0, :2] / 200 if frame.any() else None

    def fit(self, features, targets):
        self.offset = (targets - features).mean(0)

    def predict(self, features):
        return features + self.offset
"""


@pytest.fixture
def fake_peer(monkeypatch):
    """The worker runs in the job's folder, and so finds a module that lies there."""
    start_job = Job.__init__

    def start_job_with_adapter(job, folder):
        start_job(job, folder)
        (folder / "fake_adapter.py").write_text(FAKE_ADAPTER)

    monkeypatch.setattr(Job, "__init__", start_job_with_adapter)
    return lambda **settings: Contestant("Fake", "1.0", Path(sys.executable), "fake_adapter", settings)


@pytest.fixture
def trials_path(tmp_path):
    pictures = {"a": (0.1, 0.2), "b": (0.6, 0.3), "c": (0.4, 0.7), "black": (0.8, 0.9)}
    for name, (x, y) in pictures.items():
        colour = 0 if name == "black" else (round(200 * x) + 20, round(200 * y) + 20, 0)
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full((48, 64, 3), colour, np.uint8))
    roles = [("none", "test", "c"), ("two", "calibration", "a"), ("two", "calibration", "b")]
    roles += [("two", "test", "c"), ("two", "test", "black")]
    lines = ["protocol,trial,role,image,x,y,width_mm,height_mm"] + [
        f"{protocol},{protocol}/1,{role},{name}.png,{pictures[name][0]},{pictures[name][1]},300,300"
        for protocol, role, name in roles
    ]
    (tmp_path / "trials.csv").write_text("\n".join(lines))
    return tmp_path / "trials.csv"


def test_a_peer_is_scored_beside_foveal(fake_peer, trials_path, tmp_path, monkeypatch):
    monkeypatch.setattr(install.Peer, "install", lambda *_: fake_peer())
    output = tmp_path / "out"
    options = ["--peer", "eyetrax", "--frames", "2", "--trials", str(trials_path), "--output", str(output)]
    result = CliRunner().invoke(main, ["bench", "peers", *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    report = json.loads((output / "peers.json").read_bytes())

    foveal, fake = (report["speed"][0]["trackers"][name] for name in ("Foveal", "Fake"))
    assert foveal["valid_share"] > 0.85
    assert foveal["timing"]["calls"] == fake["timing"]["calls"]
    assert fake["times_foveal"] == fake["timing"]["cpu_mean_ms"] / foveal["timing"]["cpu_mean_ms"]

    (row,) = [row for row in read_table(output / "fake-predictions.csv", ("x",)) if row.cells["x"]]
    assert (row.text("trial"), row.text("image")) == ("two/1", "c.png")
    assert (row.number("x"), row.number("y")) == pytest.approx((0.4, 0.7))
    assert list(report["accuracy"]["none"]) == ["Foveal"]
    foveal, fake = (report["accuracy"]["two"][name] for name in ("Foveal", "Fake"))
    # It hits one picture. The other counts as the centre, which is half a side from its target.
    assert fake["error_percent"] == pytest.approx(100 * 0.5 / 2**0.5 / 2)
    assert fake["valid_share"] == 0.5
    assert fake["times_foveal"] == fake["error_percent"] / foveal["error_percent"]
    names = {"peers.json", "peers.png", "fake-predictions.csv", "foveal-predictions.csv"}
    assert {path.name for path in output.iterdir()} == names


def test_a_peer_cannot_open_a_connection(fake_peer, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(FovealError, match=r"Cannot run Fake .* may not use the network"):
            fake_peer(port=server.getsockname()[1]).run(Job(tmp_path))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_environment_is_made_again_only_when_unfinished_or_out_of_date(tmp_path, monkeypatch):
    commands, failures = [], [FovealError("No matching distribution found for mediapipe")]

    def run_child(command, purpose):
        commands.append(command)
        if "venv" in command:
            for name in ("bin/python", "Scripts/python.exe"):
                (command[-1] / name).parent.mkdir(parents=True, exist_ok=True)
                (command[-1] / name).touch()
        elif failures:
            raise failures.pop()

    def installs(requirement):
        commands.clear()
        install.Peer("Fake", (requirement,)).install(Path(sys.executable), lambda _: None)
        return any(requirement in command for command in commands)

    monkeypatch.setattr(install, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(install, "run_child", run_child)
    with pytest.raises(FovealError, match="see --python"):
        installs("fake==1")
    assert [installs("fake==1"), installs("fake==1"), installs("fake==2")] == [True, False, True]


def test_the_command_offers_every_peer_and_each_has_an_adapter():
    assert tuple(install.PEERS) == PEER_NAMES
    assert all(Path(install.__file__).with_name(f"{name}_adapter.py").is_file() for name in PEER_NAMES)
