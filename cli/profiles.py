"""`foveal profiles`."""

import shlex
import time
from pathlib import Path
from typing import Any

import click


@click.command(epilog="Example: foveal profiles --use desk")
@click.option("--use", metavar="NAME", help="Switch the running daemon to this profile.")
@click.option("--delete", metavar="NAME", help="Delete this profile, so that --undo can bring it back.")
@click.option("--undo", metavar="NAME", help="Bring back what this profile was before its last change.")
@click.option("--purge", metavar="NAME", help="Remove this profile for good, with all its eye pictures.")
@click.option("--forget-clicks", is_flag=True, help="Make the running daemon forget what clicks taught it.")
@click.option("--port", type=int, help="The running daemon's port.  [default: 8765]")
@click.option("--token", envvar="FOVEAL_TOKEN", help="Its token, if it has one.")
@click.option(
    "--config",
    metavar="FILE.toml",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Its settings file.",
)
def command(
    use: str | None,
    delete: str | None,
    undo: str | None,
    purge: str | None,
    forget_clicks: bool,
    config: Path | None,
    **flags: Any,
) -> None:
    """List the saved profiles, switch to one, delete one, or undo a change."""
    from ..calibration import store

    if undo is not None:
        store.undo_profile(undo)
        click.echo(f"Brought back {describe_saved(undo)}.")
    if use is not None:
        _ask_daemon(config, flags, "use_profile", name=use)
        click.echo(f"Using {use}.")
    if forget_clicks:
        _ask_daemon(config, flags, "forget_clicks")
        click.echo("Forgot the clicks.")
    if delete is not None:
        described, name = describe_saved(delete), shlex.quote(delete)
        store.delete_profile(delete)
        click.echo(f"Deleted {described}. --undo {name} brings it back; --purge {name} removes its pictures.")
    if purge is not None:
        store.purge_profile(purge)
        click.echo(f"Removed {purge} for good, with its pictures.")
    if (use, delete, undo, purge, forget_clicks) == (None, None, None, None, False):
        _list()


def describe_saved(name: str) -> str:
    from ..calibration.profile import Profile
    from ..common.errors import FovealError

    try:
        return describe_profile(name, Profile.load(name).sessions[-1].time_unix_s)
    except FovealError:
        return f"the profile {name}"


def describe_profile(name: str, time_unix_s: float) -> str:
    return f"the profile {name} of {_date(time_unix_s)}"


def describe_replaced(name: str, time_unix_s: float) -> str:
    undo = f"foveal profiles --undo {shlex.quote(name)}"
    return f"It replaced {describe_profile(name, time_unix_s)}. To bring that back: {undo}"


def _list() -> None:
    from ..calibration.profile import list_profiles
    from ..calibration.store import deleted_names, profile_folder

    summaries = list_profiles()
    click.echo(f"Profiles in {profile_folder()}:" if summaries else f"No profiles in {profile_folder()}.")
    for summary in summaries:
        click.echo(f"  {summary['name']}: {summary.get('error') or _describe(summary)}")
    if deleted := deleted_names():
        click.echo(f"Deleted, but kept for --undo until you --purge them: {', '.join(deleted)}")


def _ask_daemon(config: Path | None, flags: dict[str, Any], kind: str, **fields: Any) -> None:
    from ..device.client import Client
    from ..device.daemon.settings import load_settings
    from ..device.daemon.web.server import Address

    settings = load_settings(config, flags)
    with Client(Address(settings.host, settings.port, settings.token).url()) as client:
        client.request(kind, **fields)


def _describe(summary: dict[str, Any]) -> str:
    from ..common.plane import size_text

    counts = " + ".join(map(str, summary["target_counts"]))
    targets = "1 target" if counts == "1" else f"{counts} targets"
    accuracy_deg = (summary["validation"] or {}).get("accuracy_deg")
    accuracy = "" if accuracy_deg is None else f", {accuracy_deg:.1f} degrees"
    eye = "" if summary["eye"] == "both" else f", {summary['eye']} eye"
    when = _date(summary["time_unix_s"])
    return f"{size_text(summary['screen_mm'])} mm, {targets}, {when}{accuracy}{eye}"


def _date(time_unix_s: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_unix_s))
