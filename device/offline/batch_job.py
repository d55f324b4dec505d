"""One participant of a batch: from a video and its logs to a profile and a recording."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ...calibration.geometry import Setup
from ...calibration.routine.plan import Plan
from ...calibration.store import SUFFIX
from ...common.errors import FovealError
from ..stream.messages import Message, Notice
from ..stream.recording import RecordingFile
from ..stream.recording_reader import read_recording
from ..stream.trials import TrialEnd, TrialKeeper, TrialStart
from ..tracker import Tracker
from .batch_manifest import Job, read_trial_log
from .dot_log import read_dot_log
from .gaze_table import Outputs, track_source
from .video_calibration import Video, assumed_screen_mm, calibrate_from_video

# How long eyes usually take to reach a dot that has jumped, and how far they trail one that glides.
_REACTION_S, _PURSUIT_LAG_S = 0.25, 0.1


@dataclass(frozen=True)
class Outcome:
    """A row of the quality table. If there is a `problem`, nothing else is known."""

    problem: str | None = None
    accuracy_deg: float | None = None
    error_share: float | None = None
    rms_s2s_deg: float | None = None
    targets_used: int | None = None
    targets_shown: int | None = None
    delay_s: float | None = None
    trial_offset_s: float | None = None
    frames: int | None = None
    loss: float | None = None
    warnings: str | None = None


def recording_path(output: Path, participant: str) -> Path:
    return output / f"{participant}.csv"


def profile_path(output: Path, participant: str) -> Path:
    return output / "profiles" / f"{participant}{SUFFIX}"


def run_job(job: Job, output: Path) -> Outcome:
    """The recording takes its place whole, and last."""
    recipe, name = job.recipe, job.participant
    log, plan = read_dot_log(job.dots, recipe.screen_px, name), Plan.choose(eye=recipe.eye)
    trials = read_trial_log(job.trials, name) if job.trials else []
    screen_assumed = "screen_mm" not in recipe.setup
    setup = Setup(**{"screen_mm": assumed_screen_mm(recipe.screen_px), **recipe.setup})
    tracker = Tracker(setup=setup, **recipe.network)
    result = calibrate_from_video(
        tracker, Video(job.video, recipe.rotate, recipe.flip), log, plan, recipe.delay_s, screen_assumed
    )
    assert result.fit is not None
    warnings = list(result.warnings)
    offset_s = recipe.trial_offset_s
    if offset_s is None:
        reaction_s = _PURSUIT_LAG_S if result.moving else _REACTION_S
        offset_s = result.delay_s - reaction_s if job.task_video == job.video else 0.0

    with TemporaryDirectory(prefix=".", dir=output) as scratch:
        tracked, finished = Path(scratch, "tracked.csv"), Path(scratch, "finished.csv")
        counts = track_source(
            # One that has followed the eyes to the video's middle cannot go back to its start.
            Tracker(profile=result.fit.profile, **recipe.network),
            str(job.task_video),
            Outputs(recording=tracked),
            given_setup={},
            profile_name=name,
            rotate=recipe.rotate,
            # The calibration has shown that this video is the right way round.
            mirrored=bool(recipe.flip) if job.task_video == job.video else recipe.flip,
            warn=warnings.append,
        )
        with closing(RecordingFile(finished)) as file:
            for message in _with_trials(read_recording(tracked), trials, offset_s, warnings.append):
                file.write(message)
        result.fit.profile.save(profile_path(output, name))
        finished.replace(recording_path(output, name))
    measures = result.quality and result.quality.mean
    return Outcome(
        accuracy_deg=measures and measures.accuracy_deg,
        error_share=result.error_share,
        rms_s2s_deg=measures and measures.rms_s2s_deg,
        targets_used=result.fit.targets_used,
        targets_shown=result.shown_count,
        delay_s=result.delay_s,
        trial_offset_s=offset_s if trials else None,
        frames=counts.total(),
        loss=1 - counts[None] / counts.total(),
        warnings=" ".join(dict.fromkeys(warnings)) or None,
    )


def _with_trials(
    messages: Iterator[Message],
    trials: Sequence[tuple[TrialStart, TrialEnd]],
    offset_s: float,
    warn: Callable[[str], None],
) -> Iterator[Message]:
    keeper, first_s = TrialKeeper(), 0.0
    for message in messages:
        if isinstance(message, Notice) and message.type == "recording":
            first_s = message.body["time_s"]
        if isinstance(message, Notice) and message.type == "end":
            _check_filmed(trials, offset_s, (first_s, message.body["time_s"]), warn)
            for start, end in trials:
                yield from keeper.start(replace(start, time_s=round(start.time_s + offset_s, 6)))
                yield from keeper.end(replace(end, time_s=round(end.time_s + offset_s, 6)))
        yield message


def _check_filmed(
    trials: Sequence[tuple[TrialStart, TrialEnd]],
    offset_s: float,
    video_s: tuple[float, float],
    warn: Callable[[str], None],
) -> None:
    spans_s = [(start.time_s + offset_s, end.time_s + offset_s) for start, end in trials]
    if not (missed := sum(to_s <= video_s[0] or from_s >= video_s[1] for from_s, to_s in spans_s)):
        return
    if missed == len(trials):
        raise FovealError(
            f"The trials run from {spans_s[0][0]:.1f} s to {spans_s[-1][1]:.1f} s, but the video ends at "
            f"{video_s[1]:.1f} s. Give a trial_offset_s, or end the times' names with _ms if they are that."
        )
    warn(f"The video misses {missed} of the {len(trials)} trials.")
