"""Garde et al.'s Table 5: ImageNet against renders as a start, with K other people, calibrated or not.

Where it departs from the paper:
- Two grey 60x36 patches side by side stand in for I2Head's 388x84 colour strip.
- Foveal's renders stand in for U2Eyes. Pretraining on them starts from the ImageNet weights.
- Training is 150 steps for their 30,720, on Foveal's schedule with their peak rate. So that it sees the
  calibration pictures at all often, they fill at least a quarter of each batch.
- The paper prints the regressor's widths as 645, 32 and 16. Here the first is 64.
"""

import zlib
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...common.arrays import Array
from ...common.errors import FovealError
from ...training.render.shards import render_people
from ..machine import Machine
from .errors import angular_error_deg
from .frozen import Views, calibrate_frozen
from .imagenet import from_imagenet
from .networks import Regressor
from .rendered_eyes import read_rendered_eyes
from .scales import PretrainingScale
from .subjects import Subject, fingerprint, tested_people
from .workbench import Workbench, rows_at, seeded

STARTS = ("imagenet", "renders")
# UT Multi-view's two cameras below the eyes stand in for the paper's two sessions.
CAMERAS = slice(1, 3)
CALIBRATION_PICTURES = 34
TEST_PICTURES = 130
_LEARNING_RATE = 0.002
# The screen that rendered gaze is placed on: a monitor's size at 600 mm.
_RENDERED_SCREEN_DEG = (45.0, 28.0)


@dataclass(frozen=True)
class Score:
    """Each test picture's error, and what the arm's training or fit cost."""

    person: str
    start: str
    others: int
    arm: str
    errors_deg: list[float]
    cpu_s: float


@dataclass(frozen=True)
class Report:
    machine: Machine
    scale: PretrainingScale
    cpu_s: float
    scores: list[Score]


def run(
    subjects: list[Subject],
    scale: PretrainingScale,
    weights: Path,
    assets_path: Path,
    folder: Path,
    device: str,
) -> Iterator[Report]:
    """Yields the report so far, after each person."""
    least_target_count = sum(
        _target_count(subjects[0], count) for count in (CALIBRATION_PICTURES, TEST_PICTURES)
    )
    people = tested_people(subjects, scale.people, least_target_count)
    counts = sorted(set(scale.others or range(len(subjects))))
    if counts[-1] >= len(subjects):
        raise FovealError(
            f"the data hold {len(subjects)} people, so --others can be at most {len(subjects) - 1}"
        )
    imagenet = seeded(lambda: from_imagenet(weights))
    identity = {name: value for name, value in vars(scale).items() if name not in ("others", "people")}
    identity |= {"data": fingerprint(subjects), "weights": f"{zlib.crc32(weights.read_bytes()):08x}"}
    study = _Study(
        Workbench(folder, {"study": "pretraining"} | identity, device), scale, imagenet, assets_path
    )

    scores: list[Score] = []
    for place, person in enumerate(people):
        # The next K people round the list, so that each serves as often as any other.
        others = subjects[place + 1 :] + subjects[:place]
        for start, count, calibrated in product(STARTS, counts, (False, True)):
            name = f"{person.name}-{start}-{count}-{'retrained' if calibrated else 'uncalibrated'}"
            experiment = partial(study.experiment, name, start, person, others[:count], calibrated)
            scores += [Score(**row) for row in study.bench.remembered(name, experiment)]
        yield Report(Machine.describe(), scale, study.bench.cpu_s, list(scores))


def split(person: Subject) -> tuple[Subject, Subject]:
    """The calibration pictures, of targets spread over the screen, and the test pictures, of others."""
    ids, firsts = np.unique(person.target_ids, return_index=True)
    places_mm = (person.targets[firsts] - 0.5) * person.screen_mm
    chosen = [np.linalg.norm(places_mm, axis=1).argmin()]
    while len(chosen) < _target_count(person, CALIBRATION_PICTURES):
        gaps_mm = np.linalg.norm(places_mm[:, None] - places_mm[chosen], axis=-1).min(1)
        gaps_mm[chosen] = -1
        chosen.append(gaps_mm.argmax())
    rest = np.random.default_rng(0).permutation(np.delete(ids, chosen))
    return person.at(ids[chosen]), person.at(rest[: _target_count(person, TEST_PICTURES)])


