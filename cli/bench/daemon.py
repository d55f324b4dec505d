"""`foveal bench daemon`."""

from pathlib import Path

import click

from ..options import model_options, needs_extra

_LONG_RUN_FRAMES = 200_000


@click.command(epilog="Example: foveal bench daemon --long")
@click.option(
    "--seconds",
    type=click.IntRange(1, 3600),
    default=30,
    show_default=True,
    help="How long to measure with one client, and again with fifty.",
)
@click.option("--long", is_flag=True, help="Also watch the memory over 200,000 frames: about seven minutes.")
@model_options
@needs_extra("bench")
def command(seconds: int, long: bool, backend: str, model: Path | None) -> None:
    """Measure the daemon's delay, processor time and memory."""
    from ...benchmarks.daemon import format_daemon, measure_daemon

    click.echo(format_daemon(measure_daemon(seconds, _LONG_RUN_FRAMES if long else 0, model, backend)))
