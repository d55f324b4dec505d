"""`foveal calibrate` without --from: finds or starts a daemon, opens its page, and reports the result."""

import shlex
import threading
import time
import webbrowser
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..calibration.geometry import Setup
from ..calibration.profile import Profile
from ..common.errors import FovealError
from ..common.names import plain_name
from ..common.plane import size_text
from ..device.client import Client, NoDaemonError
from ..device.daemon.core import Daemon
from ..device.daemon.service import StatusLog, exit_if_hung
from ..device.daemon.settings import load_settings
from ..device.daemon.web.server import Address, serving_in_background
from ..device.stream.messages import Notice
from .options import refuse_flags

_FLAGS_FOR_ANY_DAEMON = ("profile", "screen_mm", "host", "port", "token")
# A reload of the page must not end the command.
_PAGE_GONE_S = 2.0
_LOOK_FOR_PAGE_EVERY_S = 0.5


def calibrate_live(
    config: Path | None, flags: dict[str, Any], choices: dict[str, Any], open_browser: bool
) -> None:
    # The settings' recording is for `foveal run`, which would refuse to start if this had made the file.
    settings = replace(load_settings(config, flags), record=None)
    query = {name: str(value).lower() for name, value in choices.items()} | {"start": "true"}
    if choices["mode"] != "replace" and settings.profile is not None:
        Profile.load(settings.profile)

    daemon = None
    with ExitStack() as stack:
        address = Address(settings.host, settings.port, settings.token)
        client = _find_daemon(address)
        if client is None:
            daemon = Daemon(settings)
            daemon.stream.listen(StatusLog(click.echo))
            address = stack.enter_context(serving_in_background(daemon))
            client = stack.enter_context(Client(address.url()))
        else:
            stack.enter_context(client)
            query |= _join(client, flags, choices["mode"])
        status = client.request("status")
        if choices["mode"] != "replace" and not status["profile"]["calibrated"]:
            raise FovealError("There is no profile yet. Run `foveal calibrate` without --add or --touch-up.")

        url = address.url(False, **query)
        click.echo(f"Calibrate at {address.url(not open_browser, **query)}")
        if open_browser:
            # A browser that BROWSER names is waited for.
            threading.Thread(target=_open_page, args=[url], daemon=True).start()
        passed = _follow(client, status["clients"], until_page_closes=daemon is not None)
    if daemon:
        exit_if_hung(daemon, 0 if passed else 1)
    if not passed:
        raise FovealError("The calibration was not completed. No profile has changed.")


def _open_page(url: str) -> None:
    if not webbrowser.open(url):
        click.echo("No browser could be opened. Open that address yourself, or press Ctrl-C.")


def _find_daemon(address: Address) -> Client | None:
    with suppress(NoDaemonError):
        return Client(address.url()) if address.port else None
    return None


def _join(client: Client, flags: dict[str, Any], mode: str) -> dict[str, str]:
    """What the page must be told, because the running daemon was not started with these flags."""
    others = {name: value for name, value in flags.items() if name not in _FLAGS_FOR_ANY_DAEMON}
    refuse_flags(others, "a daemon is already running, with settings of its own")
    query = {}
    if "screen_mm" in flags:
        query["screen_mm"] = size_text(Setup(flags["screen_mm"]).screen_mm)
    if "profile" in flags and flags["profile"] != client.request("status")["profile"]["name"]:
        query["profile"] = plain_name(flags["profile"], "a profile in a daemon that is already running")
        if mode != "replace":
            client.request("use_profile", name=query["profile"])
    return query


def _follow(client: Client, clients_before: int, until_page_closes: bool) -> bool:
    """Whether a run has passed by the time the user is done."""
    passed, looked_s, page_seen_s = False, 0.0, None
    with suppress(KeyboardInterrupt):
        for message in client.messages():
            if isinstance(message, Notice) and message.type == "calibration":
                click.echo(_describe(message.body))
                passed |= message.body["passed"]
                if passed and not until_page_closes:
                    break
                if message.body["passed"]:
                    name = shlex.quote(message.body["profile"])
                    click.echo(f"Close the page when you have tried it. Then: foveal run --profile {name}")
            now_s = time.monotonic()
            if now_s - looked_s > _LOOK_FOR_PAGE_EVERY_S:
                looked_s = now_s
                status = client.request("status")
                if status["clients"] > clients_before or status["calibrating"]:
                    page_seen_s = now_s
                elif page_seen_s and now_s - page_seen_s > _PAGE_GONE_S:
                    break
    return passed


def _describe(result: dict[str, Any]) -> str:
    if not result["passed"]:
        lines = [f"Not calibrated: {result['failure']}."]
    elif result["after"]:
        before_deg, after_deg = (result[when]["mean"]["accuracy_deg"] for when in ("before", "after"))
        before = f" ({before_deg:.1f} before)" if before_deg is not None else ""
        lines = [f"Saved the profile {result['profile']}. Accuracy: {after_deg:.1f} degrees{before}."]
    else:
        lines = [f"Saved the profile {result['profile']}."]
    if result["frames_folder"]:
        lines.append(f"The frames are in {result['frames_folder']}.")
    return "\n".join(filter(None, [*lines, result["frames_problem"]]))
