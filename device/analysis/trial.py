"""A trial as it was run, put together from its notices."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.arrays import Array
from ..stream.trials import AreaMove, Box, TrialEnd, TrialNews, TrialStart

WHOLE_SCREEN: Box = (0.0, 0.0, 1.0, 1.0)
# Condition codes such as + and -1 must reach programs unchanged, and a spreadsheet runs nothing for them.
_RUNS_IN_A_SPREADSHEET = re.compile(r" *(=.|[+@-].*[(|!])")
_NOWHERE: Box = (np.nan, np.nan, np.nan, np.nan)


@dataclass
class Track:
    """A box that may move. It stays at each place until the next time, from the trial's onset."""

    times_s: list[float] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)

    def add(self, time_s: float, box: Box | None) -> None:
        self.times_s.append(time_s)
        self.boxes.append(box or _NOWHERE)

    def at(self, times_s: Array) -> Array:
        """A row of left, top, right and bottom for each time, NaN where it is not on show."""
        return np.array([_NOWHERE, *self.boxes])[np.searchsorted(self.times_s, times_s, "right")]

    @property
    def first_box(self) -> Box | None:
        return next((box for box in self.boxes if not np.isnan(box[0])), None)


@dataclass
class Trial:
    """Times are the daemon's, so a trial that was going on when the recording began starts before that.

    Attributes:
        number: Its place in the recording, from 1.
        completed: False if its program broke off, or the recording stopped first.
    """

    number: int
    onset_s: float
    end_s: float
    participant: str | None = None
    conditions: Mapping[str, Any] = field(default_factory=dict)
    stimulus: str | None = None
    stimulus_box: Track = field(default_factory=lambda: Track([-np.inf], [WHOLE_SCREEN]))
    areas: dict[str, Track] = field(default_factory=dict)
    results: Mapping[str, Any] = field(default_factory=dict)
    completed: bool = True

    @property
    def duration_s(self) -> float:
        return self.end_s - self.onset_s

    @property
    def codes(self) -> dict[str, Any]:
        """A result never hides a condition of its name."""
        results = {
            f"{name}_result" if name in self.conditions else name: code for name, code in self.results.items()
        }
        return {**self.conditions, **results}

    def place(self, time_s: float, news: TrialStart | AreaMove) -> None:
        for name, box in news.areas.items():
            self.areas.setdefault(name, Track()).add(time_s - self.onset_s, box)
        # The whole screen only stands in for a place that is never given.
        if news.stimulus_box and self.stimulus_box.times_s == [-np.inf]:
            self.stimulus_box = Track()
        if news.stimulus_box:
            self.stimulus_box.add(time_s - self.onset_s, news.stimulus_box)


class TrialReader:
    """Give it a recording's trial notices in order."""

    def __init__(self) -> None:
        self._trials: list[Trial] = []
        self._going_on: dict[int, Trial] = {}

    def add(self, news: TrialNews) -> None:
        if isinstance(news, TrialStart):
            facts = news.participant, news.conditions, news.stimulus
            trial = Trial(len(self._trials) + 1, news.time_s, np.inf, *facts, completed=False)
            trial.place(news.time_s, news)
            self._trials.append(trial)
            self._going_on[news.number] = trial
        elif isinstance(news, TrialEnd):
            trial = self._going_on.pop(news.number)
            trial.end_s = max(news.time_s, trial.onset_s)
            trial.results, trial.completed = news.results, news.completed
        else:
            self._going_on[news.number].place(news.time_s, news)

    def finish(self, end_s: float) -> list[Trial]:
        for trial in self._going_on.values():
            trial.end_s = max(end_s, trial.onset_s)
        return self._trials


def code_columns(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """For each condition and result, its column in a table that has others already."""
    names = dict.fromkeys(names)
    columns: dict[str, str] = {}
    for name in names:
        column = name
        while column in taken or inert(column) != column or (column != name and column in names):
            column = f"code_{column}"
        columns[name] = column
    return columns


def inert(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it."""
    return f"'{text}" if _RUNS_IN_A_SPREADSHEET.match(text) else text


def code_text(code: object) -> str | None:
    """As the experiment wrote it, so 01 stays 01 and 0.0000001 is not rounded."""
    return code or None if isinstance(code, str | None) else json.dumps(code)
