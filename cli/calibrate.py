"""`foveal calibrate`."""

import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ..common.errors import FovealError
from .options import (
    daemon_options,
    given_flags,
    model_options,
    refuse_flags,
    setup_from,
    setup_options,
)
from .profiles import describe_replaced
from .video_calibration import calibrate_manifest, describe_video_result, video_options

_ROUTINE_CHOICES = ("targets", "pace", "head_turns", "save_frames", "eye", "limit_deg", "keep_if_worse")


@click.command(epilog="Example: foveal calibrate --profile desk")
@click.option("--profile", help="A name, or the path of a file.  [default: the one in use, or default]")
@click.option("--add", is_flag=True, help="Pool this session with the profile's earlier ones.")
@click.option("--touch-up", is_flag=True, help="Correct only the profile's drift, from two targets.")
@click.option("--check", is_flag=True, help="Only measure the profile's accuracy, and change nothing.")
@click.option("--limit-deg", type=float, help="With --check: fail over this many degrees.  [default: 4]")
@click.option("--eye", type=click.Choice(["both", "left", "right"]), help="Read only this eye of yours.")
@click.option("--keep-if-worse", is_flag=True, help="Replace the profile even if it did better.")
@click.option("--targets", type=click.Choice(["1", "5", "9", "13", "pursuit"]), help="[default: 9]")
@click.option("--pace", type=click.Choice(["normal", "slow", "manual"]), help="[default: normal]")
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
        _calibrate_from(saved_targets, mode, flags)
        return

    from .live_calibration import calibrate_live

    flags = given_flags(flags)
    choices = {name: flags.pop(name) for name in _ROUTINE_CHOICES if name in flags} | {"mode": mode}
    config, no_browser = flags.pop("config", None), flags.pop("no_browser", False)
    calibrate_live(config, flags, choices, open_browser=not no_browser)


def _calibrate_from(targets: Path, mode: str, flags: dict[str, Any]) -> None:
    from tqdm import tqdm

    from ..calibration.acceptance import WorseError, describe_left_out
    from ..calibration.eye_suggestion import advise_eye
    from ..calibration.profile import check_replaceable
    from ..calibration.routine.plan import Plan
    from ..calibration.store import DEFAULT_PROFILE, profile_path
    from ..common.tables import read_targets
    from ..device import Setup, Tracker
    from ..device.offline.dot_log import read_dot_log
    from ..device.offline.video_calibration import Video, assumed_screen_mm, calibrate_from_video
    from ..device.sources import Orientation, read_frame

    profile = flags.pop("profile")
    profile = DEFAULT_PROFILE if profile is None else profile
    settings = {field.name: flags.pop(field.name) for field in fields(Setup)}
    network = {name: flags.pop(name) for name in ("model", "backend")}
    eye, limit_deg, keep_if_worse = (flags.pop(name) for name in ("eye", "limit_deg", "keep_if_worse"))
    plan = Plan.choose(mode=mode, eye=eye, limit_deg=limit_deg, keep_if_worse=keep_if_worse)
    video, screen_px, delay_s = (flags.pop(name) for name in ("video", "screen_px", "delay_s"))
    turn = flags.pop("rotate") or 0, flags.pop("flip")
    orientation = Orientation.of(*turn)
    del flags["token"]  # It may come from the environment, unasked.
    refuse_flags(given_flags(flags), "it is for the live routine, not for --from")
    # An online study rarely knows it.
    if screen_assumed := bool(video and mode == "replace" and settings["screen_mm"] is None):
        settings["screen_mm"] = assumed_screen_mm(screen_px)
    if mode == "replace":
        tracker = Tracker(setup=setup_from(settings), **network)
        tracker.use(check_replaceable(profile_path(profile)), tracker.setup)
    else:
        refuse_flags(settings, "the profile holds the screen and the camera")
        tracker = Tracker(profile=profile, **network)

    def pictures() -> Iterator[tuple[Any, tuple[float, float]]]:
        for row in tqdm(read_targets(targets), unit="picture", disable=None, delay=1, leave=False):
            frame = read_frame(row.image).turned(orientation)
            if frame.problem:
                tqdm.write(frame.problem, file=sys.stderr)
            yield frame.image, (row.x, row.y)

    if mode == "check" and not video:
        accuracy_deg = tracker.check(pictures(), limit_deg).mean.accuracy_deg
        click.echo(f"The profile {profile} passed. Accuracy: {accuracy_deg:.1f} degrees.")
        return
    earlier = tracker.profile
    try:
        if video:
            found = calibrate_from_video(
                tracker, Video(video, *turn), read_dot_log(targets, screen_px), plan, delay_s, screen_assumed
            )
            describe_video_result(found)
            result = found.fit
        else:
            result = tracker.calibrate(pictures(), mode, eye=eye, keep_if_worse=keep_if_worse)
    except WorseError as error:
        raise FovealError(f"{error}. To replace it all the same, give --keep-if-worse.") from error
    if result is None:
        click.echo(f"The profile {profile} passed.")
        return
    path = result.profile.save(profile)
    left_out = f" Left out: {describe_left_out(result.left_out)}." if result.left_out else ""
    click.echo(f"Saved {path}. Targets: {result.targets_used}. Pictures: {result.frames_used}.{left_out}")
    if earlier and mode == "replace":
        click.echo(describe_replaced(profile, earlier.sessions[-1].time_unix_s))
    if result.suggested_eye and result.profile.eyesight.eye == "both":
        click.echo(f"{advise_eye(result.suggested_eye)}.")
