"""Chooses the pictures of each step, and reads only those from disk."""

import zlib
from typing import Any

import numpy as np
from numpy.random import Generator

from ...common.errors import FovealError
from ..recipe import Recipe
from .augment import Batch, make_batch
from .crops import Person
from .shards import FRAMES_PER_PERSON, SESSIONS_PER_PERSON, LabelledImage, Renders, read_images


class Batches:
    """Each step's batch depends only on the seed and the step, so a resumed run is the same run."""

    def __init__(self, recipe: Recipe, renders: Renders, real: list[Person]) -> None:
        self._recipe, self._renders, self._real = recipe, renders, real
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
        # Everyone keeps a session to train on.
        splits = [max(len(person) - recipe.validation_sittings, 1) for person in real]
        self._taught = [person[:split] for person, split in zip(real, splits, strict=True)]
        self._held_out = [
            person[split:] for person, split in zip(real, splits, strict=True) if person[split:]
        ]

    def at(self, step: int) -> Batch:
        random = np.random.default_rng([self._recipe.seed, 1, step])
        people = [self._renders.person(index) for index in self._rendered_at(step)]
        for _ in range(self._recipe.people_per_step - len(people)):
            people.append(_draw(random, self._taught[random.integers(len(self._taught))]))
        return make_batch(random, people)

    def held_out_renders(self) -> Batch | None:
        if not len(self._renders):
            return None
        people = [self._renders.person(index) for index in range(self._recipe.validation_people)]
        return make_batch(np.random.default_rng(0), people)

    def held_out_sessions(self) -> Batch | None:
        if not self._held_out:
            return None
        random, people = np.random.default_rng(0), self._held_out
        draws = range(self._recipe.validation_people)
        return make_batch(random, [_draw(random, people[draw % len(people)]) for draw in draws])

    def identity(self) -> dict[str, Any]:
        """What tells these data from others."""
        names = [[[shard.name for shard in session] for session in person] for person in self._real]
        return {
            "rendered people": len(self._renders),
            "first render": zlib.crc32(self._renders.person(0)[0].jpeg) if len(self._renders) else None,
            "sessions": sum(map(len, self._real)),
            "checksum of the sessions": zlib.crc32(repr(names).encode()),
        }

    def _rendered_at(self, step: int) -> list[int]:
        size, first = self._rendered_per_step, self._recipe.validation_people
        if not size:
            return []
        count = len(self._renders) - first
        epoch, place = divmod(step, count // size)
        order = np.random.default_rng([self._recipe.seed, 0, epoch]).permutation(count)
        return (first + order[place * size : (place + 1) * size]).tolist()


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
