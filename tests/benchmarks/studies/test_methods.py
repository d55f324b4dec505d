from dataclasses import replace

import numpy as np
import pytest
import torch

from foveal.benchmarks.studies import kappa, landmarks, pretraining, workbench
from foveal.benchmarks.studies.errors import angular_error_deg
from foveal.benchmarks.studies.frozen import Views, calibrate_frozen
from foveal.benchmarks.studies.imagenet import from_imagenet
from foveal.benchmarks.studies.landmarks import FEATURE_COUNT, HEAD_MM, KAPPA_DEG, POINTS_PX
from foveal.benchmarks.studies.networks import Regressor
from foveal.benchmarks.studies.scales import PretrainingScale
from foveal.benchmarks.studies.workbench import Workbench, rows_at, seeded
from foveal.common.errors import FovealError
from foveal.training.assets.pack import Assets, prepare_assets
from foveal.training.render.person import KAPPA_MEAN_DEG


class Linear(Regressor):
    def __init__(self):
        super().__init__()
        self.last = torch.nn.Linear(8, 2)

    def features(self, values):
        return values


def test_angular_error_is_the_papers_arctangent():
    error_deg = angular_error_deg(np.array([0.6, 0.7]), np.array([0.5, 0.5]), (300, 200), np.array(500.0))
    assert error_deg == pytest.approx(np.degrees(np.arctan(50 / 500)))


@pytest.mark.parametrize("batch_size", [2, 3, 12])
def test_each_epoch_shows_each_row_once(batch_size):
    epochs = np.concatenate([rows_at(step, 5, batch_size) for step in range(10)]).reshape(-1, 5)
    assert (np.sort(epochs) == np.arange(5)).all()
    assert len(np.unique(epochs, axis=0)) > 1


@pytest.mark.parametrize(("count", "share", "wanted"), [(340, 0.25, 0.25), (340, 0, 0.1), (34, 0.25, 1)])
def test_calibration_pictures_get_at_least_their_share(count, share, wanted):
    own = np.arange(count) >= count - 34
    batch_at = pretraining.batches(Views((own,), own, own), 34, PretrainingScale(calibration_share=share))
    assert np.mean([batch_at(step)[1] for step in range(85)]) == pytest.approx(wanted)


def test_a_training_that_was_stopped_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(workbench, "_CHECKPOINT_STEPS", 4)
    asked = []

    def trained(folder, stop_at=None):
        def batch_at(step):
            if step == stop_at:
                raise KeyboardInterrupt
            asked.append(step)
            values = np.random.default_rng(step).random((4, 8), np.float32)
            return values, values[:, :2]

        network = seeded(Linear)
        Workbench(tmp_path / folder, {}, "cpu").train("net", network, batch_at, 10, 0.01)
        return network.last.weight

    unbroken = trained("unbroken")
    with pytest.raises(KeyboardInterrupt):
        trained("broken", stop_at=6)
    asked.clear()
    assert torch.equal(trained("broken"), unbroken)
    assert asked == list(range(4, 10))


def test_frozen_calibration_finds_what_the_features_hold_and_changes_no_weight(tmp_path):
    network, features = seeded(Linear), np.random.default_rng(0).normal(size=(140, 8)).astype(np.float32)
    before = network.last.weight.clone()
    targets = 0.7 + 0.2 * features[:, :2] - 0.1 * features[:, 2:4]
    shown, tested = (Views((features[rows],), targets[rows], rows) for rows in np.split(np.arange(140), [40]))
    bench = Workbench(tmp_path, {}, "cpu")
    points, _ = calibrate_frozen(bench, network, shown, replace(tested, targets=None), np.array([45, 28]))
    assert np.abs(bench.read(network, *tested.inputs) - tested.targets).mean() > 0.2
    assert np.abs(points - tested.targets).mean() < 0.02
    assert torch.equal(network.last.weight, before)


def test_more_targets_find_kappa_better():
    def predict(features):
        eyes_deg = features[..., KAPPA_DEG]
        return features[..., :2] + (eyes_deg[..., :2] * (-1, 1) + eyes_deg[..., 2:]) / 80

    random = np.random.default_rng(0)
    features = random.random((500, 9, FEATURE_COUNT))
    features[..., KAPPA_DEG] = KAPPA_MEAN_DEG.ravel() + random.normal(0, 2.5, (500, 1, 4))
    truth = predict(features)
    targets = truth + random.normal(0, 0.01, truth.shape)
    features[..., KAPPA_DEG] = 0
    features[..., KAPPA_DEG] = kappa.find_kappa_deg(predict, features, targets, 0.01)
    misses = (predict(features) - truth).std((0, 2))
    assert misses == pytest.approx(0.01 / np.sqrt(np.arange(1, 10)), rel=0.15)


def test_without_whitening_features_are_scaled_to_the_papers_range():
    features = np.random.default_rng(0).normal((5, 900), (1, 50), (100, 2))
    scaled = kappa.fit_scaling(features, features, whiten=False)(features)
    assert [*scaled.min(0), *scaled.max(0)] == pytest.approx([-1, -1, 1, 1])


def test_noise_does_not_average_out_over_an_outline():
    features = np.zeros((2000, FEATURE_COUNT), np.float32)
    features[:, HEAD_MM] = (0, 0, landmarks.LENS.focal_px)
    noisy = landmarks.with_noise(np.random.default_rng(0), features, 2.0)
    pupil_px = noisy[:, POINTS_PX].reshape(2000, -1, 2)[:, :33]
    assert (pupil_px.mean(1).std(), pupil_px.std(1).mean()) == pytest.approx((2, 2), rel=0.08)
    assert noisy[:, :2].std() == pytest.approx(2, rel=0.08)
    assert not noisy[:, KAPPA_DEG].any()


def test_twins_differ_in_where_their_irises_are_and_not_their_lids(real_data):
    assets = Assets.load(prepare_assets(real_data / "render"))
    own, shared = (
        landmarks.observe(assets, range(1), 1, landmarks.grid(2, 1), is_shared).features[0, 0]
        for is_shared in (False, True)
    )
    assert shared[0, KAPPA_DEG] == pytest.approx(KAPPA_MEAN_DEG.ravel())
    own_px, shared_px = (features[:, POINTS_PX].reshape(2, 2, 90, 2) for features in (own, shared))
    assert own_px[:, :, 66:] == pytest.approx(shared_px[:, :, 66:])
    # A visual axis that tilts further up leaves the iris lower, give or take the roll of the head.
    more_tilt_deg = (own - shared)[0, KAPPA_DEG][1::2]
    assert (own_px - shared_px)[0, :, 33, 1] == pytest.approx(0.5 * more_tilt_deg, abs=0.4)
    # The screen's right is the picture's left.
    assert (own_px[1, :, 33, 0] < own_px[0, :, 33, 0] - 10).all()


def test_other_weights_are_refused(tmp_path):
    (tmp_path / "weights").write_text("not weights")
    with pytest.raises(FovealError, match="ResNet-18"):
        from_imagenet(tmp_path / "weights")
