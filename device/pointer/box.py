"""Rectangles, from their top left. Points on the desktop are complex: x to the right plus y down, times j."""

from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: complex, width: float, height: float) -> "Box":
        return cls(centre.real - width / 2, centre.imag - height / 2, width, height)

    @classmethod
    def bounding(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*((x, y, x + w, y + h) for x, y, w, h in boxes), strict=True)
        return cls(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))

    @property
    def centre(self) -> complex:
        return self.at(0.5, 0.5)

    def at(self, x: float, y: float) -> complex:
        """The point at these fractions of the box."""
        return complex(self.x + x * self.width, self.y + y * self.height)

    def fractions(self, point: complex) -> tuple[float, float]:
        return (point.real - self.x) / self.width, (point.imag - self.y) / self.height

    def nearest(self, point: complex) -> complex:
        x = min(max(point.real, self.x), self.x + self.width)
        return complex(x, min(max(point.imag, self.y), self.y + self.height))

    def distance(self, point: complex) -> float:
        """Zero inside."""
        return abs(point - self.nearest(point))

    def grown(self, margin: float) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: float) -> "Box":
        return Box(*(value * factor for value in self))
