"""Aiming by gaze alone. Each look magnifies what was looked at, which divides the gaze's error."""

from ..box import Box
from ..desk import Desk
from ..scene import Magnified, Ring, Scene, banner
from .senses import Moment

_FIRST_TIMES, _LAST_TIMES = 2.5, 16.0
# What a look does to the magnification, by the middle share of the picture that it is in. Further out it only
# slides the picture. An old calibration draws looks towards the middle, so one that seems halfway out
# may be at a target beyond the edge. For that reason too, only a look in the innermost share clicks.
_GROWTHS = ((0.4, 2.6), (0.7, 1.6))
_MAX_STEPS = 10
# Of the gaze's error at the tab, about this share holds all over the screen.
_COMMON_SHARE = 0.6
# For the picture to appear, and the eyes to find their target in it.
_SEARCH_S = 0.6
_AWAY_RADII = 4.0
_AWAY_S = 0.6
_IDLE_S = 10.0
_RING_MM = 70.0
_HINT = "Look at your target, or past the edge that hides it. Turn away to cancel."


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
        self._times, self._steps = _FIRST_TIMES, 0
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
            self._step(screen, point, moment)
        elif self._dwell_s and self._held_s >= self._dwell_s:
            self._step(screen, self._mean, moment)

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

    def _step(self, screen: Box, looked_at: complex, moment: Moment) -> None:
        x, y = screen.fractions(looked_at)
        place = screen.nearest(self._picture.source.at(x, y) if self._picture else looked_at)
        outwards = 2 * max(abs(x - 0.5), abs(y - 0.5))
        if self._picture is None:
            self.first_look_s = moment.seen_s
        elif self._times == _LAST_TIMES and outwards < _GROWTHS[0][0]:
            self.point = place
            return
        else:
            growth = next((growth for share, growth in _GROWTHS if outwards < share), 1.0)
            self._times = min(self._times * growth, _LAST_TIMES)
        self._steps += 1
        self.cancelled = self._steps > _MAX_STEPS
        source = Box.around(place, screen.width / self._times, screen.height / self._times)
        self._picture = Magnified(screen, source)
        self._begin_step(moment.time_s)
