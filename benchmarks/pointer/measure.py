"""Sets the simulated user to hit buttons and to read, and scores what the pointer does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random
from statistics import median

from tqdm import tqdm

from ...device.pointer.box import Box
from ...device.pointer.choices import Choices
from ...device.pointer.scene import Tile
from ..report import format_table
from . import tasks
from .body import Body
from .recordings import Jitter, Sitting

BUTTON_MM = 10.0
# The pointer's mode and clicks, what the user does, and when they give up.
_WAYS = {
    "head and dwell": ("gaze-head", ("dwell",), tasks.hit_by_head, 10.0),
    "head and switch": ("gaze-head", (), tasks.hit_by_head, 10.0),
    "zoom": ("zoom", ("dwell",), partial(tasks.hit_by_zoom, heeding_ring=False), 30.0),
    "zoom, heeding the ring": ("zoom", ("dwell",), partial(tasks.hit_by_zoom, heeding_ring=True), 30.0),
}
_LEAST_JOURNEY_MM = 60.0
_READING_S = 120.0
_EVERYONE = "all"


@dataclass
class Score:
    """`times_s` has the time of each hit, from the button's appearing."""

    tries: int = 0
    times_s: list[float] = field(default_factory=list)
    wrong_clicks: int = 0
    reading_s: float = 0.0
    false_clicks: int = 0
    false_panels: int = 0


Scores = dict[tuple[str, str], Score]


def measure(
    sittings: Sequence[Sitting],
    jitters: Sequence[Sequence[Jitter]],
    buttons: int,
    minutes: int,
    dwell_s: float,
    seed: int,
) -> Scores:
    """By way and person. People take turns, so each counts the same however many sittings they have."""
    people = defaultdict(list)
    for sitting in sittings:
        people[sitting.person].append(sitting)
    names, scores = sorted(people), {}
    for way, (mode, clicks, *_) in _WAYS.items():
        scores |= {(way, name): Score() for name in (_EVERYONE, *names)}
        for number in tqdm(range(buttons + round(60 * minutes / _READING_S)), way, disable=None, leave=False):
            name, random = names[number % len(names)], Random(f"{seed} {number}")
            body = Body(
                Choices(mode, clicks, dwell_s), random.choice(people[name]), random.choice(jitters), random
            )
            counted_in = (scores[way, _EVERYONE], scores[way, name])
            if number < buttons:
                _try_a_button(body, way, counted_in)
            else:
                _read_a_page(body, counted_in)
    return scores


def _try_a_button(body: Body, way: str, scores: Sequence[Score]) -> None:
    random, area = body.random, body.screen.grown(-BUTTON_MM / 2)
    (tab,) = body.sees(Tile)
    body.look(area.at(random.uniform(0, 0.7), random.random()))
    body.wait(1.0)
    while True:
        place = area.at(random.random(), random.random())
        if (
            abs(place - body.gaze) > min(_LEAST_JOURNEY_MM, area.width / 3)
            and tab.box.distance(place) > BUTTON_MM
        ):
            break
    button, from_s = Box.around(place, BUTTON_MM, BUTTON_MM), body.time_s
    body.clicks.clear()
    *_, try_to_hit, give_up_s = _WAYS[way]
    try_to_hit(body, button, from_s + give_up_s)
    hit = tasks.was_hit(body, button)
    for score in scores:
        score.tries += 1
        score.times_s += [body.time_s - from_s] * hit
        score.wrong_clicks += bool(body.clicks) and not hit


def _read_a_page(body: Body, scores: Sequence[Score]) -> None:
    panels = tasks.read(body, _READING_S)
    for score in scores:
        score.reading_s += body.time_s
        score.false_clicks += len(body.clicks)
        score.false_panels += panels


def format_scores(scores: Scores) -> str:
    def share(count: float, whole: float, form: str) -> str:
        return format(count / whole, form) if whole else "-"

    headings = ("Way: person", "Hit", "Wrong", "Median s", "False clicks", "False panels")
    rows = [
        (
            f"{way}: {name}",
            share(len(score.times_s), score.tries, ".1%"),
            share(score.wrong_clicks, score.tries, ".1%"),
            f"{median(score.times_s):.2f}" if score.times_s else "-",
            share(score.false_clicks, score.reading_s / 600, ".2f"),
            share(score.false_panels, score.reading_s / 600, ".2f"),
        )
        for (way, name), score in scores.items()
    ]
    return (
        f"The user is simulated, with errors and jitter replayed from the recordings.\n\n"
        f"{format_table(headings, rows)}\n\n"
        f"Buttons are {BUTTON_MM:g} mm wide. False clicks and panels are in ten minutes of reading."
    )
