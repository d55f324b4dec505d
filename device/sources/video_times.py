"""Makes a video's stamps increase, while keeping to the file's own."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from ...common.errors import FovealError

# A Pi camera's default, and most webcams'.
ASSUMED_RATE_HZ = 30.0
RATE_REMEDY = "`foveal track --rate-hz` takes the true rate."

# Stamps from a busy browser step back by less. A longer step is the joint between two recordings.
_MAX_JITTER_S = 0.5
# As many as a clock that ticks once a second gives the same stamp. They wait in memory.
_MAX_SHARING_A_STAMP = 60

_Item = TypeVar("_Item")


def increasing(
    stamped: Iterable[tuple[_Item, float | None]], rate_hz: float | None, name: str, warnings: list[str]
) -> Iterator[tuple[_Item, float]]:
    """Frames that repeat a stamp, lack one or step back are spread evenly before the next stamp."""
    interval_s = 1 / (rate_hz or ASSUMED_RATE_HZ)
    sharing: list[_Item] = []
    shared_s = shift_s = 0.0

    def spread(until_s: float) -> list[tuple[_Item, float]]:
        # A pause may follow them, and they belong to its start.
        step_s = min((until_s - shared_s) / len(sharing), interval_s)
        return [(item, shared_s + index * step_s) for index, item in enumerate(sharing)]

    for item, stamp_s in stamped:
        time_s = shared_s if stamp_s is None else stamp_s + shift_s
        if sharing and time_s < shared_s - _MAX_JITTER_S:
            if not shift_s:
                warnings.append(
                    f"The times in {name} start again after {shared_s:.1f} s. They are counted on."
                )
            following_s = shared_s + len(sharing) * interval_s
            shift_s, time_s = shift_s + following_s - time_s, following_s
        if sharing and time_s > shared_s:
            yield from spread(time_s)
            sharing = []
        if not sharing:
            shared_s = time_s
        sharing.append(item)
        if len(sharing) > _MAX_SHARING_A_STAMP:
            raise FovealError(f"The times in {name} stand still at {shared_s:.2f} s. {RATE_REMEDY}")
    if sharing:
        yield from spread(shared_s + len(sharing) * interval_s)
