"""`foveal bench analysis`."""

from pathlib import Path

import click

from ..options import needs_extra, sources_option
from .options import output_option

_people_option = click.option("--people", type=click.IntRange(2, 99), default=20, show_default=True)
_HOURS = click.FloatRange(0.001, 24)


@click.group(epilog="Example: foveal bench analysis cost")
def command() -> None:
    """Try `foveal analyse` on made-up studies. Needs the analysis extra."""


@command.command(epilog="Example: foveal bench analysis cost --hours 0.5")
@_people_option
@click.option("--hours", type=_HOURS, default=1.0, show_default=True, help="Of each person's recording.")
@click.option("--report-hours", type=_HOURS, default=10.0, show_default=True)
@output_option("foveal-analysis")
@needs_extra("analysis")
def cost(people: int, hours: float, report_hours: float, output: Path) -> None:
    """Measure time and memory. By default its recordings take 500 MB of the disk."""
    from ...benchmarks.analysis.cost import measure_cost
    from ...benchmarks.machine import Machine

    click.echo(Machine.describe())
    for line in measure_cost(people, hours, report_hours, output):
        click.echo(line)


@command.command(epilog="Example: foveal bench analysis recovery --people 8")
@_people_option
@sources_option
@output_option("foveal-analysis")
@needs_extra("analysis,train")
def recovery(people: int, sources: Path | None, output: Path) -> None:
    """Plant an effect in rendered people, and look for it. Needs the train extra too."""
    from ...benchmarks.analysis.recovery import measure_recovery
    from ...training.assets.pack import Assets, prepare_assets
    from ...training.render.studio import Studio

    for line in measure_recovery(Studio(Assets.load(prepare_assets(sources))), people, output):
        click.echo(line)
