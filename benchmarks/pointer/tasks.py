"""What the simulated user sets out to do. They know only what they can see, and act after a reaction time.

The figures here and in body.py are assumptions, and were fitted to no one.
"""

import cmath
import math

from ...device.pointer.actions import Click
from ...device.pointer.box import Box
from ...device.pointer.logic.head_aim import REFINING_GAIN
from ...device.pointer.logic.pages import Command
from ...device.pointer.scene import Backdrop, Magnified, Ring, Tile
from .body import NECK_MM, Body

_REACTION_S = 0.25
_SEARCH_S = 0.45
# A movement of the head overshoots on average, and errs in length, in direction and by a constant.
_OVERSHOOT, _LENGTH_SPREAD, _DIRECTION_SPREAD_DEG, _ENDPOINT_SPREAD_DEG = 1.05, 0.2, 10.0, 0.15
_MOVEMENT_S, _MOVEMENT_S_PER_DEG = 0.3, 0.03
# The user corrects a cursor that is outside this middle share of the button.
_CONTENT_SHARE = 0.8
_GLANCE_CHANCE, _GLANCE_FROM_MM = 0.5, 15.0
_NUDGE_MM = 10.0
_AIM_SPREAD_SHARE = 0.1
_PAST_THE_EDGE_MM, _FURTHEST_PAST_MM = 30.0, 80.0
# The share of the ring's miss by which the user looks aside, and its spread.
_COMPENSATION = (0.8, 0.25)
_TRY_BESIDE_MM = 30.0

_FIXATION_S, _SACCADE_MM, _REGRESSION_CHANCE, _LINE_MM = 0.225, (16.0, 5.0), 0.12, 7.0
_COLUMN_SHARES = (0.45, 0.9)
_STARE_EVERY_S, _STARE_S = 20.0, (1.0, 4.0)
_FIDGET_EVERY_S, _FIDGET_MM, _FIDGET_S = 30.0, (2.0, 15.0), (0.5, 1.5)


def _scatter(body: Body, spread: float) -> complex:
    return complex(body.random.gauss(0, spread), body.random.gauss(0, spread))


def _steer(body: Body, by_mm: complex) -> None:
    random = body.random
    wrongness = cmath.rect(
        random.gauss(_OVERSHOOT, _LENGTH_SPREAD), math.radians(random.gauss(0, _DIRECTION_SPREAD_DEG))
    )
    head_mm = by_mm / REFINING_GAIN * wrongness + _scatter(body, math.radians(_ENDPOINT_SPREAD_DEG) * NECK_MM)
    duration_s = body.about(_MOVEMENT_S + _MOVEMENT_S_PER_DEG * math.degrees(abs(head_mm) / NECK_MM), 0.15)
    body.turn(head_mm, duration_s)
    body.wait(duration_s)


def hit_by_head(body: Body, button: Box, until_s: float) -> None:
    body.wait(body.about(_REACTION_S))
    body.look(button.centre)
    # The user waits for the cursor to come, but not for ever.
    before, patience_s = body.cursor, body.time_s + 2 * _REACTION_S
    while abs(body.cursor - before) < abs(button.centre - before) / 3 and body.time_s < patience_s:
        body.wait(0)
    if abs(body.cursor - button.centre) > _GLANCE_FROM_MM and body.random.random() < _GLANCE_CHANCE:
        body.wait(body.about(_REACTION_S))
        body.look(body.cursor)
        body.wait(body.about(_FIXATION_S))
        body.look(button.centre)
    content = button.grown(-button.width * (1 - _CONTENT_SHARE) / 2)
    while not body.clicks and body.time_s < until_s and not body.sees(Backdrop):
        if not content.distance(body.cursor) and body.sees(Ring):
            body.wait(0)
            continue
        # They notice at once that something is amiss, and act on what they saw 0.1 s before they move.
        body.wait(body.about(_REACTION_S - 0.1))
        seen_at, ringed = body.cursor, bool(body.sees(Ring))
        body.wait(0.1)
        if content.distance(seen_at):
            _steer(body, button.centre - seen_at)
        elif body.has_switch:
            body.press_switch()
        elif not ringed:
            _steer(body, _NUDGE_MM)
            _steer(body, -_NUDGE_MM)


