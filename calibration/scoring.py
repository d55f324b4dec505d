"""Scores a mapper on frames whose targets are known."""

from collections.abc import Mapping

from ..common.plane import Point
from .geometry import Setup
from .mapper import GazeMapper
from .observation import ByTarget, Observation, stack_features
from .quality import Quality, Viewing, measure_target

MIN_TARGETS_TO_HOLD_OUT = 3
_FOLDS = 9


def viewing_of(by_target: ByTarget, setup: Setup) -> Viewing:
    """Some frame must be usable."""
    return Viewing.of(
        setup, stack_features([each for frames in by_target.values() for each in frames]).origin_mm
    )


def score(
    mapper: GazeMapper,
    by_target: ByTarget,
    viewing: Viewing,
    durations_s: Mapping[Point, float] | None = None,
) -> Quality:
    """Stills have no `durations_s`, and so no rate."""

    def locate(observation: Observation) -> Point | None:
        point = mapper.locate(observation).point
        return point and (round(point[0], 5), round(point[1], 5))

    return Quality.of(
        [
            measure_target(
                target, list(map(locate, frames)), durations_s[target] if durations_s else 0, viewing
            )
            for target, frames in by_target.items()
        ]
    )


def drift_deg(mapper: GazeMapper, by_target: ByTarget) -> float | None:
    """How far the mapper is from the targets, on average. None if it gives no gaze at any."""
    return score(mapper, by_target, viewing_of(by_target, mapper.setup)).mean.accuracy_deg


def folds_of(targets: list[Point]) -> list[list[Point]]:
    """The groups in which targets that stand still are held out of a fit. With few, some are empty."""
    return [targets[fold::_FOLDS] for fold in range(_FOLDS)]
