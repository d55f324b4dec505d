"""`foveal bench clicks`."""

from pathlib import Path

import click

from ..options import EXISTING_FILE, model_options


@click.command(epilog="Example: foveal bench clicks trials.csv")
@click.argument("trials_path", metavar="TRIALS.csv", type=EXISTING_FILE)
@click.option("--clicks", type=click.IntRange(1), default=100, show_default=True, help="At most this many.")
@click.option(
    "--stray-share",
    type=click.FloatRange(0, 1),
    default=0.2,
    show_default=True,
    help="The share of clicks that land anywhere on the screen, whatever the eyes look at.",
)
@model_options
def command(trials_path: Path, clicks: int, stray_share: float, backend: str, model: Path | None) -> None:
    """Measure what learning from clicks gains on a later day, from a trial set's `later` trials."""
    from ...benchmarks.accuracy.trials import read_trials
    from ...benchmarks.clicks import format_replays, replay_clicks
    from ...common.errors import FovealError
    from ...device import Tracker

    replays = replay_clicks(
        read_trials(trials_path),
        lambda setup: Tracker(setup=setup, model=model, backend=backend),
        clicks,
        stray_share,
    )
    if not any(replays.values()):
        raise FovealError(
            f"{trials_path} has no two `later` trials of one person at one screen that calibrate."
        )
    click.echo(format_replays(replays))
