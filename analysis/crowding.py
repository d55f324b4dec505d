"""Are the areas large enough, and far enough apart, for the error that was measured?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

import numpy as np

from ..common.plane import Size
from ..device.analysis.trial import Trial
from ..device.stream.trials import Box

# Errors differ between people and places, so some are twice the typical one.
_ERRORS_TO_A_NEIGHBOUR = 2
_MOMENTS = 9


@dataclass(frozen=True, order=True, slots=True)
class Room:
    """How far gaze may stray from an area's middle before it leaves it, or before it enters a neighbour."""

    angle_deg: float
    area: str
    neighbour: str = ""


def tightest_rooms(trial: Trial, screen_mm: Size, distance_mm: float) -> list[Room]:
    """The smallest area and the closest pair. Areas that move are taken at a few moments."""
    moves = any(track.times_s != [0] for track in trial.areas.values())
    moments_s = np.linspace(0, trial.duration_s, _MOMENTS if moves else 1, endpoint=False)
    places = {name: track.at(moments_s).tolist() for name, track in trial.areas.items()}
    layouts = (
        tuple(
            (name, tuple(boxes[moment])) for name, boxes in places.items() if not math.isnan(boxes[moment][0])
        )
        for moment in range(len(moments_s))
    )
    return [
        Room(math.degrees(math.atan2(room_mm, distance_mm)), *names)
        for rooms in zip(*(_tightest_mm(layout, screen_mm) for layout in layouts), strict=True)
        for room_mm, *names in [min(rooms)]
        if room_mm < math.inf
    ]


@lru_cache(maxsize=256)
def _tightest_mm(layout: tuple[tuple[str, Box], ...], screen_mm: Size) -> tuple[tuple[float, str, str], ...]:
    boxes = {
        name: [edge * side for edge, side in zip(box, screen_mm * 2, strict=True)] for name, box in layout
    }
    sizes = [(min(box[2] - box[0], box[3] - box[1]) / 2, name, "") for name, box in boxes.items()]
    pairs = [
        (_from_middle_mm(own, other), name, neighbour)
        for (name, own), (neighbour, other) in permutations(boxes.items(), 2)
        if not (_holds(own, other) or _holds(other, own)) or own == other
    ]
    return tuple(min(rooms, default=(math.inf, "", "")) for rooms in (sizes, pairs))


def _from_middle_mm(own: list[float], other: list[float]) -> float:
    x, y = (own[0] + own[2]) / 2, (own[1] + own[3]) / 2
    return math.hypot(max(other[0] - x, x - other[2], 0), max(other[1] - y, y - other[3], 0))


def _holds(outer: list[float], inner: list[float]) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and outer[2] >= inner[2] and outer[3] >= inner[3]


def crowding_warnings(rooms: Sequence[Room], error_deg: float, origin: str) -> Iterator[str]:
    """`origin` says where the error is known from."""
    error = f"the {origin} error of {error_deg:.1f}°"
    if close := [
        room for room in rooms if room.neighbour and room.angle_deg < _ERRORS_TO_A_NEIGHBOUR * error_deg
    ]:
        worst = min(close)
        yield (
            f"In {len(close):,} trials, areas are too close for {error}, so looks at one may count for "
            f"another. The middle of {worst.area} is {worst.angle_deg:.1f}° from {worst.neighbour}, "
            f"and should be {_ERRORS_TO_A_NEIGHBOUR * error_deg:.1f}° or more."
        )
    if small := [room for room in rooms if not room.neighbour and room.angle_deg < error_deg]:
        worst = min(small)
        yield (
            f"In {len(small):,} trials, an area is too small for {error}, so many looks at it will miss. "
            f"{worst.area} is {2 * worst.angle_deg:.1f}° across, and should be {2 * error_deg:.1f}° or more."
        )
