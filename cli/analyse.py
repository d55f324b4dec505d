"""`foveal analyse`."""

import math
from pathlib import Path
from typing import Any

import click

from .options import EXISTING_FILE, needs_extra, resolution, warn

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SHARE = click.FloatRange(0, 1)


@click.command(epilog="Example: foveal analyse recordings --compare target distractor --by cue")
@click.argument("folder", type=_FOLDER)
@click.option(
    "--output", type=click.Path(file_okay=False, path_type=Path), help="[default: analysis, inside FOLDER]"
)
@click.option("--areas", type=EXISTING_FILE, metavar="AREAS.csv", help="More areas of interest.")
@click.option("--screen-px", type=resolution, metavar="WxH", help="If that table is in pixels.")
@click.option("--stimuli", type=_FOLDER, help="Where the stimuli's pictures are.  [default: in FOLDER]")
@click.option("--compare", nargs=2, metavar="AREA AREA", help="[default: the two, if there are only two]")
@click.option("--by", multiple=True, metavar="CONDITION", help="[default: the first with 2 to 4 values]")
@click.option("--markers-as-trials", is_flag=True, help="Each marker names a stimulus, shown until the next.")
@click.option(
    "--from-s", type=click.FloatRange(0), default=0.0, help="Measure from this long after each onset."
)
@click.option("--to-s", type=click.FloatRange(0), default=math.inf, help="Measure until then.")
@click.option(
    "--bin-s", type=click.FloatRange(0.01, 600), default=0.05, show_default=True, help="For looks over time."
)
@click.option("--max-loss", type=_SHARE, default=0.3, show_default=True, help="Of a trial's time.")
@click.option("--max-error-deg", type=click.FloatRange(0), default=4.0, show_default=True, help="In checks.")
@click.option(
    "--min-trials",
    type=_SHARE,
    default=0.5,
    show_default=True,
    help="The share that a participant must keep.",
)
@click.option("--keep-uncalibrated", is_flag=True, help="Do not exclude trials without a calibration.")
@needs_extra("analysis")
def command(
    folder: Path,
    output: Path | None,
    areas: Path | None,
    screen_px: tuple[int, int] | None,
    stimuli: Path | None,
    compare: tuple[str, str] | None,
    by: tuple[str, ...],
    markers_as_trials: bool,
    from_s: float,
    to_s: float,
    bin_s: float,
    **rules: Any,
) -> None:
    """Turn a folder of recordings into tables and a group result.

    It needs the analysis extra.
    """
    from ..analysis.area_file import read_area_file
    from ..analysis.exclusions import Rules
    from ..analysis.page import sentences, summary
    from ..analysis.run import PAGE_NAME, analyse
    from ..analysis.study import Choices

    if any(map(math.isnan, (bin_s, *rules.values()))):
        raise click.UsageError("A limit must be a number, not nan.")
    if not from_s < to_s:
        raise click.UsageError("--from-s must be before --to-s.")
    if compare and compare[0] == compare[1]:
        raise click.UsageError("--compare needs two different areas.")
    area_file = read_area_file(areas, screen_px, warn) if areas else {}
    choices = Choices(Rules(**rules), area_file, markers_as_trials, from_s, to_s, bin_s)
    output, inputs = output or folder / "analysis", [areas] if areas else []
    done = analyse(folder, output, choices, by=by, compare=compare, stimuli=stimuli, inputs=inputs)
    for line in (summary(done.study), *sentences(done.result)):
        click.echo(line)
    for caution in done.cautions:
        warn(caution)
    click.echo(f"Wrote {output / PAGE_NAME}, and the tables beside it.", err=True)
