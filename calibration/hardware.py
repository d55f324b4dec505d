"""The camera and the screen that a profile was made with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from ..common.plane import Size

_Pixels = Annotated[int, Meta(gt=0, lt=1_000_000)]
Side = _Pixels | Annotated[float, Meta(gt=0, lt=1e6)]

# Systems round a screen's size to whole centimetres, and people measure no better.
_SAME_SIZE_SHARE = 0.04


@dataclass(frozen=True)
class Hardware:
    """None is unknown, and never counts as a change.

    Attributes:
        listed_screen_mm: The screen's size as the system listed it, if it was among those listed.
        screen_px: The screen's size as the calibration page's browser gave it.
        screen_assumed: Nobody knew the screen's size, so the profile's is a guess.
    """

    camera_name: str | None = None
    frame_px: tuple[_Pixels, _Pixels] | None = None
    listed_screen_mm: tuple[Side, Side] | None = None
    screen_px: tuple[Side, Side] | None = None
    screen_assumed: bool = False


def find_size(wanted: Sequence[float], sizes: Sequence[Size]) -> Size | None:
    for size in sizes:
        if all(
            abs(side - other) <= _SAME_SIZE_SHARE * other for side, other in zip(size, wanted, strict=True)
        ):
            return size
    return None
