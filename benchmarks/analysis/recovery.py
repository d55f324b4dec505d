"""Does the analysis find what was planted in rendered people, and nothing where nothing was?"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ...analysis.page import sentences, summary
from ...analysis.run import analyse
from ...analysis.study import Choices
from ...calibration.routine.plan import LAYOUTS
from ...calibration.sample import Sample
from ...common.arrays import Array
from ...common.plane import Point
from ...device import Tracker
from ...training.render.studio import Studio
from ..events.measure import filming
from .planted import NO_EFFECT, SETUP, Effect, Eyes, draw_stimuli, record_participant

# Each pose is filmed this many times, with its own sensor noise, and the frames are played in any order.
_TAKES = 5
_DRIFTING = 6


def measure_recovery(studio: Studio, people: int, folder: Path) -> Iterator[str]:
    """The same people take part in both studies."""
    planted = Effect()
    effects = {folder / "rendered-planted": planted, folder / "rendered-null": NO_EFFECT}
    for study in effects:
        study.mkdir(parents=True, exist_ok=True)
        for earlier in study.glob("p[0-9][0-9].csv"):
            earlier.unlink()
        draw_stimuli(study)
    shares: dict[Path, list[float]] = {study: [] for study in effects}
    drifting = min(_DRIFTING, people - 1)
    for index in tqdm(range(people), unit="person", disable=None, leave=False):
        # Training draws its people from seeds of two numbers.
        random = np.random.default_rng([0, index, 17])
        sit_down = _rendered_person(studio, random)
        for study, effect in effects.items():
            path, drifts = study / f"p{index + 1:02}.csv", index == drifting
            share = record_participant(path, sit_down(), random, effect, drifts=drifts)
            shares[study] += [] if drifts else [share]
    for study, effect in effects.items():
        done = analyse(study, study / "analysis", Choices())
        truth = f"{effect.preference:.0%} from {effect.onset_s:g} s" if effect is planted else "no preference"
        yield f"{study.name}: planted are {truth}, and a drift in p{drifting + 1:02}."
        yield f"  The others really gave the target {np.mean(shares[study]):.1%} of that time."
        yield from (f"  {line}" for line in (summary(done.study), *sentences(done.result), *done.cautions))


def _rendered_person(studio: Studio, random: Generator) -> Callable[[], Eyes]:
    """Calibrated on nine targets. Each sitting has a tracker of its own."""
    film = filming(studio, random)
    shown = ((film(target, 0.0, 0.0), target) for target in LAYOUTS[9] for _ in range(3))
    profile = Tracker(setup=SETUP).calibrate(shown).profile

    @cache
    def take(place: Point, blinking: bool, _: int) -> Array:
        return film(place, float(blinking), 0.0)

    def sit_down() -> Eyes:
        tracker = Tracker(profile=profile)

        def eyes(place: Point, blinking: bool, time_s: float) -> Sample:
            frame = take((0.5, 0.5) if blinking else place, blinking, int(random.integers(_TAKES)))
            return tracker.process(frame, time_s)

        return eyes

    return sit_down
