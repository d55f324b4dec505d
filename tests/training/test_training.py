import tracemalloc

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from msgspec.structs import replace
from numpy.lib.recfunctions import repack_fields

from foveal.cli.main import main
from foveal.common.errors import FovealError
from foveal.device.model import Model
from foveal.device.vision import columns
from foveal.training import train
from foveal.training.data.discover import find_data
from foveal.training.data.shards import FRAMES_PER_PERSON, LABEL, ShardSet, read_people
from foveal.training.data.shots import take_shots
from foveal.training.losses import loss_terms
from foveal.training.networks.eye import checkpoint_path, load_network
from foveal.training.recipe import SHIPPED_RECIPE, Recipe, recipe_path

TINY_TOML = """
steps = 90
people_per_step = 2
validation_people = 2
checkpoint_steps = 45
learning_rate = 0.01
eye_channels = [8, 8, 8, 8, 8, 8]
face_channels = [4, 4, 4, 4]
hidden = 32
"""


@pytest.fixture
def tiny_recipe(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY_TOML)
    return tmp_path / "tiny.toml"


def test_train_learns_and_its_network_exports(cartoons, tiny_recipe, tmp_path):
    run, model = tmp_path / "run", tmp_path / "model"
    for arguments in (
        ["train", cartoons, "--recipe", tiny_recipe, "--output", run, "--device", "cpu"],
        ["export", run / "network.pt", "--renders", cartoons, "--output", model, "--views", 64],
    ):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    # Guessing the mean would miss by 10 degrees.
    assert np.genfromtxt(run / "curves.csv", delimiter=",", names=True)["axis_deg"][-1] < 6
    assert (run / "curves.png").stat().st_size > 1000
    assert len(Model.open(model).variants) == 4


def test_interrupted_run_resumes_to_the_same_weights(cartoons, tiny_recipe, tmp_path, monkeypatch):
    recipe = replace(Recipe.read(tiny_recipe), steps=4, checkpoint_steps=2)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "save_curves", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train.train(recipe, find_data([cartoons]), tmp_path / "resumed", "cpu")
    monkeypatch.setattr(train, "save_curves", lambda *_: None)
    for name in ("resumed", "whole"):
        train.train(recipe, find_data([cartoons]), tmp_path / name, "cpu")
    resumed, whole = (
        load_network(tmp_path / name / "network.pt").state_dict() for name in ("resumed", "whole")
    )
    torch.testing.assert_close(resumed, whole)
    with pytest.raises(FovealError, match="started with steps = 4, not 9"):
        train.train(replace(recipe, steps=9), find_data([cartoons]), tmp_path / "whole", "cpu")


def test_calibrated_loss_forgives_a_persons_offset_but_not_noise(cartoons):
    batch = take_shots(np.random.default_rng(0), read_people(cartoons)).truth

    def calibrated_deg(errors_deg):
        rows = torch.zeros(len(batch.gaze_deg), 2, columns.SUPERVISED_COUNT)
        rows[..., columns.GAZE_DEG] = torch.tensor(
            (batch.gaze_deg.numpy() + errors_deg)[:, None] * [(1, 1), (-1, 1)]
        )
        return loss_terms(rows.flatten(0, 1), batch)["calibrated_deg"].item()

    signs = np.random.default_rng(1).choice([-4, 4], batch.gaze_deg.shape)
    assert calibrated_deg(0) < 1e-4
    assert calibrated_deg(np.repeat(signs[::FRAMES_PER_PERSON], FRAMES_PER_PERSON, axis=0)) < 0.5
    assert calibrated_deg(signs) > 3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "`steps`"),
        ("steps = ", "not TOML"),
        ("seed = 1\nsteps =\N{NO-BREAK SPACE}5", r"line 2.*'steps =\\xa05'"),
        ("steps = 5\nlearning_rate = true", "got `bool` - at `learning_rate`"),
        ("steps = 0", ">= 1 - at `steps`"),
        ("steps = 5\nlearning_rat = 0.1", "`learning_rat` is not a setting"),
        ("steps = 5\nlearning_rate = '0,1'", "got `str` - at `learning_rate`"),
        ("steps = 5\neye_channels = [8]", "`eye_channels` has 1 numbers, and `eye_strides` 6"),
        ("steps = 5\nlearning_rate = nan", "at `learning_rate`"),
        ("steps = 5\nface_patch_px = [50, 50]", r"must be \[44, 28\] or \[88, 56\]"),
        ("steps = 5\nphotographs_per_step = 20", "multiple of 16"),
    ],
)
def test_bad_recipe_is_named(tmp_path, text, complaint):
    (tmp_path / "r.toml").write_text(text, "utf-8")
    with pytest.raises(FovealError, match=complaint):
        Recipe.read(tmp_path / "r.toml")


def test_missing_few_or_damaged_renders_are_named(cartoons, tmp_path):
    with pytest.raises(FovealError, match="no renders"):
        read_people(tmp_path)
    with pytest.raises(FovealError, match="there are 12"):
        train.train(Recipe.read(SHIPPED_RECIPE), find_data([cartoons]), tmp_path, "cpu")
    (tmp_path / "people-0.npz").write_bytes((cartoons / "people-0.npz").read_bytes()[:5000])
    with pytest.raises(FovealError, match="damaged"):
        read_people(tmp_path)


@pytest.mark.parametrize("name", ["small", "large"])
def test_each_shipped_network_has_the_shape_of_its_recipe(name):
    assert Recipe.read(recipe_path(name)).shape == load_network(checkpoint_path(name)).shape


def test_an_unknown_recipe_lists_the_known():
    with pytest.raises(FovealError, match="large, small, teacher-again, teacher"):
        recipe_path("tiny")


def test_one_person_is_read_without_the_rest_of_the_shard(cartoons):
    people, shards = read_people(cartoons), ShardSet([cartoons / "people-0.npz"])
    tracemalloc.start()
    person = shards.group(7)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(i.jpeg, i.label) for i in person] == [(i.jpeg, i.label) for i in people[7]]
    assert peak_bytes < (cartoons / "people-0.npz").stat().st_size / 3


def test_renders_from_before_labels_had_a_trust_are_trusted(cartoons, tmp_path):
    with np.load(cartoons / "people-0.npz") as shard:
        labels = repack_fields(shard["labels"][[name for name in LABEL.names if name != "trust"]])
        np.savez(tmp_path / "people-0.npz", jpegs=shard["jpegs"], ends=shard["ends"], labels=labels)
    (old, *_), (new, *_) = (ShardSet([folder / "people-0.npz"]).group(1) for folder in (tmp_path, cartoons))
    assert old.label == new.label
