"""`foveal bench smoothing`."""

from pathlib import Path
from typing import Any

import click

from ..options import EXISTING_FILE, model_options, setup_from, setup_options


@click.command(epilog="Example: foveal bench smoothing pursuit.mp4 --screen-mm 597x336")
@click.argument("videos", metavar="VIDEO...", type=EXISTING_FILE, nargs=-1, required=True)
@setup_options
@model_options
def command(videos: tuple[Path, ...], backend: str, model: Path | None, **setup_flags: Any) -> None:
    """Measure jitter and lag, uncalibrated. Beside each video, a CSV of its name has the dot's x and y."""
    from ...benchmarks.smoothing import format_smoothing, measure_smoothing, track_pursuit
    from ...device import Tracker

    setup = setup_from(setup_flags)
    pursuits = [track_pursuit(video, Tracker(setup=setup, model=model, backend=backend)) for video in videos]
    click.echo(format_smoothing(measure_smoothing(pursuits, setup.screen_mm)))
