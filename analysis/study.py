"""Reads a folder of recordings, one at a time, and keeps only what was measured in each trial."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..common.arrays import Array
from ..common.errors import FovealError
from ..device.analysis.history import ProfileInUse
from ..device.analysis.take import RecordingData, load_take
from ..device.analysis.trial import Trial
from .area_file import AreaFile, with_areas
from .crowding import Room, tightest_rooms
from .exclusions import MeasuredErrors, Rules
from .heat import HeatGatherer
from .looks import AreaLooks, TrialGaze


@dataclass(frozen=True)
class Choices:
    """`from_s` and `to_s` are the window, from each trial's onset, that its measures are of."""

    rules: Rules = field(default_factory=Rules)
    area_file: AreaFile = field(default_factory=dict)
    markers_as_trials: bool = False
    from_s: float = 0.0
    to_s: float = math.inf
    bin_s: float = 0.05


@dataclass(slots=True)
class MeasuredTrial:
    """
    Attributes:
        number: Counts the participant's trials from 1, across their recordings.
        onset_s: From the recording's start.
        codes: Its conditions and its results.
        error_deg, checked_after: From the validations and checks around it.
        course_s: From `TrialGaze.course_s`, with rows in the order of `looks`.
        exclusion: The rule that left it out.
    """

    participant: str
    number: int
    recording: str
    onset_s: float
    duration_s: float
    stimulus: str | None
    conditions: Mapping[str, Any]
    codes: Mapping[str, Any]
    profile: ProfileInUse
    warnings: tuple[str, ...]
    screen_assumed: bool
    error_deg: float | None
    checked_after: bool
    stated_error_deg: float | None
    gaze_s: float
    loss: float
    looks: dict[str, AreaLooks]
    course_s: Array
    rooms: list[Room]
    exclusion: str | None


Measured = Sequence[tuple[MeasuredTrial, TrialGaze]]


class Study:
    """
    Attributes:
        unread: Why each file that was passed over could not be used.
        taken_whole: The recordings that have no trials, and so count as one.
    """

    def __init__(self, folder: Path, choices: Choices) -> None:
        self.folder, self.choices = folder, choices
        self.trials: list[MeasuredTrial] = []
        self.heat = HeatGatherer()
        self.unread: list[str] = []
        self.taken_whole: list[str] = []
        self._trial_counts = Counter[str]()
        self._names_by_content: dict[bytes, str] = {}

    @property
    def kept(self) -> list[MeasuredTrial]:
        return [trial for trial in self.trials if trial.exclusion is None]

    def by_participant(self) -> dict[str, list[MeasuredTrial]]:
        return grouped(self.trials, lambda trial: trial.participant)

    def read(self, path: Path) -> Measured:
        """A file that cannot be used gives nothing, and is noted."""
        name = path.relative_to(self.folder).as_posix().encode(errors="replace").decode()
        try:
            take = load_take(path)
        except (FovealError, OSError) as error:
            self.unread.append(str(error).replace(str(path), name))
            return []
        content = hashlib.sha256(take.times_s.tobytes() + take.points.tobytes()).digest()
        if (first := self._names_by_content.setdefault(content, name)) != name:
            self.unread.append(f"{name} is a copy of {first}.")
            return []
        trials = [with_areas(trial, self.choices.area_file) for trial in self._trials_of(take)]
        if not trials:
            self.unread.append(f"{name} has no markers.")
        if not (take.trials or self.choices.markers_as_trials):
            self.taken_whole.append(name)
        errors, measured = MeasuredErrors(take, trials), []
        # A trial is cut from this, which must not look through all the others each time.
        take, participant = replace(take, trials=[]), None
        for trial in trials:
            gaze = TrialGaze(take, trial)
            # A participant is named once, and stays until the profile is another's.
            stays = gaze.span.main_state.profile.name == participant
            participant = trial.participant or (participant if stays else None)
            measured.append((self._measure(gaze, participant or name.rpartition(".")[0], name, errors), gaze))
        self.trials += [trial for trial, _ in measured]
        return measured

    def exclude_participants(self) -> None:
        for trials in self.by_participant().values():
            if self.choices.rules.against_participant([trial.exclusion for trial in trials]):
                for trial in trials:
                    trial.exclusion = trial.exclusion or "participant"

    def _trials_of(self, take: RecordingData) -> list[Trial]:
        if self.choices.markers_as_trials:
            spans_s = pairwise([*(marker.time_s for marker in take.markers), take.to_s])
            marked = enumerate(zip(take.markers, spans_s, strict=True), 1)
            return [
                Trial(n, from_s, max(to_s, from_s), stimulus=each.text)
                for n, (each, (from_s, to_s)) in marked
            ]
        return take.trials or [Trial(1, take.from_s, take.to_s)]

    def _measure(
        self, gaze: TrialGaze, participant: str, recording: str, errors: MeasuredErrors
    ) -> MeasuredTrial:
        trial, span, choices = gaze.trial, gaze.span, self.choices
        state, window_s = span.main_state, min(choices.to_s, trial.duration_s) - choices.from_s
        gaze_s = float(gaze.gaze_s(choices.from_s, choices.to_s).sum())
        loss = max(1 - gaze_s / window_s, 0.0) if window_s > 0 else 1.0
        error_deg, checked_after = errors.around(trial, state.profile)
        exclusion = choices.rules.against_trial(trial, span, error_deg, loss)
        if exclusion is None:
            self.heat.add(participant, gaze)
        self._trial_counts[participant] += 1
        return MeasuredTrial(
            participant=participant,
            number=self._trial_counts[participant],
            recording=recording,
            onset_s=trial.onset_s - span.start_s,
            duration_s=trial.duration_s,
            stimulus=trial.stimulus,
            conditions=trial.conditions,
            codes=trial.codes,
            profile=state.profile,
            warnings=tuple(warning for each in span.states for warning in each.warnings),
            screen_assumed=state.screen_assumed,
            error_deg=error_deg,
            checked_after=checked_after,
            stated_error_deg=float(np.mean(span.errors_deg[span.valid])) if span.viewing else None,
            gaze_s=gaze_s,
            loss=loss,
            looks=gaze.looks(choices.from_s, choices.to_s),
            course_s=gaze.course_s(choices.bin_s),
            rooms=tightest_rooms(trial, span.screen_mm, span.viewing.distance_mm) if span.viewing else [],
            exclusion=exclusion,
        )


def grouped(
    trials: Sequence[MeasuredTrial], key: Callable[[MeasuredTrial], str]
) -> dict[str, list[MeasuredTrial]]:
    groups: dict[str, list[MeasuredTrial]] = {}
    for trial in trials:
        groups.setdefault(key(trial), []).append(trial)
    return groups


def visible_files(folder: Path) -> Iterator[Path]:
    """In it and below it. A Mac leaves a hidden twin of each file that it copies."""
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path
