"""`foveal calibrate`."""

from pathlib import Path
from typing import Any

import click

from .options import daemon_options, given_flags, model_options, refuse_flags, setup_options
from .video_calibration import calibrate_manifest, video_options

_ROUTINE_CHOICES = ("targets", "pace", "head_turns", "save_frames", "eye", "limit_deg", "keep_if_worse")


@click.command(epilog="Example: foveal calibrate --profile desk")
@click.option("--profile", help="A name, or the path of a file.  [default: in use; with --from, default]")
@click.option("--add", is_flag=True, help="Pool this session with the profile's earlier ones.")
@click.option("--touch-up", is_flag=True, help="Correct only the profile's drift, from two targets.")
@click.option("--check", is_flag=True, help="Only measure the profile's accuracy, and change nothing.")
@click.option("--limit-deg", type=float, help="With --check: fail over this many degrees.  [default: 4]")
@click.option("--eye", type=click.Choice(["both", "left", "right"]), help="Read only this eye of yours.")
@click.option("--keep-if-worse", is_flag=True, help="Replace the profile even if it did better.")
@click.option(
    "--targets",
    type=click.Choice(["1", "5", "9", "13", "pursuit"]),
    help="How many dots, or one that moves.  [default: 9]",
)
@click.option(
    "--pace",
    type=click.Choice(["normal", "slow", "manual"]),
    help="With manual, the space bar confirms each dot.  [default: normal]",
)
@click.option("--head-turns", is_flag=True, help="Add a short step with head movement.")
@click.option("--save-frames", is_flag=True, help="Keep the camera's pictures, in the recordings folder.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option(
    "--from",
    "saved_targets",
    metavar="TARGETS.csv",
    type=click.Path(path_type=Path),
    help="Fit saved pictures instead. Columns: image, and x and y (0 to 1) of where the person looked.",
)
@video_options
@daemon_options
@setup_options
@model_options
def command(saved_targets: Path | None, add: bool, touch_up: bool, check: bool, **flags: Any) -> None:
    """Calibrate in about 15 seconds, in your browser.

    It uses the daemon that is running, or starts one. A profile of the same name is replaced only if the
    new calibration has worked and is no worse. `foveal profiles --undo` brings the old one back.
    """
    modes = [name for name, chosen in {"add": add, "touch-up": touch_up, "check": check}.items() if chosen]
    if len(modes) > 1:
        raise click.UsageError(f"Give either --{modes[0]} or --{modes[1]}.")
    mode = modes[0] if modes else "replace"
    if flags["manifest"]:
        refuse_flags({"from": saved_targets} | dict.fromkeys(modes, True), "it is not for a --manifest")
        calibrate_manifest(flags)
        return
    refuse_flags({name: flags.pop(name) for name in ("manifest", "output", "jobs")}, "it is for a --manifest")
    if flags["video"] is None or saved_targets is None:
        for_video = {name: flags[name] for name in ("video", "screen_px", "delay_s")}
        refuse_flags(for_video, "it is for a log of dots, given as --from DOTS.csv --video FILE")
    if saved_targets is not None:
        from .file_calibration import calibrate_from

        calibrate_from(saved_targets, mode, flags)
        return

    from .live_calibration import calibrate_live

    flags = given_flags(flags)
    choices = {name: flags.pop(name) for name in _ROUTINE_CHOICES if name in flags} | {"mode": mode}
    config, no_browser = flags.pop("config", None), flags.pop("no_browser", False)
    calibrate_live(config, flags, choices, open_browser=not no_browser)
