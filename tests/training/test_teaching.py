"""Each stage of learning from photographs, small: the teacher, its labels and the student."""

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from rendered_person import SETUP, pictures
from safetensors.torch import save_file

from foveal.calibration.geometry import unit
from foveal.cli.main import main
from foveal.common.errors import FovealError
from foveal.device import Tracker
from foveal.training import labelling
from foveal.training.data.shards import read_images
from foveal.training.data.shots import take_shots
from foveal.training.data.views import network_inputs, warp
from foveal.training.losses import photograph_terms
from foveal.training.networks.dinov2 import HUB_MODEL, Dinov2
from foveal.training.networks.eye import checkpoint_path, load_network
from foveal.training.networks.hub import hub_weights

BRIEF = "people_per_step = 1\nvalidation_people = 1\nphotographs_per_step = 16\n"
TINY = "hidden = 16\neye_channels = [8, 8, 8, 8, 8, 8]\nface_channels = [4, 4, 4, 4]\n"


def foveal(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def train(run, recipe, *arguments):
    run.with_suffix(".toml").write_text(BRIEF + recipe)
    foveal("train", *arguments, "--recipe", run.with_suffix(".toml"), "--output", run)
    return load_network(run / "network.pt"), np.genfromtxt(run / "curves.csv", delimiter=",", names=True)


@pytest.fixture(autouse=True)
def _no_pictures_of_curves(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_: None)


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    (folder / "more").mkdir()
    frames = [frame for each in pictures().values() for frame in each[:2]][:18]
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / (f"{index}.png" if index % 2 else f"more/{index}.JPG")), frame)
    cv2.imwrite(str(folder / "wall.png"), np.full((200, 200), 99, np.uint8))
    (folder / "broken.jpg").write_text("not a picture")
    (folder / "notes.txt").write_text("not counted")
    return folder


@pytest.fixture(scope="module")
def labelled(photographs, tmp_path_factory):
    output = tmp_path_factory.mktemp("labelled")
    options = ["--teacher", "small", "--aims", 1, "--credit", "a studio", "--commercial-use", "forbidden"]
    assert "18 of the 20 photographs" in foveal("label", photographs, *options, "--output", output)
    return output


@pytest.fixture(scope="module")
def dinov2():
    try:
        return hub_weights(HUB_MODEL, "--dinov2")
    except FovealError as error:
        pytest.skip(str(error))


def test_a_teacher_starts_from_dinov2_and_learns_from_renders_and_then_photographs(
    dinov2, cartoons, labelled, tmp_path
):
    recipe = "steps = 12\ncheckpoint_steps = 4\ndinov2_blocks = 1\n" + TINY
    teacher, curves = train(tmp_path / "teacher", recipe, cartoons)
    assert curves["train_loss"][-1] < curves["train_loss"][0]
    assert "DINOv2" in teacher.trained_on[-1]["name"]
    pretrained = Dinov2(1)
    pretrained.load_pretrained(dinov2)
    start, tuned = (each.blocks[0].fc1.weight for each in (pretrained, teacher.eye[0]))
    assert 0 < (tuned - start).norm() < 0.1 * start.norm()

    checkpoint = tmp_path / "teacher/network.pt"
    again, _ = train(tmp_path / "again", "steps = 1", cartoons, labelled, "--from", checkpoint)
    assert again.shape == teacher.shape
    refused = CliRunner().invoke(
        main,
        list(
            map(str, ["export", checkpoint, "--renders", cartoons, "--output", tmp_path / "m", "--views", 16])
        ),
    )
    assert "holds a Dinov2" in refused.output


def test_other_weights_than_dinov2s_are_refused(tmp_path):
    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(FovealError, match=r"is not the model\.safetensors of facebook/dinov2-small"):
        Dinov2(1).load_pretrained(tmp_path / "model.safetensors")


def test_labels_are_directions_in_the_pictures_own_camera(face_crops):
    teachers = [load_network(checkpoint_path(name)) for name in ("small", "large")]
    images = labelling.label(np.random.default_rng(0), face_crops[::4], teachers, aims=1)
    tracker = Tracker(setup=SETUP)
    eyes_mm = np.array([tracker.process(each[0]).head_mm for each in pictures().values()])
    misses = np.array([image.label["gaze"] for image in images]) - unit(
        SETUP.point_mm(list(pictures())) - eyes_mm
    )
    # Up to the offset that only a calibration can find.
    assert np.degrees(np.linalg.norm(misses - misses.mean(0), axis=1)).mean() < 2


def test_a_teacher_agrees_with_its_own_labels_from_any_aim(labelled):
    shots = take_shots(np.random.default_rng(0), [], read_images(next(labelled.glob("*.npz"))))
    teacher = load_network(checkpoint_path("small"))
    with torch.no_grad():
        rows = teacher(
            *network_inputs(warp(shots.pictures, shots.view_to_picture), teacher.shape.face_patch_px)
        )
    terms = photograph_terms(rows, shots.truth)
    # The two eyes' lines to the camera are 5 degrees apart, which a wrong sign would show.
    assert max(terms[f"photograph_{name}_deg"] for name in ("gaze", "axis", "head")) < 1.5
    assert terms["photograph_eye_offset_px"] < 0.5


def test_a_student_learns_the_photographs_and_inherits_their_terms(cartoons, labelled, tmp_path):
    recipe = "steps = 40\ncheckpoint_steps = 10\nlearning_rate = 0.02\n" + TINY
    student, curves = train(tmp_path / "student", recipe, cartoons, labelled)
    assert curves["train_photograph_head_deg"][-1] < 0.7 * curves["train_photograph_head_deg"][0]
    _, own, *teachers = student.trained_on
    assert (own["name"], own["commercial_use"]) == (
        "Photographs from a studio, with model-labelled gaze",
        "forbidden",
    )
    assert teachers == load_network(checkpoint_path("small")).real_data


def test_labelling_resumes_but_mixes_no_teachers_and_overwrites_nothing(photographs, labelled, tmp_path):
    def label(folder, output, teacher="small"):
        arguments = [
            "label",
            folder,
            "--output",
            output,
            "--teacher",
            teacher,
            "--aims",
            1,
            "--credit",
            "a studio",
            "--commercial-use",
            "forbidden",
        ]
        return CliRunner().invoke(main, list(map(str, arguments))).output

    shard = next(labelled.glob("*.npz"))
    written_ns = shard.stat().st_mtime_ns
    assert "18 of the 20" in label(photographs, labelled)
    assert shard.stat().st_mtime_ns == written_ns
    assert "was started with teachers" in label(photographs, labelled, "large")
    assert "is not empty" in label(photographs, photographs)
    assert "holds no photographs" in label(tmp_path, tmp_path / "out")
    assert "only 9 of the 9" in label(photographs / "more", tmp_path / "out")
