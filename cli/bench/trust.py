"""`foveal bench trust`."""

from pathlib import Path

import click

from ..options import EXISTING_FILE, model_options


@click.command(epilog="Example: foveal bench trust trials.csv")
@click.argument("trials_path", metavar="TRIALS.csv", type=EXISTING_FILE)
@model_options
def command(trials_path: Path, backend: str, model: Path | None) -> None:
    """Measure the stated error after a zoom, a mirror, a squint and other changes to `nine` trials."""
    from ...benchmarks.accuracy.trials import read_trials
    from ...benchmarks.trust import format_trust, measure_trust
    from ...common.errors import FovealError
    from ...device import Tracker

    outcomes = measure_trust(
        read_trials(trials_path), lambda setup: Tracker(setup=setup, model=model, backend=backend)
    )
    if not outcomes:
        raise FovealError(f"{trials_path} has no `nine` trial that calibrates.")
    click.echo(format_trust(outcomes))
