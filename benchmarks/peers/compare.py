"""Scores Foveal and other trackers on the same input, one after another."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...device import Tracker
from ...device.model import Model
from ..accuracy.run import run_trials
from ..accuracy.trials import Predictions, Trial, score, write_predictions
from ..clip import Clip
from ..machine import Machine
from ..timing import Timing
from .contestant import Contestant, Job, Speed


@dataclass(frozen=True)
class SpeedScore:
    """`times_foveal` is the ratio of mean CPU times: above 1, Foveal is the faster."""

    timing: Timing
    valid_share: float
    times_foveal: float


@dataclass(frozen=True)
class AccuracyScore:
    """`error_percent` is of the screen's diagonal. `times_foveal` is above 1 where Foveal's is less."""

    error_percent: float
    valid_share: float
    times_foveal: float


@dataclass(frozen=True)
class ClipScores:
    clip: str
    trackers: dict[str, SpeedScore]


@dataclass(frozen=True)
class Comparison:
    """`accuracy` is by protocol and then by tracker. A tracker that cannot take a protocol is missing."""

    machine: Machine
    versions: dict[str, str]
    backend: str
    weights_id: str
    speed: list[ClipScores]
    accuracy: dict[str, dict[str, AccuracyScore]]


def compare(
    find_peers: Callable[[], Sequence[Contestant]],
    videos: Sequence[Path | None],
    trials: Sequence[Trial],
    *,
    backend: str,
    model: Path | None,
    min_frames: int,
    output: Path,
    announce: Callable[[str], None],
) -> Comparison:
    """Each tracker's predictions are written into `output`. A video of None is the demo clip.

    `find_peers` may take minutes to install them, so it is called only once the input has proved good.
    """
    foveal = Contestant.foveal(backend, model)
    peer_trials = _open_to_peers(trials)
    # Not in the system's temporary folder, which may be held in memory.
    with tempfile.TemporaryDirectory(prefix=".frames-", dir=output) as folder:
        job = Job(Path(folder).absolute())
        clip_names = []
        for clip in map(Clip.open, videos):
            job.add_clip(clip, min_frames)
            clip_names.append(clip.name)
        job.add_trials(peer_trials)
        contestants = [foveal, *find_peers()]
        results = {}
        for contestant in contestants:
            announce(f"Running {contestant.name}")
            results[contestant.name] = contestant.run(job)

    attempts: dict[str, tuple[Sequence[Trial], Predictions]] = {}
    if trials:
        announce("Scoring Foveal on the trials")
        run = run_trials(trials, lambda setup: Tracker(setup=setup, model=model, backend=backend))
        attempts[foveal.name] = (trials, run.predictions)
    if peer_trials:
        attempts |= {
            peer.name: (peer_trials, results[peer.name][1]) for peer in contestants[1:] if peer.gives_gaze
        }
    for name, attempt in attempts.items():
        write_predictions(output / f"{name.lower()}-predictions.csv", *attempt)

    return Comparison(
        Machine.describe(),
        {contestant.name: contestant.version for contestant in contestants},
        backend,
        Model.open(model).weights_id,
        [
            ClipScores(
                clip_name, _score_speed({name: speeds[index] for name, (speeds, _) in results.items()})
            )
            for index, clip_name in enumerate(clip_names)
        ],
        _score_accuracy(attempts),
    )


def _open_to_peers(trials: Sequence[Trial]) -> list[Trial]:
    """Whole protocols with two targets or more. From fewer, a regression learns only a constant."""
    closed = {trial.protocol for trial in trials if len({each.target for each in trial.calibration}) < 2}
    return [trial for trial in trials if trial.protocol not in closed]


def _score_speed(speeds: dict[str, Speed]) -> dict[str, SpeedScore]:
    """Foveal comes first."""
    foveal_ms = next(iter(speeds.values())).timing.cpu_mean_ms
    return {
        name: SpeedScore(speed.timing, speed.valid_share, speed.timing.cpu_mean_ms / foveal_ms)
        for name, speed in speeds.items()
    }


def _score_accuracy(
    attempts: dict[str, tuple[Sequence[Trial], Predictions]],
) -> dict[str, dict[str, AccuracyScore]]:
    """Foveal comes first, and attempts every protocol."""
    scores: dict[str, dict[str, AccuracyScore]] = {}
    foveal_errors: dict[str, float] = {}
    for name, (trials, predictions) in attempts.items():
        for protocol, error in score(trials, predictions).items():
            answered = [
                (trial.name, picture.name) in predictions
                for trial in trials
                if trial.protocol == protocol
                for picture in trial.test
            ]
            ratio = error / foveal_errors.setdefault(protocol, error)
            scores.setdefault(protocol, {})[name] = AccuracyScore(error, sum(answered) / len(answered), ratio)
    return scores
