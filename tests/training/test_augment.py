import numpy as np
import pytest
import torch
from rendered_person import SETUP, pictures

from foveal.device import Tracker, normalise
from foveal.device.vision import columns
from foveal.training.data import views
from foveal.training.data.augment import _Chance, _glasses, augment
from foveal.training.data.shards import read_people
from foveal.training.data.shots import take_shots
from foveal.training.networks.eye import SHIPPED_CHECKPOINT, load_network


@pytest.mark.parametrize("face_patch_px", normalise.FACE_PATCH_SIZES_PX)
@pytest.mark.parametrize("spread_px", [0, 60], ids=["as it is", "large enough to be filtered"])
def test_training_sees_what_the_device_sees(face_patch_px, spread_px):
    frame = pictures()[0.5, 0.5][0]
    region = Tracker(setup=SETUP).observe(frame).region
    camera = normalise.VirtualCamera.aimed_at(region.aim_px + np.array([(0, 0), (spread_px, 9)]), region.lens)
    pixels, warp = camera.source(frame)
    view = views.warp(torch.from_numpy(pixels)[None], torch.from_numpy(warp).float()[None])
    assert np.abs(view[0, 0].numpy() - camera.view(frame)).mean() < 0.5
    expected = normalise.network_inputs(camera.view(frame), face_patch_px)
    for patches, on_device in zip(views.network_inputs(view, face_patch_px), expected, strict=True):
        assert np.abs(patches[:, 0].numpy() - on_device).mean() < 0.02


def test_the_same_shots_give_the_same_views_and_leave_their_truth_alone(cartoons):
    shots = take_shots(np.random.default_rng(0), read_people(cartoons))
    before = shots.truth.present.clone()
    (first, truth), (second, _) = augment(shots), augment(shots)
    assert torch.equal(first, second)
    assert not torch.equal(first, augment(shots._replace(seed=1))[0])
    assert torch.equal(shots.truth.present, before)
    assert 0.01 < (before - truth.present).mean() < 0.15
    assert 0 <= first.min() <= first.max() <= 255


def test_eyes_that_were_covered_are_those_that_the_shipped_network_cannot_find(face_crops):
    shots = take_shots(np.random.default_rng(0), [face_crops * 8])
    seen, truth = augment(shots)
    with torch.no_grad():
        rows = load_network(SHIPPED_CHECKPOINT)(*views.network_inputs(seen, normalise.FACE_PATCH_SIZE_PX))
    found = (rows[:, columns.PRESENCE_LOGIT] > 0).view(-1, 2).float()
    assert found[truth.present == 1].mean() > 0.95
    assert found[truth.present < shots.truth.present].mean() < 0.3


def test_glasses_are_drawn_around_the_eyes_wherever_the_aim_left_them():
    shift_px = torch.tensor([12.0, 7.0])
    eyes_px = torch.tensor(normalise.VIEW_EYES_PX).float().expand(64, 2, 2)
    blank = torch.full((64, 1, *normalise.VIEW_SIZE_PX[::-1]), 100.0)
    aimed, missed = (_glasses(_Chance(0, blank.device), blank, eyes_px + by) for by in (0, shift_px))
    rims_aimed, rims_missed = ((each - 100).abs().mean((0, 1)) for each in (aimed, missed))
    assert rims_aimed[-10:].max() == 0
    assert rims_aimed.max() > 10
    assert (rims_aimed[:-7, :-12] - rims_missed[7:, 12:]).abs().max() < 2
