"""`foveal pointer`."""

import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..common.errors import FovealError
from ..device.pointer.choices import CLICKS, MODES, SINKS, Choices
from .options import daemon_options, given_flags, model_options, needs_extra, refuse_flags, setup_options

if TYPE_CHECKING:
    from ..device.client import Client
    from ..device.daemon.settings import Settings

_FLAGS_FOR_ANY_DAEMON = ("profile", "host", "port", "token")


def _between(low: float, high: float) -> dict[str, Any]:
    def check(_: click.Context, __: click.Parameter, value: float) -> float:
        if not low <= value <= high:  # click's own range lets nan through.
            raise click.BadParameter(f"{value:g} is not from {low:g} to {high:g}.")
        return value

    return {"type": float, "callback": check, "show_default": True}


dwell_option = click.option(
    "--dwell-s", default=Choices.dwell_s, help="How long to hold still.", **_between(0.3, 5)
)


@click.command(epilog="Example: foveal pointer --mode zoom --click blink --at-login")
@click.option(
    "--mode",
    type=click.Choice(MODES),
    default=Choices.mode,
    show_default=True,
    help="Gaze jumps and the head refines; gaze alone, with a zoom; the head alone; "
    "or an ordinary mouse, whose clicks Foveal only learns from.",
)
@click.option(
    "--click",
    "clicks",
    type=click.Choice(CLICKS),
    multiple=True,
    help="How to click. May be repeated.  [default: dwell, unless there is a switch]",
)
@click.option("--switch", metavar="KEY", help="Click with this key, such as f8 or space, or with any.")
@dwell_option
@click.option(
    "--head-gain", default=Choices.head_gain, help="More for a head that moves little.", **_between(0.2, 5)
)
@click.option(
    "--learn/--no-learn", default=True, show_default=True, help="Improve the calibration from clicks."
)
@click.option(
    "--monitor", metavar="NAME", help="The one to calibrate.  [default: the primary, or the profile's]"
)
@click.option("--output", type=click.Choice(SINKS), help="Where input goes.  [default: this desktop]")
@click.option(
    "--at-login/--not-at-login",
    default=None,
    help="Only arrange to start at login with these flags, or not to.",
)
@click.option("--join", is_flag=True, help="Use a daemon that is running, and never start one.")
@click.option("--profile", help="A profile's name or path.  [default: the daemon's]")
@daemon_options
@setup_options
@model_options
@needs_extra("pointer")
def command(
    mode: str,
    clicks: tuple[str, ...],
    switch: str | None,
    dwell_s: float,
    head_gain: float,
    learn: bool,
    monitor: str | None,
    output: str | None,
    at_login: bool | None,
    join: bool,
    config: Path | None,
    **flags: Any,
) -> None:
    """Move the mouse, click and type with your eyes and head.

    It calibrates first if it must, with no need of hands. Ctrl-C stops it. Needs the pointer extra.
    """
    from ..device.daemon.settings import load_settings
    from ..device.pointer.keep_going import keep_going
    from ..device.pointer.session import Standing, Wiring, learn_from_mouse, steer

    if output == "usb" and mode not in ("gaze-head", "head"):
        raise click.UsageError("A USB mouse cannot see the screen. Use --mode gaze-head or head.")
    if mode == "mouse" and not learn:
        raise click.UsageError("Leave out --no-learn: --mode mouse does nothing but learn.")
    flags = given_flags(flags)
    # The settings' recording is for `foveal run`, which would refuse to start if this had made the file.
    settings = replace(load_settings(config, flags), record=None)
    if at_login is not None:
        _arrange_login(at_login)
        return

    choices = Choices(mode, clicks or (() if switch else Choices.clicks), dwell_s, head_gain, output != "usb")
    wiring = Wiring(output, switch and switch.lower(), monitor, learn)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    standing = Standing()

    def work(client: "Client", on_ready: Callable[[], None]) -> None:
        if mode == "mouse":
            learn_from_mouse(client, monitor, on_ready)
        else:
            steer(client, choices, wiring, standing, on_ready)

    keep_going(partial(_connected, settings, flags, join), work, click.echo)


def _arrange_login(wanted: bool) -> None:
    from ..device.pointer.login import entry_path, start_at_login

    if wanted:
        arguments = [word for word in sys.argv[sys.argv.index("pointer") + 1 :] if word != "--at-login"]
        click.echo(f"The pointer will start when you log in, from {start_at_login(arguments)}.")
    else:
        entry_path().unlink(missing_ok=True)
        click.echo("The pointer will not start when you log in.")


@contextmanager
def _connected(settings: "Settings", flags: dict[str, Any], join: bool, again: bool) -> Iterator["Client"]:
    """A client of the daemon that is running, or else of a new one. `again`, any daemon will do."""
    from ..device.client import Client, NoDaemonError
    from ..device.daemon.web.server import Address

    _refuse_other_machines(settings.host)
    try:
        client = (
            Client(Address(settings.host, settings.port, settings.token).url())
            if settings.port or join
            else None
        )
    except NoDaemonError:
        if join:
            raise
        client = None
    with ExitStack() as stack:
        if client is not None:
            stack.enter_context(client)
            others = {name: value for name, value in flags.items() if name not in _FLAGS_FOR_ANY_DAEMON}
            if not again:
                refuse_flags(others, "a daemon is already running, with settings of its own")
            if "profile" in flags and flags["profile"] != client.request("status")["profile"]["name"]:
                client.request("use_profile", name=flags["profile"], missing_ok=True)
            yield client
        else:
            from ..device.daemon.core import Daemon
            from ..device.daemon.service import StatusLog, exit_if_hung
            from ..device.daemon.web.server import serving_in_background

            daemon = Daemon(settings)
            daemon.stream.listen(StatusLog(partial(click.echo, err=True)))
            stack.callback(exit_if_hung, daemon, 1)
            address = stack.enter_context(serving_in_background(daemon))
            yield stack.enter_context(Client(address.url()))


def _refuse_other_machines(host: str) -> None:
    """Whoever supplies the gaze steers this computer. Only an address of this machine can be bound."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        try:
            probe.bind((host, 0))
        except OSError as error:
            raise FovealError(f"{host} is not this machine, and the pointer obeys no other.") from error
