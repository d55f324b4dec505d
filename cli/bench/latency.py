"""`foveal bench latency`."""

import os
from pathlib import Path

import click

from ..options import EXISTING_FILE, model_options, needs_extra
from .options import frames_option, output_option

_THREAD_COUNTS = (1, 2, 4)


@click.command(epilog="Example: foveal bench latency --threads 1")
@click.option(
    "--source", type=EXISTING_FILE, metavar="VIDEO", help="A video of a face.  [default: the demo clip]"
)
@click.option(
    "--threads",
    "thread_counts",
    type=click.IntRange(1, 64),
    multiple=True,
    help="A thread count to try. May be repeated.  [default: 1, 2 and 4, as far as there are cores]",
)
@frames_option
@output_option("foveal-latency")
@model_options
@needs_extra("bench")
def command(
    source: Path | None,
    thread_counts: tuple[int, ...],
    min_frames: int,
    output: Path,
    backend: str,
    model: Path | None,
) -> None:
    """Time each stage and the whole tracker on this machine.

    Every backend and precision is timed. --backend chooses the one for the stages and the frame sizes.
    """
    from ...benchmarks.clip import Clip
    from ...benchmarks.latency.measure import measure_latency
    from ...benchmarks.latency.report import draw_latency, format_latency
    from ...benchmarks.report import save_report

    clip = Clip.open(source)
    output.mkdir(parents=True, exist_ok=True)
    counts = sorted(set(thread_counts)) or [
        count for count in _THREAD_COUNTS if count <= (os.cpu_count() or 1)
    ]
    report = measure_latency(clip, model, backend, counts, min_frames)
    click.echo(format_latency(report) + "\n")
    click.echo(save_report(report, draw_latency, output / "latency"))
