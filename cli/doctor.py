"""`foveal doctor`."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..common.errors import FovealError
from .options import (
    camera_mode_option,
    config_option,
    given_flags,
    model_options,
    orientation_options,
    source_option,
)

if TYPE_CHECKING:
    from ..device.doctor.finding import Finding

_EFFECTS_NOTE = (
    "No check can see camera effects. Turn off Center Stage, automatic framing and Eye Contact, which move\n"
    "the picture or repaint the eyes."
)


@click.command(epilog="Example: foveal doctor --source 1")
@source_option
@camera_mode_option
@orientation_options
@click.option(
    "--seconds", type=click.IntRange(1, 600), default=3, show_default=True, help="How long to watch."
)
@config_option
@model_options
def command(seconds: int, config: Path | None, **flags: Any) -> None:
    """Check the camera, the light and the installation.

    Sit in front of the camera while it runs. Each problem comes with its fix, and makes the exit status 1.
    """
    try:
        from ..calibration.geometry import LAPTOP_SCREEN_MM
        from ..device import Tracker
    except ImportError as error:
        raise FovealError(
            f"NumPy or OpenCV cannot be imported ({' '.join(str(error).split())[:160]}). They may have been "
            "built for different versions of NumPy: install Foveal in a new environment."
        ) from error
    from ..device.daemon.settings import load_settings
    from ..device.doctor import picture, system
    from ..device.doctor.upright import rotation_advice
    from ..device.host.board import PiState, pi_model
    from ..device.sources import PERMISSION_PATIENCE_S, names_camera, open_source, prepare_source

    settings = load_settings(config, given_flags(flags))
    live = names_camera(settings.source)
    # A wrong path is the user's slip, not a finding.
    prepare_source(settings.source, PERMISSION_PATIENCE_S, click.echo)

    problem_count = _show(system.check_models(settings.model, settings.backend))
    if live and sys.platform == "linux":
        problem_count += _show([system.check_linux_cameras()])
    if live:
        problem_count += _show([system.check_camera_list()])
    if pi_model():
        problem_count += _show([system.check_picamera2()])
    try:
        # No check depends on the screen.
        tracker = Tracker(LAPTOP_SCREEN_MM, model=settings.model, backend=settings.backend)
    except FovealError as error:
        raise FovealError("The camera can be checked once the models load: see above.") from error
    opener = partial(
        open_source, settings.source, settings.camera_mode, rotate=settings.rotate, flip=settings.flip
    )
    trial = picture.try_camera(opener, tracker, seconds)
    if trial.faceless is not None:
        trial.turning = rotation_advice(tracker, trial.faceless, settings.rotate, settings.flip)
    problem_count += _show(picture.judge(trial))
    # After the work, which is when a weak supply or a hot board shows.
    if state := PiState.read():
        problem_count += _show([system.check_board(state)])

    if live:
        click.echo(_EFFECTS_NOTE)
    click.echo(f"To fix: {problem_count}." if problem_count else "All is well.")
    if trial.hung:
        os._exit(1)  # Python's own exit would wait for the camera's driver.
    sys.exit(1 if problem_count else 0)


def _show(findings: Iterable["Finding"]) -> int:
    """Returns how many are problems."""
    problem_count = 0
    for finding in findings:
        mark = click.style("FIX", fg="red") if finding.fix else click.style("ok ", fg="green")
        click.echo(f"{mark} {finding.topic + ':':16}{finding.found}")
        if finding.fix:
            click.echo(f"{'':20}{finding.fix}")
            problem_count += 1
    return problem_count
