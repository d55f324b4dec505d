"""`foveal bench pointer`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...common.errors import FovealError
from ..options import EXISTING_FILE, model_options
from ..pointer import dwell_option

if TYPE_CHECKING:
    from ...calibration.geometry import Setup


@click.command(epilog="Example: foveal bench pointer webcam/trials.csv pursuit/*.mp4")
@click.argument("trials_path", metavar="TRIALS.csv", type=EXISTING_FILE)
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--protocol", default="later", show_default=True, help="The trials whose errors are replayed.")
@click.option("--buttons", type=click.IntRange(1, 100_000), default=1000, show_default=True)
@click.option("--minutes", type=click.IntRange(2, 10_000), default=240, show_default=True, help="Of reading.")
@dwell_option
@click.option("--seed", type=int, default=0, show_default=True)
@model_options
def command(
    trials_path: Path,
    videos: tuple[Path, ...],
    protocol: str,
    buttons: int,
    minutes: int,
    dwell_s: float,
    seed: int,
    backend: str,
    model: Path | None,
) -> None:
    """Score the pointer with a simulated user.

    The gaze's errors are replayed from the trials, and the jitter and blinks from the videos.
    """
    from ...benchmarks.accuracy.trials import read_trials
    from ...benchmarks.pointer.measure import format_scores, measure
    from ...benchmarks.pointer.recordings import read_jitter, read_sittings
    from ...device import Tracker

    def make_tracker(setup: "Setup") -> Tracker:
        return Tracker(setup=setup, model=model, backend=backend)

    trials = read_trials(trials_path)
    chosen = [trial for trial in trials if trial.protocol == protocol]
    if not chosen:
        protocols = ", ".join(sorted({trial.protocol for trial in trials}))
        raise FovealError(f"{trials_path} has no protocol {protocol!r}. It has: {protocols}.")
    jitters = [read_jitter(video, make_tracker) for video in videos]
    click.echo(
        format_scores(measure(read_sittings(chosen, make_tracker), jitters, buttons, minutes, dwell_s, seed))
    )
