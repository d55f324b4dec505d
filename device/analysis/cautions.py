"""What a reader must know before trusting a span of a recording. The report and BIDS say the same."""

from collections.abc import Iterator
from itertools import pairwise

from .history import ProfileInUse
from .take import RecordingData

MAX_CAUTIONS = 20


def cautions(take: RecordingData) -> list[str]:
    found = [*_of_changes(take), *_of_the_tracker(take)]
    found += [text for profile in take.profiles for text in _of_profile(take, profile)]
    found = list(dict.fromkeys(found))
    more = [f"There are {len(found) - MAX_CAUTIONS} more warnings."] if len(found) > MAX_CAUTIONS else []
    return found[:MAX_CAUTIONS] + more


def _of_changes(take: RecordingData) -> Iterator[str]:
    for before, after in pairwise(take.states):
        if before.profile != after.profile:
            when = f"at {after.from_s - take.start_s:.1f} s"
            yield f"The calibration changed {when}. Before: {before.profile}. After: {after.profile}."
    if len({state.setup.screen_mm for state in take.states}) > 1:
        yield "The screen's size changed on the way, so some angles are wrong."
    if take.screen_assumed:
        yield "The screen's size was assumed, so positions and angles may be wrong."


def _of_the_tracker(take: RecordingData) -> Iterator[str]:
    warned_s: dict[str, float] = {}
    for state, lasted_s in zip(take.states, take.seconds_in_each_state(), strict=True):
        for warning in state.warnings or (() if state.fits else ("The profile does not fit.",)):
            warned_s[warning] = warned_s.get(warning, 0.0) + lasted_s
    for warning, total_s in warned_s.items():
        yield f"For {total_s:.1f} s of {take.duration_s:.1f} s, the tracker warned: {warning}"


def _of_profile(take: RecordingData, profile: ProfileInUse) -> Iterator[str]:
    if not profile.calibrated:
        when = " for part of the time" if len(take.profiles) > 1 else ""
        yield f"The tracker was not calibrated{when}, so gaze may be off by many degrees."
    for run in take.history.failures_under(profile):
        if profile.calibrated and run.time_s < take.to_s:
            whose = f" for {run.profile_name}" if run.profile_name else ""
            when = f"at {run.time_s - take.start_s:.1f} s"
            yield f"A calibration{whose} failed {when}, so the earlier profile stayed in use: {profile}."
    for check in take.history.checks_of(profile):
        if not check.passed:
            when = f"at {check.time_s - take.start_s:.1f} s"
            yield f"A check {when} failed: gaze was {check.accuracy_deg:.1f}° from its targets."
