"""Garde et al.'s Table 4: what knowing kappa is worth. Then kappa found from targets, and noisy landmarks.

Where it departs from the paper:
- Foveal's eye model stands in for U2Eyes. It has no caruncle, and gives 370 features for their 366.
- The features are whitened, by an amount that was chosen on people outside the test. In 6 epochs, for their
  3,000, the network does not otherwise separate the eyes' movement from the head's.
- Adam runs on Foveal's schedule, with the loss in millimetres.
- The noisy networks train on scattered targets, since one that knows only the paper's 15 snaps to them.
- Noise leaves the head's rotation and distance exact and lids hide nothing, so real landmarks will do worse.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...calibration.routine.plan import LAYOUTS
from ...common.arrays import Array
from ...training.assets.pack import Assets
from ...training.render.person import KAPPA_CORRELATION, KAPPA_MEAN_DEG, KAPPA_SPREAD_DEG
from ..machine import Machine
from .errors import angular_error_deg
from .landmarks import FEATURE_COUNT, KAPPA_DEG, SETUP, Looks, grid, observe, with_noise
from .networks import LandmarkNetwork
from .scales import KappaScale
from .workbench import Workbench, rows_at, seeded

KINDS = ("individual", "shared")
TARGETS = np.array(LAYOUTS[9])
_FIRST_TEST_PERSON = 1_000_000
_LEARNING_RATE = 5e-4
# The paper's L2 penalty of 0.01, as its gradient.
_WEIGHT_DECAY = 0.02
# Whitening leaves small the directions in which the scaled features spread less than this.
_WHITENING_FLOOR = 0.1
# The sweep tests each network eleven times, so it takes one look in so many.
_SWEEP_STRIDE = 6

# From features to screen positions.
Predictor = Callable[[Array], Array]


@dataclass(frozen=True)
class Crossing:
    """A column of the paper's table. Quartiles run from the least error to the greatest."""

    trained_on: str
    tested_on: str
    mean_deg: float
    spread_deg: float
    quartiles_deg: list[float]
    people_quartiles_deg: list[list[float]]


@dataclass(frozen=True)
class Sweep:
    """Mean errors of a network trained and tested at one noise. `found_deg[0]` assumes the mean kappa."""

    noise_px: float
    given_deg: float
    found_deg: list[float]


@dataclass(frozen=True)
class Report:
    machine: Machine
    scale: KappaScale
    cpu_s: float
    crossings: list[Crossing]
    sweeps: list[Sweep]


def run(assets: Assets, scale: KappaScale, folder: Path, device: str) -> Iterator[Report]:
    """Yields the report so far, after each noise."""
    identity = {name: value for name, value in vars(scale).items() if name != "noise_px"}
    study = _Study(assets, scale, Workbench(folder, {"study": "kappa"} | identity, device))
    crossings = [
        Crossing(**each)
        for kind in KINDS
        for each in study.bench.remembered(kind, partial(study.cross, kind))
    ]
    sweeps: list[Sweep] = []
    for noise_px in sorted(set(scale.noise_px)):
        name = f"noise-{noise_px:g}px"
        sweeps.append(Sweep(**study.bench.remembered(name, partial(study.sweep, name, noise_px))))
        yield Report(Machine.describe(), scale, study.bench.cpu_s, crossings, list(sweeps))


def find_kappa_deg(predict: Predictor, features: Array, targets: Array, noise: float) -> Array:
    """The likeliest four angles after each further target: [..., targets, features] gives [..., targets, 4].

    Gaze is close to linear in kappa, so one step from the mean finds it. `noise` is a prediction's, in
    fractions of the screen.
    """
    correlations = np.kron([[1, KAPPA_CORRELATION], [KAPPA_CORRELATION, 1]], np.eye(2))
    # In the population, the score of each mode is independent and has a spread of 1.
    mean_deg, modes_deg = (
        KAPPA_MEAN_DEG.ravel(),
        np.linalg.cholesky(correlations).T * KAPPA_SPREAD_DEG.ravel(),
    )
    assumed = predict(_with_kappa(features, mean_deg))
    slopes = np.stack([predict(_with_kappa(features, mean_deg + mode)) - assumed for mode in modes_deg], -2)
    slopes, misses = slopes / noise, (targets - assumed) / noise
    precisions = np.eye(len(modes_deg)) + (slopes @ slopes.swapaxes(-1, -2)).cumsum(-3)
    scores = np.linalg.solve(precisions, (slopes @ misses[..., None]).cumsum(-3))[..., 0]
    return mean_deg + scores @ modes_deg


def fit_scaling(features: Array, noisy: Array, whiten: bool) -> Callable[[Array], Array]:
    """The paper's scaling of each of [looks, features] to -1..1. Then, if asked, a whitening of `noisy`.

    Nearly all that the landmarks do is follow the head. Unless that is evened out, descent needs the paper's
    thousands of epochs to find the eyes' own small movements.
    """
    middle, reach = (features.max(0) + features.min(0)) / 2, np.ptp(features, axis=0) / 2
    if not whiten:
        return lambda values: (values - middle) / reach
    variances, directions = np.linalg.eigh(np.cov(noisy / reach, rowvar=False))
    whitening = (directions / reach[:, None] / np.sqrt(variances + _WHITENING_FLOOR**2)).astype(np.float32)
    mean = noisy.mean(0)
    return lambda values: (values - mean) @ whitening


