"""The part of `foveal calibrate` that is for videos which were already recorded."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..common.errors import FovealError
from ..common.names import listed
from .options import EXISTING_FILE, given_flags, refuse_flags, resolution, together, warn

if TYPE_CHECKING:
    from ..device.offline.batch_job import Outcome
    from ..device.offline.video_calibration import VideoResult

video_options = together(
    click.option("--video", type=EXISTING_FILE, help="With --from: a video, whose dots that table logs."),
    click.option("--screen-px", type=resolution, metavar="WxH", help="If a log of dots is in pixels."),
    click.option(
        "--delay-s", type=float, help="Roughly what to add to the log's times, if that is over 10 s."
    ),
    click.option(
        "--manifest", type=EXISTING_FILE, help="Calibrate and track every participant in this table."
    ),
    click.option(
        "--output",
        type=click.Path(file_okay=False, path_type=Path),
        help="The folder for a manifest's results.",
    ),
    click.option("--jobs", type=click.IntRange(1, 256), help="Participants at once.  [default: one a core]"),
)


def describe_video_result(result: "VideoResult") -> None:
    click.echo(f"The eyes follow the log {result.delay_s:.2f} s after its times.")
    if result.quality:
        scored = "held-out dots" if result.fit else "the dots"
        click.echo(
            f"Accuracy on {scored}: {result.quality.mean.accuracy_deg:.1f} degrees, "
            f"or {result.error_share:.1%} of the screen's diagonal."
        )
    for warning in result.warnings:
        warn(warning)


def calibrate_manifest(flags: dict[str, Any]) -> None:
    from ..calibration.geometry import Setup
    from ..device.offline.batch import run_batch
    from ..device.offline.batch_manifest import QUALITY_TABLE, Recipe

    manifest, output, jobs = (flags.pop(name) for name in ("manifest", "output", "jobs"))
    setup = {each.name: value for each in fields(Setup) if (value := flags.pop(each.name, None)) is not None}
    network = {name: flags.pop(name) for name in ("model", "backend")}
    choices = {name: flags.pop(name) for name in ("screen_px", "flip", "eye", "delay_s")}
    recipe = Recipe(setup, network, rotate=flags.pop("rotate") or 0, **choices)
    del flags["token"]  # It may come from the environment, unasked.
    refuse_flags(given_flags(flags), "it is not for a --manifest")
    if output is None:
        raise click.UsageError("Give the folder for the results, as --output.")

    def tell(name: str, outcome: "Outcome", already: bool) -> None:
        accuracy = "not known" if outcome.accuracy_deg is None else f"{outcome.accuracy_deg:.1f} degrees"
        news = (
            f"failed: {outcome.problem}"
            if outcome.problem
            else f"accuracy {accuracy}, loss {outcome.loss:.0%}"
        )
        click.echo(f"{name}: {news}{' (finished earlier)' if already else ''}")

    outcomes = run_batch(manifest, output, recipe, jobs, tell, warn)
    if warned := [name for name, outcome in outcomes.items() if outcome.warnings]:
        warn(f"{output / QUALITY_TABLE} has warnings for {listed(warned)}.")
    if failed := sum(outcome.problem is not None for outcome in outcomes.values()):
        raise FovealError(
            f"{failed} of {len(outcomes)} participants failed. {output / QUALITY_TABLE} says why."
        )
    click.echo(f"Wrote {output / QUALITY_TABLE}, and a recording of each participant.", err=True)
