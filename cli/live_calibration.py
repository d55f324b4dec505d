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

from ..calibration.eye_suggestion import advise_eye
from ..calibration.geometry import Setup
from ..calibration.profile import Mode, Profile
from ..calibration.routine.plan import Plan
from ..calibration.store import profile_name, profile_path
from ..common.errors import FovealError
from ..common.plane import size_text
from ..device.client import Client, NoDaemonError
from ..device.daemon.core import Daemon
from ..device.daemon.service import StatusLog, exit_if_hung
from ..device.daemon.settings import load_settings
from ..device.daemon.web.server import Address, serving_in_background
from ..device.stream.messages import Notice
from .options import refuse_flags
from .profiles import describe_replaced, describe_saved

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
    plan = Plan.choose(mode=choices["mode"], eye=choices.get("eye"), limit_deg=choices.get("limit_deg"))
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
            query |= _join(client, flags)
        status = client.request("status")
        name: str = query.get("profile") or status["profile"]["name"]
        calibrated = name != status["profile"]["name"] or status["profile"]["calibrated"]
        if plan.mode is not Mode.REPLACE and not calibrated:
            raise FovealError(f"There is no profile yet. Run `foveal calibrate` without --{plan.mode}.")
        if "profile" in flags and name == flags["profile"] and Path(name).name == name:
            query["profile"] = name  # So the page need not ask whether that one is meant.
        if plan.mode is Mode.REPLACE and profile_path(name).is_file():
            click.echo(f"This will replace {describe_saved(name)}, unless that does better.")

        url = address.url(False, **query)
        click.echo(f"Calibrate at {address.url(not open_browser, **query)}")
        if open_browser:
            # A browser that BROWSER names is waited for.
            threading.Thread(target=_open_page, args=[url], daemon=True).start()
        passed = _follow(client, status["clients"], until_page_closes=daemon is not None)
    if daemon:
        exit_if_hung(daemon, 0 if passed else 1)
    if not passed:
        raise FovealError(
            "The check did not pass."
            if plan.mode is Mode.CHECK
            else "The calibration was not completed. No profile has changed."
        )


def _open_page(url: str) -> None:
    if not webbrowser.open(url):
        click.echo("No browser could be opened. Open that address yourself, or press Ctrl-C.")


def _find_daemon(address: Address) -> Client | None:
    with suppress(NoDaemonError):
        return Client(address.url()) if address.port else None
    return None


def _join(client: Client, flags: dict[str, Any]) -> dict[str, str]:
    """What the page must be told, because the running daemon was not started with these flags."""
    others = {name: value for name, value in flags.items() if name not in _FLAGS_FOR_ANY_DAEMON}
    refuse_flags(others, "a daemon is already running, with settings of its own")
    status, query = client.request("status"), {}
    # Its page would pass over what it does not know, and so might replace a profile that was to be checked.
    if "profiles_stamp" not in status:
        raise FovealError("The running daemon is of an earlier release. Upgrade it and start it again.")
    if "screen_mm" in flags:
        query["screen_mm"] = size_text(Setup(flags["screen_mm"]).screen_mm)
    if "profile" in flags and flags["profile"] != status["profile"]["name"]:
        query["profile"] = profile_name(flags["profile"])
    return query


def _follow(client: Client, clients_before: int, until_page_closes: bool) -> bool:
    """Whether a run has passed by the time the user is done."""
    passed, looked_s, page_seen_s, interrupted = False, 0.0, None, False
    while True:
        try:
            for message in client.messages():
                if isinstance(message, Notice) and message.type == "calibration":
                    result = message.body
                    click.echo(_describe(result))
                    passed |= result["passed"]
                    if result["cause"] == "limit" or (result["passed"] and result["mode"] == Mode.CHECK):
                        return result["passed"]
                    if passed and not until_page_closes:
                        return True
                    if result["passed"]:
                        name = shlex.quote(result["profile"])
                        click.echo(
                            f"Close the page when you have tried it. Then: foveal run --profile {name}"
                        )
                now_s = time.monotonic()
                if now_s - looked_s > _LOOK_FOR_PAGE_EVERY_S:
                    looked_s, status = now_s, client.request("status")
                    page_is_open = status["clients"] > clients_before and not interrupted
                    if page_is_open or status["calibrating"]:
                        page_seen_s = now_s
                    elif page_seen_s and now_s - page_seen_s > (0 if interrupted else _PAGE_GONE_S):
                        return passed
        except KeyboardInterrupt:
            if interrupted:
                raise
            # The page would go on without us. A run that is already being saved still has its say.
            client.request("cancel", because="it was stopped with Ctrl-C in the terminal")
            interrupted, looked_s, page_seen_s = True, time.monotonic(), time.monotonic()


def _describe(result: dict[str, Any]) -> str:
    name, before_deg, after_deg = result["profile"], *map(_accuracy_deg, (result["before"], result["after"]))
    before = "" if before_deg is None else f" ({before_deg:.1f} before)"
    accuracy = "" if after_deg is None else f" Accuracy: {after_deg:.1f} degrees{before}."
    is_check = result["mode"] == Mode.CHECK
    if result["passed"]:
        lines = [
            f"The profile {name} passed.{accuracy}" if is_check else f"Saved the profile {name}.{accuracy}"
        ]
    else:
        lines = [f"Not {'passed' if is_check else 'calibrated'}: {result['failure']}."]
    if result["replaced"]:
        lines.append(describe_replaced(**result["replaced"]))
    if result["suggested_eye"]:
        lines.append(f"{advise_eye(result['suggested_eye'])}.")
    if result["frames_folder"]:
        lines.append(f"The frames are in {result['frames_folder']}.")
    return "\n".join(filter(None, [*lines, result["frames_problem"]]))


def _accuracy_deg(quality: dict[str, Any] | None) -> float | None:
    return quality["mean"]["accuracy_deg"] if quality else None
