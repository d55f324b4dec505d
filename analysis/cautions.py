"""What a reader must know before trusting the group's result."""

from collections.abc import Iterator
from statistics import median

from ..common.names import listed, look_alikes
from ..device.analysis.history import ProfileInUse
from ..device.analysis.trial import code_text
from .area_file import EVERY_STIMULUS, entries_for
from .crowding import crowding_warnings
from .looks import MAX_BINS
from .study import Study

_MAX_TRACKER_WARNINGS = 5


def study_cautions(study: Study) -> Iterator[str]:
    kept, choices = study.kept, study.choices
    if not kept:
        yield "Every trial was excluded, so there is no group result. The table of participants says why."
    if study.unread:
        yield f"Files that were not used: {len(study.unread)}. {' '.join(study.unread[:3])}"
    if not any(trial.looks for trial in study.trials):
        yield "No trial has an area of interest. Give them with --areas."
    shown = {entry for trial in study.trials for entry in entries_for(trial.stimulus)}
    if unused := [each for each in choices.area_file if each not in {*shown, EVERY_STIMULUS}]:
        yield f"The table of areas names stimuli that no trial showed: {listed(unused)}."
    if any(trial.duration_s > MAX_BINS * choices.bin_s for trial in kept if trial.looks):
        yield f"Looks over time end at {MAX_BINS * choices.bin_s:g} s. Give a larger --bin-s to see more."
    yield from _of_recordings(study)
    yield from _of_names(study)
    yield from _of_areas(study)
    yield from _of_profiles(study)


def _of_names(study: Study) -> Iterator[str]:
    trials = study.trials
    names = {
        "participants": [trial.participant for trial in trials],
        "stimuli": [trial.stimulus or "" for trial in trials],
        "areas": [area for trial in trials for area in trial.looks],
        "conditions": [name for trial in trials for name in trial.conditions],
    }
    for trial in trials:
        for name, code in trial.conditions.items():
            names.setdefault(f"values of {name}", []).append(code_text(code) or "")
    for kind, own in names.items():
        if alike := [" and ".join(map(repr, group[:3])) for group in look_alikes(own)]:
            yield f"These {kind} are written almost alike, but count as different: {listed(alike)}."


def _of_recordings(study: Study) -> Iterator[str]:
    if 0 < len(study.taken_whole) < len(study.trials):
        yield f"Each recording without trials counts as a participant: {listed(study.taken_whole)}."
    # Two people may have been given one name.
    counts = {name: len({trial.recording for trial in own}) for name, own in study.by_participant().items()}
    fewest = min(counts.values(), default=0)
    if names := [name for name, count in counts.items() if count > fewest]:
        yield f"These have more recordings than others, and each counts as one person: {listed(names)}."


def _of_areas(study: Study) -> Iterator[str]:
    kept = study.kept
    measured_deg = [trial.error_deg for trial in kept if trial.error_deg is not None]
    errors_deg = measured_deg or [trial.stated_error_deg for trial in kept if trial.stated_error_deg]
    if errors_deg:
        rooms = [room for trial in kept for room in trial.rooms]
        yield from crowding_warnings(
            rooms, median(errors_deg), "measured" if measured_deg else "tracker's stated"
        )


def _of_profiles(study: Study) -> Iterator[str]:
    kept = study.kept
    users: dict[ProfileInUse, dict[str, None]] = {}
    warned: dict[str, list[str]] = {}
    for trial in kept:
        users.setdefault(trial.profile, {})[trial.participant] = None
        for warning in trial.warnings:
            warned.setdefault(warning, []).append(trial.participant)
    for profile, names in users.items():
        if profile.calibrated and len(names) > 1:
            yield f"{listed(names)} count as separate people, but share one profile: {profile}."
    for warning, names in list(warned.items())[:_MAX_TRACKER_WARNINGS]:
        yield f"For {listed(names)}, the tracker warned: {warning}"
    if names := [trial.participant for trial in kept if trial.screen_assumed]:
        yield f"The screen's size was assumed for {listed(names)}, so their angles are rough."
    if names := [trial.participant for trial in kept if not trial.checked_after]:
        yield f"No check follows {len(names):,} of the trials, so drift would go unseen: {listed(names)}."
