"""MPIIFaceGaze as a trial set. Each person calibrates on the day that has most of their pictures."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...calibration.routine.plan import LAYOUTS
from ...common.errors import FovealError
from ...common.plane import Point
from ...training.data.mpiifacegaze import people_in, read_person
from .trials import Picture, Trial

_TARGET_COUNTS = {"one": 1, "five": 5, "nine": 9}


def read_mpiifacegaze(folder: Path) -> list[Trial]:
    people = people_in(folder)
    if not people:
        raise FovealError(
            f"{folder} is not MPIIFaceGaze, which has files such as p00/p00.txt; give a TRIALS.csv"
        )
    return [trial for person in people for trial in _trials(person) if trial.test]


def _trials(person: Path) -> Iterator[Trial]:
    sessions, name = read_person(person), person.resolve().name
    setup = sessions[0].setup
    days = [
        [
            Picture(f"{name}/{day.path.name}/{row.image.name}", row.image, (row.x, row.y))
            for row in day.pictures
        ]
        for day in sessions
    ]
    fullest = max(days, key=len)
    others = [picture for day in days if day is not fullest for picture in day]

    def trial(protocol: str, calibration: list[Picture], test: list[Picture]) -> Trial:
        return Trial(protocol, f"{protocol}/{name}", setup.screen_mm, calibration, test, setup)

    yield trial("none", [], fullest + others)
    for protocol, count in _TARGET_COUNTS.items():
        if len(fullest) > count:
            yield trial(protocol, *_nearest(fullest, LAYOUTS[count]))
    yield trial("later", fullest, others)


def _nearest(pictures: list[Picture], places: Sequence[Point]) -> tuple[list[Picture], list[Picture]]:
    """A picture for each of the routine's places, and the rest."""
    chosen, rest = [], list(pictures)
    for place in places:
        chosen.append(min(rest, key=lambda picture: math.dist(picture.target, place)))
        rest.remove(chosen[-1])
    return chosen, rest
