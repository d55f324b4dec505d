"""The second paper: how much a tenth of a person's own data helps a network that was trained on others.

Where it departs from the paper:
- On UT Multi-view, which camera saw which eye stands in for head pose. Right eyes are mirrored.
- A person's data is split by target, so no look is both calibrated on and tested. The other people do look
  at the same places. One tenth is tried, where the paper tries all ten.
- The paper gives no widths, optimiser or batch size, so those are ours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ..machine import Machine
from .errors import angular_error_deg, normalised_error
from .frozen import Views, calibrate_frozen
from .networks import OneEyeNetwork, Regressor
from .scales import LeaveOneOutScale
from .subjects import Subject, fingerprint, tested_people
from .workbench import Workbench, rows_at, seeded

PARTITION_COUNT = 10
_LEARNING_RATE = 0.004


@dataclass(frozen=True)
class Score:
    """Mean errors on the nine tenths outside a partition, and what the arm's training or fit cost."""

    person: str
    partition: int
    arm: str
    error: float
    error_deg: float
    cpu_s: float


@dataclass(frozen=True)
class Report:
    machine: Machine
    scale: LeaveOneOutScale
    cpu_s: float
    scores: list[Score]


def run(subjects: list[Subject], scale: LeaveOneOutScale, folder: Path, device: str) -> Iterator[Report]:
    """Yields the report so far, after each person."""
    people = tested_people(subjects, scale.people, least_target_count=2 * PARTITION_COUNT)
    if len(subjects) < 2:
        raise FovealError("leaving one out needs at least two people")
    identity = {"data": fingerprint(subjects), "epochs": scale.epochs, "batch size": scale.batch_size}
    bench = Workbench(folder, {"study": "leave-one-out"} | identity, device)
    scores: list[Score] = []
    for person in people:
        others = [subject for subject in subjects if subject is not person]
        name = f"{person.name}-uncalibrated"
        rows = bench.remembered(name, partial(_without_retraining, bench, name, scale, person, others))
        for partition in range(scale.partitions):
            name = f"{person.name}-retrained-{partition}"
            rows += [
                bench.remembered(name, partial(_retrained, bench, name, scale, person, others, partition))
            ]
        scores += [Score(**row) for row in rows if row["partition"] < scale.partitions]
        yield Report(Machine.describe(), scale, bench.cpu_s, list(scores))


def split(person: Subject, partition: int) -> tuple[Subject, Subject]:
    """A tenth of the targets, with all their pictures, and the other nine."""
    ids = np.random.default_rng(0).permutation(np.unique(person.target_ids))
    shown_ids = ids[partition::PARTITION_COUNT]
    return person.at(shown_ids), person.at(np.setdiff1d(ids, shown_ids))


def single_eyes(subjects: list[Subject]) -> Views:
    """Each eye alone. Right eyes are mirrored, and their targets with them, as is usual for MPIIGaze."""
    eyes, poses, targets, ids = (
        np.concatenate([getattr(subject, name) for subject in subjects])
        for name in ("eyes", "poses", "targets", "target_ids")
    )
    inputs = np.concatenate([eyes[:, 0, :, ::-1], eyes[:, 1]]), np.concatenate([poses[:, 0], poses[:, 1]])
    return Views(inputs, np.concatenate([(1, 0) + (-1, 1) * targets, targets]), np.tile(ids, 2))


def _without_retraining(
    bench: Workbench, name: str, scale: LeaveOneOutScale, person: Subject, others: list[Subject]
) -> list[dict[str, Any]]:
    """Scores every partition, which costs little, so that the network need not be kept."""
    network, training_s = _train(bench, name, scale, others)
    rows = []
    for partition in range(PARTITION_COUNT):
        shown, tested = split(person, partition)
        views = single_eyes([tested])
        rows.append(_score(tested, partition, "uncalibrated", bench.read(network, *views.inputs), training_s))
        frozen = calibrate_frozen(bench, network, single_eyes([shown]), views, shown.screen_deg)
        rows.append(_score(tested, partition, "frozen", *frozen))
    return rows


def _retrained(
    bench: Workbench,
    name: str,
    scale: LeaveOneOutScale,
    person: Subject,
    others: list[Subject],
    partition: int,
) -> dict[str, Any]:
    shown, tested = split(person, partition)
    network, cpu_s = _train(bench, name, scale, [*others, shown])
    return _score(tested, partition, "retrained", bench.read(network, *single_eyes([tested]).inputs), cpu_s)


def _train(
    bench: Workbench, name: str, scale: LeaveOneOutScale, subjects: list[Subject]
) -> tuple[Regressor, float]:
    views = single_eyes(subjects)
    network = seeded(lambda: OneEyeNetwork(pose_size=subjects[0].poses.shape[-1]))

    def batch_at(step: int) -> tuple[Array, ...]:
        rows = rows_at(step, len(views.targets), scale.batch_size)
        return tuple(values[rows] for values in (*views.inputs, views.targets))

    steps = -(-scale.epochs * len(views.targets) // scale.batch_size)
    return network, bench.train(name, network, batch_at, steps, _LEARNING_RATE)


def _score(tested: Subject, partition: int, arm: str, points: Array, cpu_s: float) -> dict[str, Any]:
    targets = single_eyes([tested]).targets
    error_deg = angular_error_deg(points, targets, tested.screen_mm, np.tile(tested.distances_mm, 2)).mean()
    error = normalised_error(points, targets).mean()
    return vars(Score(tested.name, partition, arm, float(error), float(error_deg), cpu_s))
