"""`foveal bench`. Each subcommand is the `command` of the module of its name."""

import click

from . import (
    accuracy,
    analysis,
    camera,
    clicks,
    daemon,
    events,
    features,
    latency,
    peers,
    pointer,
    rendered,
    smoothing,
    trust,
)


@click.group(epilog="Example: foveal bench latency")
def command() -> None:
    """Measure accuracy and speed."""


command.add_command(accuracy.command, "accuracy")
command.add_command(analysis.command, "analysis")
command.add_command(camera.command, "camera")
command.add_command(clicks.command, "clicks")
command.add_command(daemon.command, "daemon")
command.add_command(events.command, "events")
command.add_command(features.command, "features")
command.add_command(latency.command, "latency")
command.add_command(peers.command, "peers")
command.add_command(pointer.command, "pointer")
command.add_command(rendered.command, "rendered")
command.add_command(smoothing.command, "smoothing")
command.add_command(trust.command, "trust")