def _dwell_on(body: Body, text: str, until_s: float) -> None:
    """If the tile does not light, the user looks a little beside it: away from the one that does."""

    def wanted() -> Tile | None:
        return next((tile for tile in body.sees(Tile) if tile.text == text), None)

    if first := wanted():
        body.wait(body.about(_SEARCH_S))
        body.look(first.box.centre)
        body.wait(2 * _REACTION_S)
    while (tile := wanted()) and body.time_s < until_s:
        if not tile.lit:
            lit = [each.box.centre - tile.box.centre for each in body.sees(Tile) if each.lit]
            body.wait(body.about(_REACTION_S))
            beside = tile.box.centre + _scatter(body, _TRY_BESIDE_MM)
            body.look(body.gaze - lit[0] / abs(lit[0]) * _TRY_BESIDE_MM if lit else beside)
            body.wait(_REACTION_S)
        body.wait(0.1)


def _stage(body: Body) -> list[object]:
    """What shows how far a zoom has got. It is empty when there is none."""
    return [*body.sees(Magnified), *(tile for tile in body.sees(Tile) if "target" in tile.text)]


def hit_by_zoom(body: Body, button: Box, until_s: float, heeding_ring: bool) -> None:
    """From rest, so by way of the panel. Someone who heeds the ring looks aside until it holds the target."""
    _dwell_on(body, "Menu", until_s)
    _dwell_on(body, Command.LEFT.value, until_s)
    while not body.clicks and body.time_s < until_s and _stage(body):
        stage = _stage(body)
        pictures, place, size_mm = body.sees(Magnified), button.centre, button.width
        for picture in pictures:
            place = picture.box.at(*picture.source.fractions(place))
            size_mm *= picture.box.width / picture.source.width
        body.wait(body.about(_SEARCH_S))
        if body.screen.distance(place) > size_mm / 2:
            body.look(body.screen.grown(_PAST_THE_EDGE_MM).nearest(place))
        else:
            body.look(body.screen.nearest(place + _scatter(body, _AIM_SPREAD_SHARE * size_mm)))
        aim = body.gaze
        while _stage(body) == stage and body.time_s < until_s and not body.clicks:
            body.wait(0.1)
            rings = body.sees(Ring) if heeding_ring else []
            if rings and abs(miss_mm := aim - rings[0].box.centre) > rings[0].box.width / 2:
                body.wait(body.about(_REACTION_S))
                gaze = body.gaze + miss_mm * body.random.gauss(*_COMPENSATION)
                body.look(body.screen.grown(_FURTHEST_PAST_MM).nearest(gaze))
                body.wait(2 * _REACTION_S)


def was_hit(body: Body, button: Box) -> bool:
    """By the first click. Nobody gets a second try."""
    return any(click == Click("left") and not button.distance(place) for click, place in body.clicks[:1])


def read(body: Body, until_s: float) -> int:
    """The reader takes no notice of the ring. Returns how often a panel had to be closed."""
    random, screen, panels = body.random, body.screen, 0
    width_mm = screen.width * random.uniform(*_COLUMN_SHARES)
    left_mm, along_mm, down_mm = (screen.width - width_mm) / 2, 0.0, screen.height * random.uniform(0.1, 0.9)
    while body.time_s < until_s:
        along_mm += random.gauss(*_SACCADE_MM) * (-0.6 if random.random() < _REGRESSION_CHANCE else 1)
        if along_mm > width_mm:
            along_mm, down_mm = (
                0.0,
                down_mm + _LINE_MM if down_mm < 0.9 * screen.height else 0.1 * screen.height,
            )
        body.look(complex(left_mm + max(along_mm, 0), down_mm))
        fixation_s = body.about(_FIXATION_S, 0.35)
        if random.random() < _FIXATION_S / _STARE_EVERY_S:
            fixation_s = random.uniform(*_STARE_S)
        # As likely in one second as in any other, so during a stare too.
        if random.random() < fixation_s / _FIDGET_EVERY_S:
            before_s = random.uniform(0, fixation_s)
            body.wait(before_s)
            fixation_s -= before_s
            body.turn(
                cmath.rect(random.uniform(*_FIDGET_MM), random.uniform(0, math.tau)),
                random.uniform(*_FIDGET_S),
            )
        body.wait(fixation_s)
        panels += bool(body.sees(Backdrop))
        while body.sees(Backdrop) and body.time_s < until_s:
            # A wrong tile may have led to another page.
            for way_out in (Command.BACK, Command.RESUME, Command.CLOSE):
                _dwell_on(body, way_out.value, until_s)
            body.wait(0.1)
        while _stage(body) and body.time_s < until_s:
            body.look(screen.at(-1, 0.5))
            body.wait(1)
    return panels
