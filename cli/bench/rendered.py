"""`foveal bench rendered`."""

from pathlib import Path

import click

from ..options import model_options, needs_extra, sources_option


@click.command(epilog="Example: foveal bench rendered --people 16")
@click.option("--people", type=click.IntRange(1, 10_000), default=64, show_default=True)
@sources_option
@model_options
@needs_extra("train")
def command(people: int, sources: Path | None, backend: str, model: Path | None) -> None:
    """Score the tracker on rendered people, by condition. Needs the train extra."""
    from ...benchmarks.accuracy.rendered import SETUP, format_errors, measure_rendered
    from ...device import Tracker
    from ...training.assets.pack import Assets, prepare_assets
    from ...training.render.studio import Studio

    tracker = Tracker(setup=SETUP, model=model, backend=backend)
    studio = Studio(Assets.load(prepare_assets(sources)))
    click.echo(format_errors(measure_rendered(studio, tracker, people)))
