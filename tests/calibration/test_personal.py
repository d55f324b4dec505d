"""The fit on simulated eyes, where the person's quirks are known exactly."""

from dataclasses import replace

import numpy as np
import pytest

from foveal.calibration.acceptance import CalibrationError, check_eyes_followed
from foveal.calibration.features import EyeFeatures
from foveal.calibration.geometry import Lens, Setup
from foveal.calibration.personal import CalibrationData, fit_layers
from foveal.calibration.prior import Prior
from foveal.device.normalise import VirtualCamera

SETUP = Setup((344, 194))
# So wide that the data alone decide.
PRIOR = Prior(yaw_offset_deg=10, pitch_offset_deg=10, pitch_bias_deg=0)
NINE = np.array([(x, y) for y in (0.05, 0.5, 0.95) for x in (0.05, 0.5, 0.95)])
OTHERS = np.array([(0.3, 0.25), (0.7, 0.8), (0.8, 0.3), (0.2, 0.7)])


def session(targets, kappa_deg=(0, 0), gain=(1, 1), head_mm=(0, 0, 500), looked_at=None, touch_up=False):
    """What the network would report of someone whose visual axis is `kappa_deg` from what it sees."""
    targets, head_mm, lens = np.array(targets), np.array(head_mm, float), Lens(600, 320, 240)
    rotation = VirtualCamera.aimed_at(lens.project(head_mm + np.outer((-1, 1), (31.5, 0, 0))), lens).rotation
    zero = np.zeros(2)
    blank = EyeFeatures(head_mm, rotation, zero, zero, zero + 1, zero, np.array(1.0), np.zeros((2, 16)), zero)
    eyes = EyeFeatures.stack([blank] * len(targets))
    seen_deg = (eyes.angles_to(targets if looked_at is None else looked_at, SETUP) - kappa_deg) * gain
    ids = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    return CalibrationData(
        eyes._replace(gaze_deg=seen_deg, uncalibrated_deg=seen_deg),
        eyes.angles_to(targets, SETUP),
        ids,
        touch_up,
    )


def worst_miss_deg(layers, test):
    return np.abs(layers.predict(test.eyes, PRIOR)[0] - test.true_deg).max()


@pytest.mark.parametrize("kappa_deg", [(5.4, 2.5), (-3, -4)])
def test_injected_kappa_is_recovered_from_one_target(kappa_deg):
    layers = fit_layers([session([(0.5, 0.5)], kappa_deg)], PRIOR)
    assert layers.weights[:, 0] == pytest.approx(kappa_deg, abs=0.15)
    assert worst_miss_deg(layers, session(OTHERS, kappa_deg)) < 0.15


def test_shipped_prior_leaves_a_little_of_kappa_and_less_with_more_targets():
    def miss_deg(targets):
        layers = fit_layers([session(targets, (5.4, 2.5))], Prior())
        return worst_miss_deg(layers, session(OTHERS, (5.4, 2.5)))

    assert miss_deg(NINE) < miss_deg([(0.5, 0.5)]) < 0.6


def test_nine_targets_recover_a_gain_that_one_cannot():
    person = {"kappa_deg": (3, 2), "gain": (0.85, 0.7)}
    assert (
        worst_miss_deg(fit_layers([session([(0.5, 0.5)], **person)], PRIOR), session(OTHERS, **person)) > 1.5
    )
    assert worst_miss_deg(fit_layers([session(NINE, **person)], PRIOR), session(OTHERS, **person)) < 0.4


@pytest.mark.parametrize("head_mm", [(100, 0, 500), (0, -100, 500), (0, 0, 600), (-70, 50, 420)])
def test_fit_outlasts_a_move_of_the_head(head_mm):
    layers = fit_layers([session(NINE, (5, 3))], PRIOR)
    moved = session(OTHERS, (5, 3), head_mm=head_mm).eyes
    frames = map(moved._make, zip(*moved, strict=True))
    points = [
        SETUP.intersect(each.origin_mm, each.direction(layers.predict(each, PRIOR)[0])) for each in frames
    ]
    assert np.array(points) == pytest.approx(OTHERS, abs=0.005)


def test_two_glances_away_do_no_harm():
    looked_at = NINE.copy()
    looked_at[[1, 6]] = (0.95, 0.9), (0.6, 0.1)
    flawed = session(NINE, (4, 2), looked_at=looked_at)
    check_eyes_followed(flawed)
    assert worst_miss_deg(fit_layers([flawed], PRIOR), session(OTHERS, (4, 2))) < 0.4


def test_doubtful_frame_counts_for_less():
    two = session([(0.5, 0.5), (0.5, 0.51)])
    eyes = two.eyes._replace(
        gaze_deg=two.eyes.gaze_deg + np.array([(0, 0), (2, 0)]), sigma_deg=np.array([(1.0, 1), (8, 8)])
    )
    assert abs(fit_layers([replace(two, eyes=eyes)], PRIOR).weights[0, 0]) < 0.5


def test_repeating_a_frame_adds_no_confidence():
    once, often = (fit_layers([session(np.repeat(NINE, count, axis=0), (3, 1))], PRIOR) for count in (1, 50))
    assert often.covariance == pytest.approx(once.covariance, abs=1e-6)


def test_stated_error_shrinks_with_more_targets():
    test = session(OTHERS).eyes
    one, nine = (
        fit_layers([session(targets)], PRIOR).predict(test, PRIOR)[1] for targets in (NINE[4:5], NINE)
    )
    assert (nine < one).all()


def test_added_sessions_average_their_offsets():
    layers = fit_layers([session(NINE, (4, 1)), session(NINE, (4, 3))], PRIOR)
    assert worst_miss_deg(layers, session(OTHERS, (4, 2))) < 0.15


def test_touch_up_moves_the_offset_and_keeps_the_gain():
    drifted = {"kappa_deg": (8, -2), "gain": (0.85, 0.8)}
    first = session(NINE, (3, 2), drifted["gain"])
    assert worst_miss_deg(fit_layers([first], PRIOR), session(OTHERS, **drifted)) > 4
    layers = fit_layers([first, session([(0.5, 0.5)], **drifted, touch_up=True)], PRIOR)
    assert worst_miss_deg(layers, session(OTHERS, **drifted)) < 0.5


@pytest.mark.parametrize(
    ("looked_at", "complaint"),
    [
        (np.full((9, 2), 0.5), "did not follow"),
        (np.roll(NINE, 1, axis=0), "did not follow"),
        (NINE[::-1], "did not follow"),
        (NINE[:, ::-1], "did not follow"),
        (NINE * (-1, 1) + (1, 0), "mirrored"),
        (NINE * (1, -1) + (0, 1), "from the top"),
        (NINE + np.array([0, -2]), "degrees from the targets"),
    ],
    ids=["ignored", "one late", "reversed", "x and y swapped", "mirrored", "y upwards", "camera misplaced"],
)
def test_calibration_that_did_not_work_is_refused(looked_at, complaint):
    with pytest.raises(CalibrationError, match=complaint):
        check_eyes_followed(session(NINE, looked_at=looked_at))
