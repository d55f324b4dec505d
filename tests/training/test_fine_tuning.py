import json
import os
import socket
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from msgspec.structs import replace
from rendered_person import SETUP, pictures
from saved_sessions import write_mpii_person, write_session

from foveal.calibration.routine.plan import LAYOUTS
from foveal.cli.main import main
from foveal.common.errors import FovealError
from foveal.common.tables import TargetRow
from foveal.device import Tracker
from foveal.device.model import SHIPPED_FOLDER, read_manifest
from foveal.device.vision import columns
from foveal.training import train
from foveal.training.data import crops
from foveal.training.data.batches import Batches
from foveal.training.data.crops import crop_sessions
from foveal.training.data.discover import find_data
from foveal.training.data.shards import ShardSet
from foveal.training.losses import drift, loss_terms, total_loss
from foveal.training.networks.eye import SHIPPED_CHECKPOINT, load_network, weights_id
from foveal.training.recipe import FINE_TUNING_RECIPE, Recipe

BRIEF = replace(Recipe.read(FINE_TUNING_RECIPE), steps=2, people_per_step=2, validation_people=2)
NONE = ShardSet([])


def foveal(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _no_pictures_of_curves(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_: None)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for take in (0, 1):
        write_session(folder / f"calibration-{take}", take)
    return folder


@pytest.fixture(scope="module")
def real(recordings, tmp_path_factory):
    return crop_sessions(find_data([recordings]).sessions, tmp_path_factory.mktemp("crops"), pytest.fail)


@pytest.mark.parametrize("name", ["small", "large"])
def test_the_shipped_checkpoint_is_the_shipped_model(name):
    network = load_network(SHIPPED_CHECKPOINT.with_stem(name))
    manifest = read_manifest(SHIPPED_FOLDER.with_name(name))
    assert (weights_id(network), network.trained_on) == (manifest["weights_id"], manifest["data"])


def test_fine_tuning_learns_gaze_and_gives_a_model_that_tracks(recordings, tmp_path):
    (tmp_path / "r.toml").write_text(
        "steps = 25\nlearning_rate = 0.001\npeople_per_step = 1\nvalidation_people = 2"
    )
    # A screen said to be wider than it was gives the network something to learn.
    options = ["--screen-mm", "500x280", "--recipe", tmp_path / "r.toml", "--licence", "Ours"]
    trained = foveal("train", recordings, *options, "--output", tmp_path / "run").output
    after, before = (float(word.strip("(")) for word in trained.splitlines()[-1].split() if "." in word)
    assert after < 0.8 * before

    foveal(
        "export", tmp_path / "run/network.pt", "--output", tmp_path / "model", "--views", 32, "--int8-only"
    )
    manifest = read_manifest(tmp_path / "model")
    assert (manifest["commercial_use"], manifest["data"][-1]["licence"]) == ("unknown", "Ours")
    *open_eyes, blink = pictures()[0.5, 0.5]
    tuned, shipped = Tracker(setup=SETUP, model=tmp_path / "model"), Tracker(setup=SETUP)
    assert tuned.process(blink).reason == "blink"
    np.testing.assert_allclose(*(t.process(open_eyes[3]).eyes_px for t in (tuned, shipped)), atol=0.5)


def test_non_commercial_data_shows_even_after_another_fine_tuning(cartoons, tmp_path):
    write_mpii_person(tmp_path / "mpii/p00", days=1)
    (tmp_path / "r.toml").write_text("steps = 1\npeople_per_step = 2\nvalidation_people = 1")
    common = [cartoons, "--recipe", tmp_path / "r.toml", "--output"]
    foveal("train", tmp_path / "mpii", *common, tmp_path / "first")
    foveal("train", "--from", tmp_path / "first/network.pt", *common, tmp_path / "second")
    # On faces, since the shipped network never saw cartoons, and quantises badly on them.
    quickly = ["--views", 32, "--int8-only"]
    exported = foveal("export", tmp_path / "first/network.pt", *quickly, "--output", tmp_path / "model")
    assert "Licence: CC BY-NC-SA 4.0. Commercial use: forbidden" in exported.output
    manifest = json.loads((tmp_path / "model/manifest.json").read_text())
    assert manifest["commercial_use"] == "forbidden"
    assert [origin["commercial_use"] for origin in manifest["data"]] == ["allowed"] * 3 + ["forbidden"]
    assert load_network(tmp_path / "second/network.pt").trained_on == manifest["data"]


def test_outputs_that_real_frames_do_not_label_are_pulled_back_to_the_first_network(real, cartoons):
    batch = Batches(BRIEF, ShardSet(find_data([cartoons]).render_shards), real, NONE).at(0).truth
    rows = torch.full((2 * len(batch.present), columns.SUPERVISED_COUNT), 0.5, requires_grad=True)
    rendered_rows, real_rows = slice(0, 32), slice(32, 64)
    unlabelled = np.r_[columns.AXIS_DEG, columns.AXIS_LOG_SIGMA, columns.HEAD_DEG, columns.OPENNESS]

    (taught,) = torch.autograd.grad(total_loss(loss_terms(rows, batch)), rows)
    assert taught[rendered_rows, unlabelled].any(0).all()
    assert taught[real_rows, columns.GAZE_DEG].any()
    assert not taught[real_rows, unlabelled].any()

    (pulled,) = torch.autograd.grad(drift(rows, rows.detach() - 1, batch), rows)
    assert (pulled[real_rows, np.r_[unlabelled, columns.EYE_OFFSET_PX, columns.PRESENCE_LOGIT]] > 0).all()
    assert not pulled[:, columns.GAZE_DEG].any()
    assert not pulled[rendered_rows].any()


def test_a_held_out_session_is_never_trained_on(real, tmp_path):
    (taught, held_out), missing = real[0], [tmp_path / "missing.npz"]
    Batches(BRIEF, ShardSet([]), [[taught, missing]], NONE).at(0)
    assert Batches(BRIEF, ShardSet([]), [[missing, held_out]], NONE).held_out_sessions()
    with pytest.raises(FileNotFoundError):
        Batches(replace(BRIEF, validation_sittings=0), ShardSet([]), [[taught, missing]], NONE).at(0)


def test_a_session_that_calibration_would_refuse_is_left_out(recordings, tmp_path):
    mirrored, warnings = write_session(tmp_path / "mirrored", move=lambda x, y: (1 - x, y)), []
    sessions = find_data([mirrored, recordings / "calibration-0"]).sessions
    assert len(crop_sessions(sessions, tmp_path / "crops", warnings.append)) == 1
    assert "are the pictures mirrored" in warnings[0]
    with pytest.raises(FovealError, match=r"no session can be trained on.*mirrored"):
        crop_sessions(sessions[:1], tmp_path / "crops", warnings.append)


def test_unusable_data_is_named(recordings, tmp_path):
    with pytest.raises(FovealError, match="holds no renders"):
        find_data([tmp_path])
    (write_session(tmp_path / "bare") / "trials.csv").unlink()
    with pytest.raises(FovealError, match="--screen-mm"):
        find_data([tmp_path])
    start = load_network(SHIPPED_CHECKPOINT)
    with pytest.raises(FovealError, match="keeps the network's size"):
        train.train(replace(BRIEF, hidden=8), find_data([recordings]), tmp_path / "run", "cpu", start=start)


def test_a_run_that_diverges_says_so(cartoons, tmp_path):
    recipe, start = replace(BRIEF, steps=30, learning_rate=1.0), load_network(SHIPPED_CHECKPOINT)
    with pytest.raises(FovealError, match="diverged"):
        train.train(recipe, find_data([cartoons]), tmp_path, "cpu", start=start)


def test_memory_does_not_grow_with_the_renders(cartoons):
    def peak_bytes(copies):
        tracemalloc.start()
        Batches(BRIEF, ShardSet([cartoons / "people-0.npz"] * copies), [], NONE).at(0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(100) < 1.2 * peak_bytes(1)


SPY = """
import os, sys, torch
from foveal.cli.main import main
from foveal.training import train

def descend(network, optimisers, batch_at, *others, real=train.descend, **options):
    history = real(network, optimisers, batch_at, *others, **options)
    frames = batch_at(0).pictures.float().mean((1, 2))
    torch.save((dict(network.named_parameters()), frames), os.environ["RANK"])
    return history

train.descend = descend
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_under_torchrun_split_each_step_and_learn_the_same_weights(cartoons, tmp_path):
    (tmp_path / "spy.py").write_text(SPY)
    (tmp_path / "r.toml").write_text(
        "steps = 3\npeople_per_step = 4\nvalidation_people = 1\nhidden = 16\n"
        "eye_channels = [4, 4, 4, 4, 4, 4]\nface_channels = [4, 4, 4, 4]"
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    arguments = ["train", cartoons, "--recipe", "r.toml", "--device", "cpu", "--output", "run"]
    two = subprocess.run(
        [*torchrun, *loopback, "spy.py", *arguments],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert two.stdout.count("Wrote") == 1, two.stderr
    (first, first_frames), (second, second_frames) = (torch.load(tmp_path / rank) for rank in "01")
    assert len(first_frames) == len(second_frames) == 32
    assert not torch.equal(first_frames, second_frames)
    torch.testing.assert_close(first, second)
    torch.testing.assert_close(first, dict(load_network(tmp_path / "run/network.pt").named_parameters()))


def test_two_people_whose_files_have_the_same_names_and_sizes_get_their_own_crops(tmp_path):
    sessions = []
    for take in (0, 1):
        (tmp_path / str(take)).mkdir()
        rows = [TargetRow(tmp_path / f"{take}/{index}.bmp", *place) for index, place in enumerate(LAYOUTS[9])]
        for row in rows:
            cv2.imwrite(str(row.image), pictures()[row.x, row.y][take])
        sessions.append(rows)
    assert crops._fingerprint(sessions[0], SETUP) != crops._fingerprint(sessions[1], SETUP)
