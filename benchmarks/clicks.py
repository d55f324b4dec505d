"""What learning from clicks gains, replayed from the `later` trials of a trial set.

Each session in turn is the calibration, and each other one at that screen is today. The clicks are the looks
of the person's remaining sessions, and then half of today's. Today's other half is the test,
and then the halves swap.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product
from pathlib import Path
from statistics import fmean

import numpy as np
from tqdm import tqdm

from ..calibration.acceptance import CalibrationError
from ..calibration.observation import Observation
from ..device import Setup, Tracker
from ..device.click_learner import ClickLearner
from ..device.sources import read_image
from .accuracy.trials import Picture, Trial
from .report import format_table

_DAY_S = 86400.0
# With many sessions, each is paired with only so many others.
_DAYS_PER_CALIBRATION = 3


@dataclass(frozen=True)
class Replay:
    """Errors are in percent of the screen's diagonal."""

    click_count: int
    before: float
    after: float


def replay_clicks(
    trials: Sequence[Trial], make_tracker: Callable[[Setup], Tracker], click_count: int, stray_share: float
) -> dict[str, list[Replay]]:
    """By person, whom a trial's name gives as in `later/PERSON/SESSION`."""
    by_person = defaultdict(list)
    for trial in trials:
        if trial.protocol == "later":
            by_person[trial.name.rpartition("/")[0].rpartition("/")[2]].append(trial)
    return {
        person: list(_replay_person(sessions, make_tracker(sessions[0].setup), click_count, stray_share))
        for person, sessions in tqdm(by_person.items(), unit="person", disable=None, leave=False)
    }


def format_replays(by_person: dict[str, list[Replay]]) -> str:
    def row(name: str, replays: list[Replay]) -> list[str]:
        clicks, before, after = (
            fmean(values) for values in zip(*(vars(each).values() for each in replays), strict=True)
        )
        return [
            name,
            str(len(replays)),
            f"{clicks:.0f}",
            f"{before:.2f}",
            f"{after:.2f}",
            f"{1 - after / before:.0%}",
        ]

    rows = [row(person, replays) for person, replays in by_person.items() if replays]
    everyone = [replay for replays in by_person.values() for replay in replays]
    return format_table(
        ("person", "replays", "clicks", "before", "after", "gain"), [*rows, row("all", everyone)]
    )


def _replay_person(
    sessions: list[Trial], tracker: Tracker, click_count: int, stray_share: float
) -> Iterator[Replay]:
    @cache
    def observe(path: Path) -> Observation:
        return tracker.observe_for_fit(read_image(path))

    random, paired = np.random.default_rng(0), defaultdict(int)
    for (calibrated, today), half in product(permutations(sessions, 2), (0, 1)):
        if today.setup != calibrated.setup or paired[calibrated.name] == 2 * _DAYS_PER_CALIBRATION:
            continue
        paired[calibrated.name] += 1
        tracker.use(None, calibrated.setup)
        try:
            profile = tracker.fit(
                (observe(each.path), each.target) for each in calibrated.calibration
            ).profile
        except CalibrationError:
            continue
        shuffled: list[Picture] = [
            today.calibration[index] for index in np.random.default_rng(1).permutation(len(today.calibration))
        ]
        clicked, tested = shuffled[half::2], shuffled[1 - half :: 2]
        days = [(each, each.calibration) for each in sessions if each not in (calibrated, today)]
        looks = [
            (day, trial, each)
            for day, (trial, pictures) in enumerate([*days, (today, clicked)], 1)
            for each in pictures
        ]

        learner, mapper = (
            ClickLearner(tracker.calibrator, profile),
            tracker.calibrator.mapper(profile, today.setup),
        )
        for day, trial, picture in looks[-click_count:]:
            x, y = random.random(2) if random.random() < stray_share else picture.target
            learner.add(
                [observe(picture.path)], (x, y), trial.setup, profile.sessions[0].time_unix_s + day * _DAY_S
            )
        before, after = (
            fmean(
                today.error_percent(picture, each.locate(observe(picture.path)).point) for picture in tested
            )
            for each in (mapper, learner.refined(mapper))
        )
        yield Replay(len(learner.clicks.kept), before, after)
