"""`foveal bids`."""

from pathlib import Path
from typing import Any

import click

from .options import EXISTING_FILE, resolution, span_options, warn


@click.command(
    epilog="\b\nExample: foveal bids gaze.csv --output study --subject 01 --task read --screen-px 1920x1080"
)
@click.argument("recording", type=EXISTING_FILE)
@click.option(
    "--output",
    required=True,
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="The data set, which may be new.",
)
@click.option("--subject", required=True, help="Letters and digits, without sub-.")
@click.option("--task", required=True, help="Letters and digits.")
@click.option("--session", help="Letters and digits.")
@click.option("--run", type=click.IntRange(0, 9999), default=1, show_default=True)
@click.option("--screen-px", required=True, type=resolution, metavar="WxH", help="The screen's resolution.")
@click.option("--participant", help="Only the trials of this participant, if the recording has several.")
@span_options
def command(
    recording: Path, output: Path, participant: str | None, from_s: float, to_s: float, **choices: Any
) -> None:
    """Add a recording to a BIDS data set."""
    from ..device.analysis.bids import export_bids, participants_span
    from ..device.analysis.cautions import cautions
    from ..device.analysis.take import load_take

    take = participants_span(load_take(recording).between(from_s, to_s), participant)
    folder = export_bids(take, output, **choices)
    for caution in cautions(take):
        warn(caution)
    click.echo(f"Wrote to {folder}. Profile: {'; then '.join(map(str, take.profiles))}.", err=True)