class _Study:
    def __init__(self, assets: Assets, scale: KappaScale, bench: Workbench) -> None:
        self.bench, self._scale = bench, scale
        training = partial(observe, assets, range(scale.training_people), 3)
        test = partial(observe, assets, range(_FIRST_TEST_PERSON, _FIRST_TEST_PERSON + scale.test_people), 5)
        # Posed only when an experiment needs them, so that a finished study reports at once.
        self._on_grid = partial(training, grid(5, 3))
        self._test = cache(partial(test, np.vstack([grid(8, 4), grid(5, 3)])))
        self._calibration = cache(partial(test, TARGETS, False))
        # A network that knows only the paper's 15 targets snaps to them, which hides a change of kappa.
        anywhere = np.random.default_rng(0).random((scale.training_people, 3**3, 15, 2))
        self._scattered = cache(partial(training, anywhere, False))

    def cross(self, trained_on: str) -> list[dict[str, Any]]:
        def shown(looks: Looks) -> Looks:
            return _kappa_hidden(looks) if trained_on == "shared" else looks

        predict = self._train(trained_on, shown(self._on_grid(trained_on == "shared")), noise_px=0)
        crossings, quarters = [], np.linspace(0, 1, 5)
        for tested_on in KINDS[::-1]:
            looks = shown(self._test(tested_on == "shared"))
            errors_deg = _errors_deg(predict(looks.features), looks)
            crossing = Crossing(
                trained_on,
                tested_on,
                float(errors_deg.mean()),
                float(errors_deg.std()),
                np.quantile(errors_deg, quarters).tolist(),
                np.quantile(errors_deg, quarters, axis=(1, 2)).T.tolist(),
            )
            crossings.append(vars(crossing))
        return crossings

    def sweep(self, name: str, noise_px: float) -> dict[str, Any]:
        training, random = self._scattered(), np.random.default_rng(2)
        predict = self._train(name, training, noise_px)
        # How far to trust a target is learned from the training people, and not from those tested.
        misses = predict(with_noise(random, training.features[:, 0], noise_px)) - training.targets[:, 0]
        shown = with_noise(random, self._calibration().features, noise_px)
        found_deg = find_kappa_deg(predict, shown, TARGETS, float(misses.std()))
        # Each head position is tested with a calibration made at another, chosen by chance.
        order = random.permutation(shown.shape[1])
        found_deg[:, order] = found_deg[:, np.roll(order, 1)]
        guesses_deg = [KAPPA_MEAN_DEG.ravel(), *np.split(found_deg, len(TARGETS), axis=2)]

        looks = Looks(*(values[:, :, ::_SWEEP_STRIDE] for values in vars(self._test(False)).values()))
        seen = with_noise(random, looks.features, noise_px)

        def error_deg(kappa_deg: Array) -> float:
            return float(_errors_deg(predict(_with_kappa(seen, kappa_deg)), looks).mean())

        return vars(Sweep(noise_px, error_deg(seen[..., KAPPA_DEG]), list(map(error_deg, guesses_deg))))

    def _train(self, name: str, looks: Looks, noise_px: float) -> Predictor:
        scale = self._scale
        features, targets = looks.features.reshape(-1, FEATURE_COUNT), looks.targets.reshape(-1, 2)
        scaled = fit_scaling(features, with_noise(np.random.default_rng(0), features, noise_px), scale.whiten)

        def batch_at(step: int) -> tuple[Array, Array]:
            rows = rows_at(step, len(features), scale.batch_size)
            return scaled(with_noise(np.random.default_rng([1, step]), features[rows], noise_px)), targets[
                rows
            ]

        network = seeded(lambda: LandmarkNetwork(FEATURE_COUNT))
        self.bench.train(name, network, batch_at, scale.steps, _LEARNING_RATE, SETUP.screen_mm, _WEIGHT_DECAY)

        def predict(features: Array) -> Array:
            points = self.bench.read(network, scaled(features.reshape(-1, FEATURE_COUNT)))
            return points.reshape(*features.shape[:-1], 2)

        return predict


def _errors_deg(points: Array, looks: Looks) -> Array:
    return angular_error_deg(points, looks.targets, SETUP.screen_mm, looks.distances_mm)


def _with_kappa(features: Array, kappa_deg: Array) -> Array:
    changed = features.copy()
    changed[..., KAPPA_DEG] = kappa_deg
    return changed


def _kappa_hidden(looks: Looks) -> Looks:
    """A shared kappa cannot be scaled, so the paper gives each person four random numbers in its place."""
    people = len(looks.features)
    numbers = np.random.default_rng(people).uniform(-1, 1, (people, 1, 1, 4))
    return Looks(_with_kappa(looks.features, numbers), looks.targets)