class _Study:
    def __init__(
        self, bench: Workbench, scale: PretrainingScale, imagenet: Regressor, assets_path: Path
    ) -> None:
        self.bench, self._scale, self._imagenet, self._assets_path = bench, scale, imagenet, assets_path
        self._pretrained = cache(self._pretrain)

    def experiment(
        self, name: str, start: str, person: Subject, others: list[Subject], calibrated: bool
    ) -> list[dict[str, Any]]:
        network = deepcopy(self._pretrained() if start == "renders" else self._imagenet)
        network.to(self.bench.device).eval()
        shown, tested = split(person)
        views = _views([tested])

        def score(arm: str, points: Array, cpu_s: float) -> dict[str, Any]:
            errors_deg = angular_error_deg(points, tested.targets, tested.screen_mm, tested.distances_mm)
            return vars(Score(person.name, start, len(others), arm, errors_deg.round(3).tolist(), cpu_s))

        rows = []
        # As in the paper, another person brings the pictures that they would be tested on.
        if training := [split(other)[1] for other in others] + ([shown] if calibrated else []):
            batch_at = batches(_views(training), len(shown.targets) if calibrated else 0, self._scale)
            cpu_s = self.bench.train(
                name, network, batch_at, self._scale.steps, _LEARNING_RATE, person.screen_mm
            )
            arm = "retrained" if calibrated else "uncalibrated"
            rows.append(score(arm, self.bench.read(network, *views.inputs), cpu_s))
        if not calibrated:
            rows.append(
                score(
                    "frozen", *calibrate_frozen(self.bench, network, _views([shown]), views, shown.screen_deg)
                )
            )
        return rows

    def _pretrain(self) -> Regressor:
        """Its last checkpoint stays in the folder, so a resumed study only loads that."""
        scale, renders = self._scale, self.bench.folder / "renders"
        render_people(renders, scale.rendered_people, 0, self._assets_path, torch.get_num_threads())
        eyes, gazes_deg = read_rendered_eyes(renders, scale.rendered_people)
        targets = 0.5 + (gazes_deg - gazes_deg.mean(0)) * (1, -1) / _RENDERED_SCREEN_DEG
        batch_at = batches(Views((_side_by_side(eyes),), targets, np.arange(len(eyes))), 0, scale)
        network = deepcopy(self._imagenet)
        self.bench.train(
            "renders", network, batch_at, scale.render_steps, _LEARNING_RATE, _RENDERED_SCREEN_DEG
        )
        return network


def batches(
    views: Views, calibration_count: int, scale: PretrainingScale
) -> Callable[[int], tuple[Array, Array]]:
    """The last `calibration_count` pictures get at least their set share of each batch."""
    count, size = len(views.targets), scale.batch_size
    other_count = count - calibration_count
    reserved = round(scale.calibration_share * size) if calibration_count else 0

    def batch_at(step: int) -> tuple[Array, Array]:
        if reserved / size > calibration_count / count:
            own = other_count + rows_at(step, calibration_count, reserved)
            rows = np.concatenate([rows_at(step, other_count, size - reserved), own])
        else:
            rows = rows_at(step, count, size)
        return views.inputs[0][rows], views.targets[rows]

    return batch_at


def _target_count(person: Subject, picture_count: int) -> int:
    return picture_count * len(np.unique(person.target_ids)) // len(person.target_ids)


def _views(subjects: list[Subject]) -> Views:
    eyes, targets, ids = (
        np.concatenate([getattr(subject, name) for subject in subjects])
        for name in ("eyes", "targets", "target_ids")
    )
    return Views((_side_by_side(eyes),), targets, ids)


def _side_by_side(eyes: Array) -> Array:
    return np.concatenate([eyes[:, 0], eyes[:, 1]], -1)
