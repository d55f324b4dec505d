"""What the overlay shows: a tuple of these, back to front, in the desk's millimetres."""

from dataclasses import dataclass

from .box import Box

RING_MM = 13.0
DOT_MM = 6.0


@dataclass(frozen=True)
class Backdrop:
    box: Box
    light: bool = False


@dataclass(frozen=True)
class Tile:
    """`progress` runs from 0 to 1 while it is being chosen."""

    box: Box
    text: str
    lit: bool = False
    progress: float = 0.0


@dataclass(frozen=True)
class Ring:
    box: Box
    progress: float

    @classmethod
    def at(cls, point: complex, progress: float) -> "Ring":
        return cls(Box.around(point, RING_MM, RING_MM), progress)


@dataclass(frozen=True)
class Dot:
    box: Box

    @classmethod
    def at(cls, point: complex) -> "Dot":
        return cls(Box.around(point, DOT_MM, DOT_MM))


@dataclass(frozen=True)
class Magnified:
    """The part `source` of the screen `box`, as it was when the zoom began, stretched over that screen."""

    box: Box
    source: Box


Shape = Backdrop | Tile | Ring | Dot | Magnified
Scene = tuple[Shape, ...]


def banner(screen: Box, text: str) -> Tile:
    height = screen.height / 16
    return Tile(Box.around(screen.at(0.5, 0) + 0.7j * height, screen.width * 0.6, height), text)
