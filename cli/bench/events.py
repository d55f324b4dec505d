"""`foveal bench events`."""

from pathlib import Path

import click

from ..options import model_options, needs_extra, sources_option


@click.command(epilog="Example: foveal bench events --people 2")
@click.option("--people", type=click.IntRange(1, 1000), default=8, show_default=True)
@sources_option
@model_options
@needs_extra("train")
def command(people: int, sources: Path | None, backend: str, model: Path | None) -> None:
    """Score fixation and blink detection on rendered people. Needs the train extra."""
    from ...benchmarks.events.measure import measure_events
    from ...benchmarks.events.scores import format_scores
    from ...device import Tracker
    from ...training.assets.pack import Assets, prepare_assets
    from ...training.render.studio import Studio

    studio = Studio(Assets.load(prepare_assets(sources)))
    scores = measure_events(studio, lambda setup: Tracker(setup=setup, model=model, backend=backend), people)
    click.echo(format_scores(scores))
