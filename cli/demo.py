"""`foveal demo`."""

from pathlib import Path

import click

from .options import model_options


@click.command(epilog="Example: foveal demo --output demo.png")
@click.option(
    "--output",
    default="foveal-demo.png",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to save the picture of targets and gaze, as a PNG. It is replaced.",
)
@model_options
def command(output: Path, backend: str, model: Path | None) -> None:
    """Calibrate and track on a bundled clip. No camera needed."""
    from ..device import Tracker
    from ..device.offline.demo import SETUP, run_demo, save_picture

    if output.suffix.lower() != ".png":
        raise click.UsageError("The name of --output must end in .png.")
    click.echo("The face in this clip is synthetic: a rendered person who was not trained on.")
    result = run_demo(Tracker(setup=SETUP, model=model, backend=backend))
    click.echo(
        f"Calibrated on {result.calibration_targets} targets, then tracked {len(result.targets)} frames "
        f"at other targets while the head moved ({result.frame_ms:.1f} ms a frame)."
    )
    for name, track in (("before", result.before), ("after", result.after)):
        click.echo(
            f"  Error {name + ' calibration:':20}{track.error_mm:3.0f} mm = {track.error_deg:.1f} degrees "
            f"= {100 * track.error_mm / SETUP.diagonal_mm:.1f}% of the screen's diagonal"
        )
    click.echo(f"  Frames without gaze: {result.after.left_out}")
    save_picture(result, output)
    click.echo(f"Saved {output}. Real faces are harder: the README gives their figures.")
