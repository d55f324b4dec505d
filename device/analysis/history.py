"""Whose calibration a recording was made with at each moment, and how good it was."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import PureWindowsPath
from typing import Any

from ...calibration.geometry import Setup
from ...calibration.quality import Measures
from ...calibration.store import SUFFIX
from ...common.plane import Point

# A new profile is in use once its run ends, but the status that says so waits for the daemon's next tick.
_STATUS_LAG_S = 0.5


@dataclass(frozen=True)
class Calibration:
    """A run of the routine. `scores` has each validation target's own measures, and `mean` their average."""

    time_s: float
    mean: Measures | None
    scores: list[tuple[Point, Measures]]
    profile_name: str | None
    is_check: bool
    passed: bool
    failure: str | None

    @property
    def accuracy_deg(self) -> float | None:
        return self.mean and self.mean.accuracy_deg


@dataclass(frozen=True)
class ProfileInUse:
    """One calibration of one person. Equal ones are the same, even in different recordings.

    Attributes:
        time_unix_s: That of its last session. None if the tracker was not calibrated.
        validation: The profile's own, which may be from long before the recording.
    """

    name: str | None
    time_unix_s: float | None
    calibrated: bool
    validation: Measures | None = field(compare=False)

    @property
    def accuracy_deg(self) -> float | None:
        return self.validation and self.validation.accuracy_deg

    @property
    def date(self) -> datetime | None:
        return None if self.time_unix_s is None else datetime.fromtimestamp(self.time_unix_s, UTC)

    def __str__(self) -> str:
        if not self.calibrated:
            return f"{self.name}, not calibrated" if self.name else "no profile"
        when = f", calibrated on {self.date:%Y-%m-%d at %H:%M} UTC" if self.date else ""
        return f"{self.name or 'an unnamed profile'}{when}"


@dataclass(frozen=True)
class State:
    """What the status said from `from_s` until the next state."""

    from_s: float = field(compare=False)
    profile: ProfileInUse
    warnings: tuple[str, ...]
    fits: bool
    setup: Setup
    screen_assumed: bool


@dataclass
class History:
    """`runs` are all of the recording's that were not cancelled, each with the profile that it found."""

    states: list[State] = field(default_factory=list)
    runs: list[tuple[Calibration, ProfileInUse]] = field(default_factory=list)

    def add_status(self, status: dict[str, Any]) -> None:
        stored = status["profile"]
        made_s, validation = stored.get("time_unix_s"), stored.get("validation")
        profile = ProfileInUse(
            _short_name(stored.get("name")),
            made_s and datetime.fromtimestamp(made_s, UTC).timestamp(),
            bool(stored["calibrated"]),
            validation and _measures(validation),
        )
        state = State(
            float(status["time_s"]),
            profile,
            tuple(map(str, stored.get("warnings", ()))),
            stored.get("fits") is not False,
            Setup(**{name: value for name, value in status["setup"].items() if name in _SETUP_FIELDS}),
            status["screen"]["origin"] == "assumed",
        )
        if not self.states:
            self.states.append(state)
        elif state != (last := self.states[-1]):
            made = [run.time_s for run, _ in self.runs[-1:] if run.passed and not run.is_check]
            if made and profile != last.profile and 0 < state.from_s - made[0] < _STATUS_LAG_S:
                state = replace(state, from_s=made[0])
            self.states.append(replace(state, from_s=max(state.from_s, last.from_s)))

    def add_run(self, result: dict[str, Any]) -> None:
        if result.get("cancelled"):
            return
        after = result["after"] or {"mean": None, "targets": []}
        scores = [
            ((float(score["target"][0]), float(score["target"][1])), _measures(score["measures"]))
            for score in after["targets"]
        ]
        run = Calibration(
            float(result["time_s"]),
            after["mean"] and _measures(after["mean"]),
            scores,
            _short_name(result.get("profile")),
            result.get("mode") == "check",
            bool(result["passed"]),
            result.get("failure") and str(result["failure"]),
        )
        self.runs.append((run, self.states[-1].profile))

    def run_that_made(self, profile: ProfileInUse) -> Calibration | None:
        """None unless its validation is in the recording."""
        made = (run for run, _ in self.runs if run.passed and not run.is_check and run.mean)
        return next((run for run in made if run.mean == profile.validation), None)

    def checks_of(self, profile: ProfileInUse) -> list[Calibration]:
        return [
            run
            for run, found in self.runs
            if run.is_check and found == profile and run.profile_name in (None, profile.name)
            if run.accuracy_deg is not None
        ]

    def failures_under(self, profile: ProfileInUse) -> list[Calibration]:
        """The calibrations that did not replace it."""
        return [run for run, found in self.runs if found == profile and not run.passed and not run.is_check]


_SETUP_FIELDS = frozenset(Setup.__dataclass_fields__)


def _short_name(name: str | None) -> str | None:
    """A profile may have been given by its path, whose folders do not belong in a page or a data set."""
    return name and PureWindowsPath(name).name.removesuffix(SUFFIX)


def _measures(stored: dict[str, Any]) -> Measures:
    values: list[Any] = [stored[name] for name in Measures.__dataclass_fields__]
    return Measures(*(value and float(value) for value in values))
