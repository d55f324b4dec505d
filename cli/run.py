"""`foveal run`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import daemon_options, given_flags, model_options, needs_extra, setup_options

if TYPE_CHECKING:
    from ..device.daemon.settings import Settings
    from ..device.daemon.web.server import Address


@click.command(epilog="Example: foveal run --profile desk --record gaze.csv")
@click.option("--profile", help="A profile's name or path.  [default: the one last used, or default]")
@click.option(
    "--record",
    metavar="FILE.csv",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Record the stream to a new file.",
)
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="ORIGIN",
    help="Let the web pages of this origin, such as http://localhost:8000, read gaze. May be repeated.",
)
@click.option(
    "--open-gaze", type=int, metavar="PORT", help="Serve the Open Gaze API. PsychoPy and PyGaze expect 4242."
)
@click.option(
    "--open-gaze-host",
    metavar="ADDRESS",
    help="Where Open Gaze listens. It has no token, whatever the address.  [default: 127.0.0.1]",
)
@click.option("--lsl", is_flag=True, help="Stream to Lab Streaming Layer, on this machine only. Linux.")
@click.option("--lsl-network", is_flag=True, help="The same, open to the network as your lsl_api.cfg says.")
@click.option(
    "--opentrack", metavar="HOST:PORT", help="Send the head's pose to opentrack, which expects 4242."
)
@click.option("--osc", metavar="HOST:PORT", help="Send samples and events as Open Sound Control.")
@click.option("--optikey", type=int, metavar="PORT", help="Send gaze to OptiKey, which expects 6666.")
@click.option("--attention", is_flag=True, help="Say when someone arrives, looks, looks away and leaves.")
@click.option("--attention-deg", type=float, help="How near the camera counts as looking.  [default: 20]")
@daemon_options
@setup_options
@model_options
@needs_extra("lsl")
def command(config: Path | None, **flags: Any) -> None:
    """Track live, and serve gaze to your programs.

    The page at the address that it prints calibrates and shows the gaze. Ctrl-C stops it.
    """
    from ..calibration.profile import Profile
    from ..device.daemon.core import Daemon
    from ..device.daemon.service import StatusLog, serve_until_signalled
    from ..device.daemon.settings import load_settings

    settings = load_settings(config, given_flags(flags))
    if settings.profile is not None:
        Profile.load(settings.profile)  # A misspelt name must not pass for an uncalibrated user.
    daemon = Daemon(settings)
    daemon.stream.listen(StatusLog(partial(click.echo, err=True), "Not calibrated: run `foveal calibrate`."))
    serve_until_signalled(daemon, partial(_announce, settings))


def _announce(settings: "Settings", address: "Address") -> None:
    click.echo(f"Foveal is at {address.url()}")
    if address.url(from_elsewhere=True) != address.url():
        click.echo(f"From another machine: {address.url(from_elsewhere=True)}")
    if address.open_gaze_port:
        click.echo(
            f"Open Gaze is at {settings.open_gaze_host}, port {address.open_gaze_port}, with no token."
        )
    for name, destination in (("opentrack", settings.opentrack), ("OSC", settings.osc)):
        if destination:
            click.echo(f"Sending {name} to {destination[0]}, port {destination[1]}, unencrypted.")
    if settings.lsl_network:
        click.echo("LSL is streaming. liblsl serves any machine that can reach its ports, with no token.")
