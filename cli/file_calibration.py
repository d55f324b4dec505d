"""`foveal calibrate --from`: fits or checks a profile on saved pictures, or on a recorded video."""

import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from ..calibration.acceptance import WorseError, describe_left_out
from ..calibration.eye_suggestion import advise_eye
from ..calibration.eyesight import Eye
from ..calibration.profile import Mode, Profile, check_replaceable
from ..calibration.routine.plan import Plan
from ..calibration.store import DEFAULT_PROFILE, profile_path
from ..common.errors import FovealError
from ..common.plane import Point
from ..common.tables import read_targets
from ..device import Setup, Tracker
from ..device.calibrator import FitResult
from ..device.offline.dot_log import read_dot_log
from ..device.offline.video_calibration import Video, assumed_screen_mm, calibrate_from_video
from ..device.pixels import Pixels
from ..device.sources import Orientation, read_frame
from .options import given_flags, refuse_flags, setup_from
from .profiles import describe_replaced
from .video_calibration import describe_video_result


def calibrate_from(targets: Path, mode: str, flags: dict[str, Any]) -> None:
    name = flags.pop("profile")
    name = DEFAULT_PROFILE if name is None else name
    settings = {field.name: flags.pop(field.name) for field in fields(Setup)}
    network = {key: flags.pop(key) for key in ("model", "backend")}
    plan = Plan.choose(mode=mode, **{key: flags.pop(key) for key in ("eye", "limit_deg", "keep_if_worse")})
    video, screen_px, delay_s = (flags.pop(key) for key in ("video", "screen_px", "delay_s"))
    turn = flags.pop("rotate") or 0, flags.pop("flip")
    pictures = _pictures(targets, Orientation.of(*turn))
    del flags["token"]  # It may come from the environment, unasked.
    refuse_flags(given_flags(flags), "it is for the live routine, not for --from")
    # An online study rarely knows it.
    if screen_assumed := bool(video and plan.mode is Mode.REPLACE and settings["screen_mm"] is None):
        settings["screen_mm"] = assumed_screen_mm(screen_px)
    tracker = _open_tracker(name, plan.mode, settings, network)
    replaced = tracker.profile if plan.mode is Mode.REPLACE else None

    if plan.mode is Mode.CHECK and not video:
        accuracy_deg = tracker.check(pictures, plan.limit_deg).mean.accuracy_deg
        click.echo(f"The profile {name} passed. Accuracy: {accuracy_deg:.1f} degrees.")
        return
    try:
        if video:
            log = read_dot_log(targets, screen_px)
            found = calibrate_from_video(tracker, Video(video, *turn), log, plan, delay_s, screen_assumed)
            describe_video_result(found)
            result = found.fit
        else:
            result = tracker.calibrate(pictures, mode, eye=plan.eye, keep_if_worse=plan.keep_if_worse)
    except WorseError as error:
        raise FovealError(f"{error}. To replace it all the same, give --keep-if-worse.") from error
    if result is None:
        click.echo(f"The profile {name} passed.")
    else:
        _save(result, name, replaced)


def _open_tracker(name: str, mode: Mode, settings: dict[str, Any], network: dict[str, Any]) -> Tracker:
    """With the profile of that name, if there is one, since a new fit must not be worse."""
    if mode is not Mode.REPLACE:
        refuse_flags(settings, "the profile holds the screen and the camera")
        return Tracker(profile=name, **network)
    tracker = Tracker(setup=setup_from(settings), **network)
    tracker.use(check_replaceable(profile_path(name)), tracker.setup)
    return tracker


def _pictures(targets: Path, orientation: Orientation) -> Iterator[tuple[Pixels | None, Point]]:
    for row in tqdm(read_targets(targets), unit="picture", disable=None, delay=1, leave=False):
        frame = read_frame(row.image).turned(orientation)
        if frame.problem:
            tqdm.write(frame.problem, file=sys.stderr)
        yield frame.image, (row.x, row.y)


def _save(result: FitResult, name: str, replaced: Profile | None) -> None:
    path = result.profile.save(name)
    left_out = f" Left out: {describe_left_out(result.left_out)}." if result.left_out else ""
    click.echo(f"Saved {path}. Targets: {result.targets_used}. Pictures: {result.frames_used}.{left_out}")
    if replaced:
        click.echo(describe_replaced(name, replaced.sessions[-1].time_unix_s))
    if result.suggested_eye and result.profile.eyesight.eye is Eye.BOTH:
        click.echo(f"{advise_eye(result.suggested_eye)}.")
