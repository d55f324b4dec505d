"""Chooses the pictures of each step, and reads only those from disk."""

import zlib
from typing import Any

import numpy as np
from numpy.random import Generator

from ...common.errors import FovealError
from .. import distributed
from ..recipe import Recipe
from .crops import Person
from .shards import FRAMES_PER_PERSON, SESSIONS_PER_PERSON, LabelledImage, ShardSet, read_images
from .shots import Shots, take_shots


class Batches:
    """Each step's batch depends only on the seed and the step, so a resumed run is the same run."""

    def __init__(self, recipe: Recipe, renders: ShardSet, real: list[Person], photographs: ShardSet) -> None:
        self._recipe, self._renders, self._real, self._photographs = recipe, renders, real, photographs
        # Here, and not in the workers that call `at`, which are no part of the group.
        self._rank, self._processes = distributed.rank(), distributed.count()
        self._rendered_per_step = size = recipe.people_per_step
        if real:
            mixed = min(round(size * recipe.render_share), size - 1)
            self._rendered_per_step = mixed if len(renders) else 0
        needed = recipe.validation_people + self._rendered_per_step
        if (len(renders) or not real) and len(renders) < needed:
            raise FovealError(
                f"the recipe needs at least {needed} rendered people, and there are {len(renders)}: "
                "render more, or lower validation_people or people_per_step in a --recipe"
            )
        self._photograph_groups = min(recipe.photographs_per_step // FRAMES_PER_PERSON, len(photographs))
        if size % self._processes or self._photograph_groups % self._processes:
            raise FovealError(
                f"{self._processes} processes cannot share a step evenly: make people_per_step a multiple of "
                f"{self._processes}, and photographs_per_step of {self._processes * FRAMES_PER_PERSON}"
            )
        # Everyone keeps a session to train on.
        splits = [max(len(person) - recipe.validation_sittings, 1) for person in real]
        self._taught = [person[:split] for person, split in zip(real, splits, strict=True)]
        self._held_out = [
            person[split:] for person, split in zip(real, splits, strict=True) if person[split:]
        ]

    def at(self, step: int) -> Shots:
        """This process's share of the step."""
        recipe, own = self._recipe, slice(self._rank, None, self._processes)
        random = np.random.default_rng([recipe.seed, 1, step, self._rank])
        renders = range(recipe.validation_people, len(self._renders))
        people = [self._renders.group(i) for i in self._in_turn(renders, self._rendered_per_step, step)[own]]
        for _ in range(recipe.people_per_step // self._processes - len(people)):
            people.append(_draw(random, self._taught[random.integers(len(self._taught))]))
        groups = self._in_turn(range(len(self._photographs)), self._photograph_groups, step)[own]
        return take_shots(random, people, [each for i in groups for each in self._photographs.group(i)])

    def held_out_renders(self) -> Shots | None:
        if not len(self._renders):
            return None
        people = [self._renders.group(index) for index in range(self._recipe.validation_people)]
        return take_shots(np.random.default_rng(0), people)

    def held_out_sessions(self) -> Shots | None:
        if not self._held_out:
            return None
        random, people = np.random.default_rng(0), self._held_out
        draws = range(self._recipe.validation_people)
        return take_shots(random, [_draw(random, people[draw % len(people)]) for draw in draws])

    def identity(self) -> dict[str, Any]:
        """What tells these data from others."""
        names = [[[shard.name for shard in session] for session in person] for person in self._real]
        return {
            "rendered people": len(self._renders),
            "first render": _checksum_of_first(self._renders),
            "photographs": len(self._photographs) * FRAMES_PER_PERSON,
            "first photograph": _checksum_of_first(self._photographs),
            "processes": self._processes,
            "sessions": sum(map(len, self._real)),
            "checksum of the sessions": zlib.crc32(repr(names).encode()),
        }

    def _in_turn(self, indices: range, size: int, step: int) -> list[int]:
        """`size` of them, such that none comes again until all have come."""
        if not size:
            return []
        epoch, place = divmod(step, len(indices) // size)
        order = np.random.default_rng([self._recipe.seed, 0, epoch]).permutation(indices)
        return order[place * size : (place + 1) * size].tolist()


def _checksum_of_first(shards: ShardSet) -> int | None:
    return zlib.crc32(b"".join(i.jpeg + i.label.tobytes() for i in shards.group(0))) if len(shards) else None


def _draw(random: Generator, person: Person) -> list[LabelledImage]:
    """As many pictures as a rendered person has, and from as many sessions if there are enough."""
    chosen = random.permutation(len(person))[:SESSIONS_PER_PERSON]
    count, drawn = FRAMES_PER_PERSON // len(chosen), []
    for session in (person[index] for index in chosen):
        shots = read_images(session[random.integers(len(session))])
        # Evenly spaced, because neighbours show one target and would give each other's answer away.
        places = (random.permutation(count) + random.random()) * len(shots) / count
        drawn += [shots[int(place)] for place in places]
    return drawn
