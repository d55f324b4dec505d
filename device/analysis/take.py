"""A whole recording in memory, with its samples as arrays."""

from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...calibration.geometry import Setup
from ...calibration.quality import Measures, Viewing
from ...common.arrays import Array
from ...common.errors import FovealError
from ..stream.events import BlinkEvent, FixationEvent
from ..stream.messages import Gaze, Marker
from ..stream.recording_reader import read_recording

MAX_RECORDING_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Calibration:
    """A run that passed. `scores` has each validation target's own measures, and `mean` their average."""

    time_s: float
    mean: Measures | None
    scores: list[tuple[tuple[float, float], Measures]]


@dataclass(frozen=True)
class ProfileInUse:
    """`validation` is the profile's own, which may be from long before the recording."""

    from_s: float
    calibrated: bool
    validation: Measures | None


@dataclass(frozen=True)
class RecordingData:
    """Times are the daemon's. The screen is as it was at the recording's end.

    Attributes:
        start_s: When the recording began. What is shown to people counts from here.
        points: A row of x and y for each sample, NaN unless it is valid.
        viewing: None if the eyes were never seen.
        screen_assumed: Nobody had given the screen's size, so angles may be wrong.
        profiles: The one in use at the start, and each that replaced it.
    """

    start_s: float
    foveal_version: str
    times_s: Array
    points: Array
    reasons: Array
    fixations: list[FixationEvent]
    blinks: list[BlinkEvent]
    markers: list[Marker]
    calibrations: list[Calibration]
    viewing: Viewing | None
    screen_mm: tuple[float, float]
    screen_assumed: bool
    profiles: list[ProfileInUse]
    nominal_rate_hz: float | None

    @property
    def validation(self) -> Measures | None:
        return self.profiles[-1].validation

    @property
    def valid(self) -> Array:
        return ~np.isnan(self.points[:, 0])

    @property
    def step_s(self) -> float:
        """The usual time from one sample to the next."""
        return float(np.median(np.diff(self.times_s)))

    @property
    def duration_s(self) -> float:
        """The last sample lasts a step too, as in ETDQualitizer."""
        return float(self.times_s[-1] - self.times_s[0]) + self.step_s

    def between(self, from_s: float, to_s: float) -> Self:
        """The samples, and the events that begin, in this span of the time since the start."""
        low_s, high_s = self.start_s + from_s, self.start_s + to_s
        kept = slice(*np.searchsorted(self.times_s, (low_s, high_s)))
        if len(self.times_s[kept]) < 2:
            raise FovealError(
                f"There are not two samples from {from_s:g} s to {to_s:g} s. "
                f"The recording lasts {self.times_s[-1] - self.start_s:.1f} s."
            )
        events = {
            name: [event for event in getattr(self, name) if low_s <= event.time_s < high_s]
            for name in ("fixations", "blinks", "markers")
        }
        arrays = {name: getattr(self, name)[kept] for name in ("times_s", "points", "reasons")}
        changes_s = [profile.from_s for profile in self.profiles[1:]]
        first, last = np.searchsorted(changes_s, arrays["times_s"][[0, -1]])
        return replace(self, **events, **arrays, profiles=self.profiles[first : last + 1])


def load_take(path: Path) -> RecordingData:
    if path.stat().st_size > MAX_RECORDING_BYTES:
        raise FovealError(f"{path} is larger than the {MAX_RECORDING_BYTES >> 20} MB that can be analysed.")
    by_class: dict[type, list[Any]] = {Gaze: [], FixationEvent: [], BlinkEvent: [], Marker: []}
    notices: list[Any] = []
    for message in read_recording(path):
        by_class.get(type(message), notices).append(message)
    if len(by_class[Gaze]) < 2:
        raise FovealError(f"{path} holds fewer than two samples.")
    try:
        return _assemble(by_class, notices)
    except (LookupError, TypeError, ValueError) as error:
        raise FovealError(f"{path}: its status or calibration rows are missing or damaged.") from error


def _assemble(by_class: dict[type, list[Any]], notices: list[Any]) -> RecordingData:
    start, samples = notices[0].body, by_class[Gaze]
    statuses, results = ([n.body for n in notices if n.type == kind] for kind in ("status", "calibration"))
    status, setup = statuses[-1], Setup(**statuses[-1]["setup"])
    eyes_mm = [(s.head_x_mm, s.head_y_mm, s.head_z_mm) for s in samples if s.valid]
    rates_hz = [rate for status in statuses if (rate := status["camera"]["nominal_rate_hz"])]
    return RecordingData(
        start_s=float(start["time_s"]),
        foveal_version=str(start["foveal_version"]),
        times_s=np.array([sample.time_s for sample in samples]),
        points=np.array([(s.x, s.y) if s.valid else (None, None) for s in samples], float),
        reasons=np.array([sample.reason or "" for sample in samples], object),
        fixations=by_class[FixationEvent],
        blinks=by_class[BlinkEvent],
        markers=sorted(by_class[Marker], key=lambda marker: marker.time_s),
        calibrations=[_calibration(result) for result in results if result["passed"]],
        viewing=Viewing.of(setup, eyes_mm) if eyes_mm else None,
        screen_mm=setup.screen_mm,
        screen_assumed=status["screen"]["origin"] == "assumed",
        profiles=[_profile_in_use(next(alike)) for _, alike in groupby(statuses, _which_calibration)],
        nominal_rate_hz=float(rates_hz[-1]) if rates_hz else None,
    )


def _which_calibration(status: dict[str, Any]) -> float | None:
    """The time of the profile's last session tells it from any other, and from its earlier self."""
    return status["profile"].get("time_unix_s")


def _profile_in_use(status: dict[str, Any]) -> ProfileInUse:
    calibrated, validation = status["profile"]["calibrated"], status["profile"].get("validation")
    return ProfileInUse(float(status["time_s"]), bool(calibrated), validation and _measures(validation))


def _calibration(result: dict[str, Any]) -> Calibration:
    after = result["after"] or {"mean": None, "targets": []}
    scores = [
        ((float(score["target"][0]), float(score["target"][1])), _measures(score["measures"]))
        for score in after["targets"]
    ]
    return Calibration(float(result["time_s"]), after["mean"] and _measures(after["mean"]), scores)


def _measures(stored: dict[str, Any]) -> Measures:
    values: list[Any] = [stored[name] for name in Measures.__dataclass_fields__]
    return Measures(*(value and float(value) for value in values))
