"""`foveal track`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from .options import model_options, orientation_options, refuse_flags, setup_from, setup_options


@click.command(epilog="Example: foveal track clip.mp4 --profile desk --output gaze.csv")
@click.argument("source")
@click.option(
    "--output",
    metavar="GAZE.csv",
    type=click.Path(dir_okay=False, path_type=Path),
    help="One row a frame.",
)
@click.option(
    "--record",
    metavar="FILE.csv",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new recording, with smoothing, fixations and blinks, for `foveal report` and `foveal bids`.",
)
@click.option("--profile", help="A profile's name or path. Without one, give --screen-mm.")
@click.option(
    "--overlay",
    metavar="OUT.mp4",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also save the frames with the eyes and the gaze drawn on them.",
)
@orientation_options
@click.option(
    "--rate-hz",
    type=float,
    metavar="RATE",
    help="Frames a second, for a folder of frames or a video whose own times are missing or wrong.",
)
@setup_options
@model_options
def command(
    source: str,
    output: Path | None,
    record: Path | None,
    profile: str | None,
    overlay: Path | None,
    rotate: int | None,
    flip: bool | None,
    rate_hz: float | None,
    backend: str,
    model: Path | None,
    **settings: Any,
) -> None:
    """Write the gaze in each frame of a source to a CSV.

    SOURCE is a video, an image, a folder of images, a CSV with an image column, or a camera's
    number or camera:NAME. Ctrl-C ends a camera's recording, and keeps it.
    """
    from tqdm import tqdm

    from ..device import Tracker
    from ..device.offline.gaze_table import Outputs, track_source
    from ..device.sources import PERMISSION_PATIENCE_S, names_camera, prepare_source

    if output is None and record is None:
        raise click.UsageError("Give --output, --record or both.")
    if profile is None:
        tracker = Tracker(setup=setup_from(settings, ", or a --profile"), model=model, backend=backend)
    else:
        refuse_flags(settings | {"fov_deg": None}, "the profile holds the screen and the camera")
        tracker = Tracker(profile=profile, model=model, backend=backend)
    warn = partial(tqdm.write, file=sys.stderr)
    outputs = Outputs(output, record, overlay)
    if names_camera(source):
        prepare_source(source, PERMISSION_PATIENCE_S, warn)
    given_setup = {name: value for name, value in settings.items() if value is not None}
    counts = track_source(
        tracker,
        source,
        outputs,
        given_setup=given_setup,
        profile_name=profile,
        rotate=rotate or 0,
        mirrored=flip,
        rate_hz=rate_hz,
        warn=warn,
    )
    reasons = "".join(f", {count} {reason}" for reason, count in counts.most_common() if reason)
    click.echo(f"Wrote {outputs}: {counts[None]} of {counts.total()} valid{reasons}.", err=True)
