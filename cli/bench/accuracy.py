"""`foveal bench accuracy`."""

from pathlib import Path

import click

from ..options import needs_extra

_MODEL = {"metavar": "small|large|FOLDER|CHECKPOINT", "type": click.Path(path_type=Path)}


@click.command(epilog="Example: foveal bench accuracy trials.csv --model run/network.pt --against small")
@click.argument("trial_sets", metavar="TRIALS...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output",
    default="foveal-predictions.csv",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write each test picture's prediction.",
)
@click.option("--backend", type=click.Choice(["tflite", "onnx"]), default="tflite", show_default=True)
@click.option("--model", **_MODEL, help="A checkpoint from `foveal train` runs in float.  [default: small]")
@click.option("--against", **_MODEL, help="Also give the differences from this one, on the same frames.")
@needs_extra("export")
def command(
    trial_sets: tuple[Path, ...], output: Path, backend: str, model: Path | None, against: Path | None
) -> None:
    """Score the tracker on pictures of known targets, for each person and with an interval.

    Each TRIALS is a CSV with the columns protocol, trial, role, image, x, y, width_mm and height_mm. Or it is
    the folder of MPIIFaceGaze, or of one of its people.
    """
    from collections import Counter

    from ...benchmarks.accuracy.mpiifacegaze import read_mpiifacegaze
    from ...benchmarks.accuracy.run import run_trials, runnable
    from ...benchmarks.accuracy.summary import format_rows, summarise
    from ...benchmarks.accuracy.trials import PREDICTION_COLUMNS, read_trials, write_predictions
    from ...common.errors import FovealError
    from ...common.files import check_replaces_own_kind

    check_replaces_own_kind(output, ",".join(PREDICTION_COLUMNS))
    sets = {path: read_mpiifacegaze(path) if path.is_dir() else read_trials(path) for path in trial_sets}
    everything = [trial for trials in sets.values() for trial in trials]
    if twice := [name for name, count in Counter(trial.name for trial in everything).items() if count > 1]:
        raise FovealError(f"two sets have a trial named {twice[0]!r}: score them one at a time")
    runs = []
    for each in [model, against] if against else [model]:
        with runnable(each, backend) as make_tracker:
            runs.append(run_trials(everything, make_tracker))
    run = runs[0]
    write_predictions(output, everything, run.predictions)

    for path, trials in sets.items():
        click.echo(f"{path}\n{format_rows(summarise(trials, run))}\n")
        if against:
            click.echo(f"Less {against}'s\n{format_rows(summarise(trials, *runs), differences=True)}\n")
    if not all(trial.measured_setup for trial in everything):
        click.echo("Degrees rest on an assumed lens, and so on an estimate of the eyes' distance.")
    reasons = "".join(f", {count} {reason}" for reason, count in run.invalid.most_common())
    click.echo(f"Test samples: {len(run.predictions)} valid{reasons}.")
    click.echo(f"Calibrations refused: {', '.join(run.refused) or 'none'}. Wrote {output}.")
