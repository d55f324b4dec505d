"""Aiming by gaze alone. Each look magnifies what was looked at, which divides the gaze's error."""

from ..box import Box
from ..desk import Desk
from ..scene import Magnified, Ring, Scene, banner
from .senses import Moment
from .whereabouts import ACROSS, DOWN, Whereabouts

_LEAST_TIMES, _MOST_TIMES, _MOST_GROWTH = 2.0, 16.0, 3.0
# The doubt about the target's place is to fill the first share of a picture. Under the second, it is sure.
_DOUBT_SHARE, _SURE_SHARE = 0.8, 0.45
# A click needs both its place and the last look in this middle share. A look at an edge may mean "not here".
_CLICKABLE_SHARE = 0.8
# A look that leaves the place in this middle share is enough to go on, or to click. Looking again would
# remove no doubt, since it cannot tell the gaze's offset from the target's.
_SETTLED_SHARE, _SETTLED_GROWTH = 0.15, 2.0
_MAX_STEPS = 12
# Of the gaze's error at the tab, about this share holds all over the screen.
_COMMON_SHARE = 0.6
# For the picture to appear, and the eyes to find their target in it.
_SEARCH_S = 0.6
_AWAY_RADII = 4.0
_AWAY_S = 0.6
_IDLE_S = 10.0
_RING_MM = 70.0
_HINT = "Look at your target, or past the edge that hides it. Turn away to cancel."


def _outwards(box: Box, point: complex) -> float:
    """From 0 in its middle to 1 at an edge."""
    return max(abs(2 * share - 1) for share in box.fractions(point))


class Zoom:
    """One target, from the first look to the last. `error_down_mm` is the gaze's error at the tab.

    Attributes:
        point: Where to act, once that is known.
        first_look_s: When the user looked at that place itself, before it was magnified.
        cancelled: By looking away, or by never settling.
    """

    def __init__(self, desk: Desk, dwell_s: float | None, time_s: float, error_down_mm: float = 0) -> None:
        self._desk, self._dwell_s = desk, dwell_s
        self._offset_mm = 1j * _COMMON_SHARE * error_down_mm
        self.point: complex | None = None
        self.first_look_s = time_s
        self.cancelled = False
        self._picture: Magnified | None = None
        self._axes: tuple[Whereabouts, ...] = ()
        self._times, self._steps = 1.0, 0
        self._away_s = 0.0
        self._begin_step(time_s)

    def follow(self, moment: Moment, triggered: bool) -> None:
        look, time_s = moment.look, moment.time_s
        screen = self._picture.box if self._picture else look and self._desk.screen_near(look.point)
        away = not (look and screen) or screen.distance(look.point) > _AWAY_RADII * look.radius_mm
        self._away_s = self._away_s + moment.step_s if away else 0.0
        self.cancelled = self._away_s > _AWAY_S or time_s - self._began_s > _IDLE_S + (self._dwell_s or 0)
        if away or not (look and screen):
            self._held, self._held_s = [], 0.0
            return
        point = look.point - self._offset_mm
        if moment.seen and time_s - self._began_s >= _SEARCH_S:
            if self._held and abs(point - self._mean) > look.radius_mm:
                self._held, self._held_s = [], 0.0
            self._held.append(point)
            self._held_s += moment.step_s
        if triggered:
            self._step(screen, point, look.radius_mm, moment)
        elif self._dwell_s and self._held_s >= self._dwell_s:
            self._step(screen, self._mean, look.radius_mm, moment)

    def scene(self) -> Scene:
        screen = self._picture.box if self._picture else self._desk.screens[0]
        scene: Scene = (banner(screen, _HINT if self._picture else "Look at your target"),)
        if self._dwell_s and self._held:
            # Wide, because eyes that went to a small ring would be led away by their own error.
            scene += (Ring(Box.around(self._mean, _RING_MM, _RING_MM), self._held_s / self._dwell_s),)
        return (self._picture, *scene) if self._picture else scene

    @property
    def _mean(self) -> complex:
        return sum(self._held) / len(self._held)

    def _begin_step(self, time_s: float) -> None:
        self._began_s, self._held_s = time_s, 0.0
        self._held: list[complex] = []

    def _step(self, screen: Box, looked_at: complex, radius_mm: float, moment: Moment) -> None:
        if self._picture is None:
            self.first_look_s = moment.seen_s
            self._axes = (
                Whereabouts(screen.width, ACROSS, radius_mm),
                Whereabouts(screen.height, DOWN, radius_mm),
            )
        across, down = self._axes
        shown = self._picture.source if self._picture else screen
        gaze_mm, middle_mm = looked_at - screen.centre, shown.centre - screen.centre
        across.see(gaze_mm.real, middle_mm.real, self._times)
        down.see(gaze_mm.imag, middle_mm.imag, self._times)
        place, doubt = screen.centre + complex(across.place_mm, down.place_mm), max(across.doubt, down.doubt)
        settled, sure = _outwards(shown, place) < _SETTLED_SHARE, doubt * self._times < _SURE_SHARE
        in_middle = max(_outwards(shown, place), _outwards(screen, looked_at)) < _CLICKABLE_SHARE
        if self._times == _MOST_TIMES and in_middle and (sure or settled):
            self.point = place
            return
        wanted = max(_DOUBT_SHARE / doubt, self._times * _SETTLED_GROWTH * settled, _LEAST_TIMES)
        self._times = min(wanted, self._times * _MOST_GROWTH, _MOST_TIMES)
        self._steps += 1
        self.cancelled = self._steps > _MAX_STEPS
        source = Box.around(place, screen.width / self._times, screen.height / self._times)
        self._picture = Magnified(screen, source)
        self._begin_step(moment.time_s)
