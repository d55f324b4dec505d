"""`foveal profiles`."""

import time
from pathlib import Path
from typing import Any

import click


@click.command(epilog="Example: foveal profiles --use desk")
@click.option("--use", metavar="NAME", help="Switch the running daemon to this profile.")
@click.option("--delete", metavar="NAME", help="Delete this profile, with the eye pictures that it holds.")
@click.option("--port", type=int, help="With --use: the daemon's port.  [default: 8765]")
@click.option("--token", envvar="FOVEAL_TOKEN", help="With --use: its token, if it has one.")
@click.option(
    "--config",
    metavar="FILE.toml",
    type=click.Path(dir_okay=False, path_type=Path),
    help="With --use: its settings file.",
)
def command(use: str | None, delete: str | None, config: Path | None, **flags: Any) -> None:
    """List the saved profiles, switch to one, or delete one."""
    from ..calibration.profile import list_profiles
    from ..calibration.store import delete_profile, profile_folder

    if use is not None:
        _switch(use, config, flags)
        click.echo(f"Using {use}.")
    if delete is not None:
        delete_profile(delete)
        click.echo(f"Deleted {delete}.")
    if use is None and delete is None:
        summaries = list_profiles()
        click.echo(f"Profiles in {profile_folder()}:" if summaries else f"No profiles in {profile_folder()}.")
        for summary in summaries:
            click.echo(f"  {summary['name']}: {summary.get('error') or _describe(summary)}")


def _switch(name: str, config: Path | None, flags: dict[str, Any]) -> None:
    from ..device.client import Client
    from ..device.daemon.settings import load_settings
    from ..device.daemon.web.server import Address

    settings = load_settings(config, flags)
    with Client(Address(settings.host, settings.port, settings.token).url()) as client:
        client.request("use_profile", name=name)


def _describe(summary: dict[str, Any]) -> str:
    from ..common.plane import size_text

    targets = " + ".join(map(str, summary["target_counts"]))
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary["time_unix_s"]))
    accuracy_deg = (summary["validation"] or {}).get("accuracy_deg")
    accuracy = "" if accuracy_deg is None else f", {accuracy_deg:.1f} degrees"
    return f"{size_text(summary['screen_mm'])} mm, {targets} targets, {when}{accuracy}"
