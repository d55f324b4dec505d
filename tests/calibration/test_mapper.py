"""From features to samples, on simulated people."""

import math

import numpy as np
import pytest
from simulated_eyes import SETUP, SimulatedEyes

from foveal.calibration.mapper import GazeMapper
from foveal.calibration.observation import stack_features
from foveal.calibration.personal import CalibrationData, fit_layers
from foveal.calibration.prior import Prior
from foveal.calibration.routine.plan import LAYOUTS

# Simulated people are just as the prior has them, so nothing is to be taken off their stated error.
PRIOR = Prior(stated_share=1.0)
MM_PER_DEG = 9.2


def calibrated(person, targets):
    eyes = stack_features([person.looking_at(target) for target in targets])
    return GazeMapper(SETUP, PRIOR, fit_layers([CalibrationData.of(eyes, targets, SETUP)], PRIOR))


def misses_and_stated_mm(mapper, person, count):
    targets = person.random.uniform(0.1, 0.9, (count, 2))
    samples = [mapper.locate(person.looking_at(target)) for target in targets]
    misses = [
        math.hypot(*(sample.point - target) * SETUP.screen_mm)
        for sample, target in zip(samples, targets, strict=True)
    ]
    return np.array(misses), np.array([sample.error_mm for sample in samples])


@pytest.mark.parametrize("cue", ["by_features_deg", "by_embedding_deg"])
def test_fit_learns_an_error_that_only_the_features_or_the_embedding_show(cue):
    person = SimulatedEyes(offset_deg=(3, -2), **{cue: 2.0})
    targets = [tuple(target) for target in person.random.uniform(0.05, 0.95, (30, 2))]
    misses_mm, _ = misses_and_stated_mm(calibrated(person, targets), person, 100)
    # Left alone, that error averages 2.5 degrees.
    assert misses_mm.mean() < 1.0 * MM_PER_DEG


def test_stated_error_holds_two_times_in_three_for_people_like_the_prior():
    inside = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        # A session's own offset counts as noise here, since each frame is tested once.
        noise_deg = math.sqrt(PRIOR.noise_variance(np.array(2.0)) + PRIOR.session_deg**2)
        offset_deg = random.normal(0, (PRIOR.yaw_offset_deg, PRIOR.pitch_offset_deg))
        person = SimulatedEyes(
            offset_deg, random.normal(1, 0.1, 2), noise_deg=noise_deg, sigma_deg=2, random=random
        )
        misses_mm, stated_mm = misses_and_stated_mm(calibrated(person, LAYOUTS[9]), person, 20)
        inside += list(misses_mm <= stated_mm)
    assert 0.58 < np.mean(inside) < 0.8


def test_uncalibrated_gaze_allows_for_how_far_up_the_network_reads_real_faces():
    person = SimulatedEyes(offset_deg=(0, 5.5))
    misses_mm, _ = misses_and_stated_mm(GazeMapper(SETUP, PRIOR), person, 10)
    assert misses_mm.max() < 1.5 * MM_PER_DEG
