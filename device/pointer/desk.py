"""All the screens as one plane, in millimetres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...common.errors import FovealError
from ...common.plane import Size
from ..host.screens import Monitor
from .actions import Learn, Move
from .box import Box

_SAME_SIZE_SHARE = 0.05


def box_of(monitor: Monitor) -> Box:
    return Box(*monitor.place_px, *monitor.size_px)


@dataclass(frozen=True)
class Desk:
    """The plane has the scale of the first screen throughout, so that screens that touch stay touching.

    Attributes:
        screens_px: Those that the daemon knows, in the order of a sample's `screen`, and then the others.
        known_count: How many the daemon knows.
    """

    screens_px: tuple[Box, ...]
    first_mm: Size
    known_count: int = 1

    @classmethod
    def of(
        cls, monitors: Sequence[Monitor], screen: Mapping[str, Any], first_name: str | None = None
    ) -> "Desk":
        """Pairs the system's monitors with `screen` of the daemon's status: by size, else from the left."""
        if not monitors:
            raise FovealError("The system lists no screen. Run this from a desktop.")
        named = [monitor for monitor in monitors if first_name in (None, monitor.name)]
        if not named:
            names = ", ".join(monitor.name for monitor in monitors)
            raise FovealError(f"There is no monitor {first_name!r}. There are: {names}.")
        width_mm, height_mm = screen["size_mm"]
        known = [box_of(_of_size(named, width_mm))]
        for other_mm, _ in screen["others_mm"]:
            if rest := [monitor for monitor in monitors if box_of(monitor) not in known]:
                known.append(box_of(_of_size(sorted(rest, key=box_of), other_mm)))
        # A mirrored monitor is the same part of the desktop.
        return cls(tuple(dict.fromkeys((*known, *map(box_of, monitors)))), (width_mm, height_mm), len(known))

    @cached_property
    def mm_per_px(self) -> float:
        return self.first_mm[0] / self.screens_px[0].width

    @cached_property
    def screens(self) -> tuple[Box, ...]:
        return tuple(screen.scaled(self.mm_per_px) for screen in self.screens_px)

    def screen_near(self, point: complex) -> Box:
        return min(self.screens, key=lambda screen: screen.distance(point))

    def on_screen(self, point: complex) -> complex:
        # An edge belongs to two screens, or to none.
        return self.screen_near(point).grown(-self.mm_per_px / 2).nearest(point)

    def move_to(self, point: complex) -> Move:
        point_px = self.on_screen(point) / self.mm_per_px
        return Move(int(point_px.real // 1), int(point_px.imag // 1))

    def lesson(self, point: complex, time_s: float) -> list[Learn]:
        """That the user looked there then, unless the daemon does not know that screen."""
        screen = self.screen_near(point)
        number = self.screens.index(screen)
        x, y = screen.fractions(screen.nearest(point))
        return [Learn(x, y, number, time_s)] if number < self.known_count else []


def _of_size(monitors: Sequence[Monitor], width_mm: float) -> Monitor:
    """The first that is this wide, or else the first."""
    fitting = (
        each for each in monitors if each.size_mm and abs(each.size_mm[0] / width_mm - 1) < _SAME_SIZE_SHARE
    )
    return next(fitting, monitors[0])
