"""`foveal bench accuracy`."""

from pathlib import Path

import click

from ..options import model_options, needs_extra


@click.command(epilog="Example: foveal bench accuracy trials.csv --output predictions.csv")
@click.argument("trials_path", metavar="TRIALS", type=click.Path(path_type=Path))
@click.option(
    "--output",
    default="foveal-predictions.csv",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write each test picture's prediction.",
)
@model_options
@needs_extra("train")
def command(trials_path: Path, output: Path, backend: str, model: Path | None) -> None:
    """Score the tracker on pictures of known targets.

    TRIALS is a CSV with the columns protocol, trial, role, image, x, y, width_mm and height_mm. Or it is the
    folder of MPIIFaceGaze, or of one of its people.
    """
    from statistics import fmean

    from ...benchmarks.accuracy.mpiifacegaze import read_mpiifacegaze
    from ...benchmarks.accuracy.run import run_trials
    from ...benchmarks.accuracy.trials import PREDICTION_COLUMNS, read_trials, score, write_predictions
    from ...common.files import check_replaces_own_kind
    from ...device import Tracker

    check_replaces_own_kind(output, ",".join(PREDICTION_COLUMNS))
    trials = read_mpiifacegaze(trials_path) if trials_path.is_dir() else read_trials(trials_path)
    run = run_trials(trials, lambda setup: Tracker(setup=setup, model=model, backend=backend))
    write_predictions(output, trials, run.predictions)

    click.echo(f"{'protocol':12}{'error, % of diagonal':>22}{'within stated error':>22}")
    for protocol, error in score(trials, run.predictions).items():
        click.echo(f"{protocol:12}{error:22.2f}{fmean(run.inside[protocol] or [0]):22.0%}")
    # Without a measured lens the eyes' distance, and so any angle, is a guess.
    if run.errors_deg and all(trial.measured_setup for trial in trials):
        angles = ", ".join(f"{protocol} {fmean(errors):.2f}" for protocol, errors in run.errors_deg.items())
        click.echo(f"Mean error of valid samples, in degrees: {angles}.")
    reasons = "".join(f", {count} {reason}" for reason, count in run.invalid.most_common())
    click.echo(f"Test samples: {len(run.predictions)} valid{reasons}.")
    click.echo(f"Calibrations refused: {', '.join(run.refused) or 'none'}. Wrote {output}.")
