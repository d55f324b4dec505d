"""`foveal bench daemon`."""

from pathlib import Path

import click

from ..options import EXISTING_FILE, model_options, needs_extra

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
@click.option(
    "--buffer",
    "buffer_kind",
    # The keys of benchmarks.buffers.BUFFER_KINDS, which is too slow to import for `--help`.
    type=click.Choice(["mjpg", "mjpg-restarts", "yuyv", "pi"]),
    default="mjpg",
    show_default=True,
    help="What the camera sends.",
)
@click.option("--video", type=EXISTING_FILE, help="A video of a face.  [default: the demo clip]")
@model_options
@needs_extra("bench")
def command(
    seconds: int, long: bool, buffer_kind: str, video: Path | None, backend: str, model: Path | None
) -> None:
    """Measure the daemon's delay, processor time and memory."""
    from ...benchmarks.daemon import format_daemon, measure_daemon

    click.echo(
        format_daemon(
            measure_daemon(seconds, _LONG_RUN_FRAMES if long else 0, model, backend, buffer_kind, video)
        )
    )
