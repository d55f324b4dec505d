"""`foveal bench camera`."""

import sys
from functools import partial
from pathlib import Path

import click

from ..options import EXISTING_FILE, model_options, needs_extra
from .options import frames_option, output_option


@click.command(epilog="Example: foveal bench camera --video desk.mp4 --peers")
@click.option("--video", type=EXISTING_FILE, help="A video of a face.  [default: the demo clip]")
@click.option(
    "--peers", is_flag=True, help="Also time the other trackers, as `foveal bench peers` installs them."
)
@frames_option
@output_option("foveal-camera")
@model_options
@needs_extra("bench")
def command(
    video: Path | None, peers: bool, min_frames: int, output: Path, backend: str, model: Path | None
) -> None:
    """Time the whole way from a camera's bytes to the sample."""
    from ...benchmarks.camera import format_camera, measure_camera
    from ...benchmarks.peers.install import PEERS
    from ...benchmarks.report import save_report

    announce = partial(click.echo, err=True)
    output.mkdir(parents=True, exist_ok=True)
    report = measure_camera(
        video,
        lambda: [peer.install(Path(sys.executable), announce) for peer in PEERS.values() if peers],
        backend=backend,
        model=model,
        min_frames=min_frames,
        output=output,
        announce=announce,
    )
    click.echo(format_camera(report) + "\n")
    click.echo(save_report(report, None, output / "camera"))
