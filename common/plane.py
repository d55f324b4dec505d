"""Points and sizes in a picture or on a screen."""

import re
from collections.abc import Sequence

Point = tuple[float, float]
Size = tuple[float, float]


def size_text(size: Sequence[float]) -> str:
    return f"{size[0]:g}x{size[1]:g}"


def parse_size(text: str) -> tuple[float, ...]:
    """Such as 302x189, or 302,5 X 189. Raises ValueError."""
    return _numbers(re.split("[xX\N{MULTIPLICATION SIGN}]", text.replace(",", ".")), 2)


def parse_place(text: str) -> tuple[float, ...]:
    """Such as 151,-8,0. Raises ValueError."""
    return _numbers(text.split(","), 3)


def _numbers(parts: list[str], count: int) -> tuple[float, ...]:
    if len(parts) != count:
        raise ValueError(f"{count} numbers are needed, not {len(parts)}")
    return tuple(map(float, parts))
