"""`foveal report`."""

from pathlib import Path

import click

from .options import EXISTING_FILE, span_options


@click.command(epilog="Example: foveal report gaze.csv --stimulus page.png --from-s 10 --to-s 25")
@click.argument("recording", type=EXISTING_FILE)
@click.option(
    "--output",
    metavar="PAGE.html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="[default: beside the recording]",
)
@click.option("--stimulus", type=EXISTING_FILE, help="A picture of what the screen showed.")
@click.option("--trial", type=int, metavar="N", help="Only this trial, counted from 1, with its areas.")
@span_options
def command(
    recording: Path, output: Path | None, stimulus: Path | None, trial: int | None, from_s: float, to_s: float
) -> None:
    """Draw a recording and its data quality on one page."""
    from ..device.analysis.report import trial_span, write_report
    from ..device.analysis.take import load_take

    output, take, title = output or recording.with_suffix(".html"), load_take(recording), recording.name
    if trial is not None:
        take, title = trial_span(take, trial), f"{title}, trial {trial}"
    write_report(take.between(from_s, to_s), title, output, stimulus)
    click.echo(f"Wrote {output}.", err=True)
