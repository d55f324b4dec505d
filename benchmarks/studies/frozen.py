"""Foveal's way to calibrate, on a paper's network: freeze it, and fit the personal layers to its features."""

import time
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from ...calibration.features import EyeFeatures
from ...calibration.personal import CalibrationData, PersonalLayers, fit_layers
from ...calibration.prior import Prior
from ...common.arrays import Array
from .networks import Regressor
from .workbench import Workbench

# What a study compares: the papers' two ways, and this one.
ARMS = ("uncalibrated", "retrained", "frozen")

# These networks have no estimate of their own noise, and one that saw only renders may be far off centre.
_SIGMA_DEG = 3.0
_PRIOR = Prior(yaw_offset_deg=30, pitch_offset_deg=30, pitch_bias_deg=0)
# Nor were their features trained to a known scale. The calibration targets choose among these.
_FEATURE_WIDTHS_DEG = (1.0, 3.0, 10.0, 30.0)
_FOLD_COUNT = 4


@dataclass(frozen=True)
class Views:
    """A network's inputs, and where the person was looking in each."""

    inputs: tuple[Array, ...]
    targets: Array
    target_ids: Array


def calibrate_frozen(
    bench: Workbench, network: Regressor, shown: Views, tested: Views, screen_deg: Array
) -> tuple[Array, float]:
    """Screen positions for `tested`, and the CPU seconds of the calibration on `shown`."""
    started_s = time.process_time()
    features = bench.read(network.features, *shown.inputs)
    centre, basis = features.mean(0), _basis(features)

    def eyes_of(features: Array) -> EyeFeatures:
        gaze_deg = (bench.read(network.regress, features) - 0.5) * screen_deg
        return _readings(gaze_deg, (features - centre) @ basis)

    eyes, true_deg = eyes_of(features), (shown.targets - 0.5) * screen_deg
    priors = [structs.replace(_PRIOR, features=width_deg) for width_deg in _FEATURE_WIDTHS_DEG]
    prior = min(priors, key=lambda prior: _held_out_error_deg(eyes, true_deg, shown.target_ids, prior))
    layers = _fit(eyes, true_deg, prior)
    cpu_s = time.process_time() - started_s

    gaze_deg, _ = layers.predict(eyes_of(bench.read(network.features, *tested.inputs)), prior)
    return gaze_deg / screen_deg + 0.5, cpu_s


def _basis(features: Array) -> Array:
    """Takes features to the few directions in which these pictures differ, scaled to a length of about 1."""
    spreads = features.std(0)
    # The floor keeps a feature that hardly varied in calibration from being blown up afterwards.
    scales = 1 / (spreads + spreads.mean() + 1e-9)
    _, strengths, directions = np.linalg.svd((features - features.mean(0)) * scales, full_matrices=False)
    return scales[:, None] * directions.T / (np.linalg.norm(strengths) / len(features) ** 0.5 + 1e-9)


def _readings(gaze_deg: Array, features: Array) -> EyeFeatures:
    """Only what the personal layers look at is filled in."""
    unused = np.zeros(len(gaze_deg))
    return EyeFeatures(
        origin_mm=unused,
        rotation=unused,
        uncalibrated_deg=gaze_deg,
        gaze_deg=gaze_deg,
        sigma_deg=np.full_like(gaze_deg, _SIGMA_DEG),
        head_deg=np.zeros_like(gaze_deg),
        openness=unused,
        features=np.stack([features, features], 1),
        embedding=np.empty((len(gaze_deg), 0)),
    )


def _fit(eyes: EyeFeatures, true_deg: Array, prior: Prior) -> PersonalLayers:
    # A target's pictures are of another eye or from another camera, so each has an error of its own.
    return fit_layers([CalibrationData(eyes, true_deg, np.arange(len(true_deg)))], prior)


def _held_out_error_deg(eyes: EyeFeatures, true_deg: Array, target_ids: Array, prior: Prior) -> float:
    folds = np.unique(target_ids, return_inverse=True)[1] % _FOLD_COUNT
    misses_deg = np.empty_like(true_deg)
    for fold in np.unique(folds):
        held_out = folds == fold
        layers = _fit(EyeFeatures(*(values[~held_out] for values in eyes)), true_deg[~held_out], prior)
        misses_deg[held_out] = (layers.predict(eyes, prior)[0] - true_deg)[held_out]
    return float(np.linalg.norm(misses_deg, axis=1).mean())
