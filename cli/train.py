"""`foveal train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import EXISTING_FILE, needs_extra, setup_options

if TYPE_CHECKING:
    from ..training.train import Result

_FIGURES = {
    "real_calibrated_deg": "calibrated gaze, on sessions held out",
    "calibrated_deg": "calibrated gaze, on renders held out",
    "axis_deg": "optical axis, on renders held out",
}


@click.command(
    epilog="\b\nExamples:\n  foveal train renders --output run\n"
    "  foveal train my-sessions renders --output run"
)
@click.argument(
    "paths", metavar="DATA...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="The run's folder."
)
@click.option(
    "--from",
    "start_from",
    metavar="CHECKPOINT",
    help="The network.pt to fine-tune, or `small` or `large`.  [default: small if DATA has sessions]",
)
@click.option(
    "--recipe",
    "recipe_name",
    metavar="FILE|NAME",
    help="A TOML file, or small, large, teacher or teacher-again.  [default: small, or that of fine-tuning]",
)
@click.option(
    "--dinov2",
    "dinov2_weights",
    type=EXISTING_FILE,
    help="model.safetensors of facebook/dinov2-small, instead of downloading it for a teacher.",
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if there is one]")
@click.option(
    "--workers", type=click.IntRange(0), help="Processes that prepare batches.  [default: 0 on cpu]"
)
@click.option("--licence", help="That of the saved sessions, for the model's manifest.")
@click.option("--non-commercial", is_flag=True, help="The saved sessions may not be used commercially.")
@setup_options
@needs_extra("train")
def command(
    paths: tuple[Path, ...],
    output: Path,
    start_from: str | None,
    recipe_name: str | None,
    dinov2_weights: Path | None,
    device: str | None,
    workers: int | None,
    licence: str | None,
    non_commercial: bool,
    **settings: Any,
) -> None:
    """Train the eye network, or fine-tune it on real pictures.

    Each DATA is a folder from `foveal render` or `foveal label`, a saved session or a folder of them, or
    MPIIFaceGaze. The screen and camera options describe saved sessions. Run it again to resume.
    """
    import os

    from ..training import distributed
    from ..training.data.discover import find_data
    from ..training.data.provenance import describe, saved_sessions
    from ..training.descent import choose_device
    from ..training.networks.eye import checkpoint_path, load_network
    from ..training.recipe import FINE_TUNING_RECIPE, SHIPPED_RECIPE, Recipe, recipe_path
    from ..training.train import NETWORK_NAME, train

    device = choose_device(device)
    if workers is None:
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        workers = 0 if device == "cpu" else max(cores - 1, 0)
    given = {name: value for name, value in settings.items() if value is not None}
    data = find_data(paths, given, saved_sessions(licence, non_commercial))
    path = recipe_path(recipe_name) if recipe_name else None
    if start_from is None and not data.sessions:
        start, recipe = None, Recipe.read(path or SHIPPED_RECIPE)
    else:
        start = load_network(checkpoint_path(start_from or "small"))
        recipe = Recipe.read(path or FINE_TUNING_RECIPE, defaults=Recipe.read(FINE_TUNING_RECIPE))

    def say(text: str, err: bool = False) -> None:
        if distributed.rank() == 0:
            click.echo(text, err=err)

    with distributed.joined(device):
        result = train(
            recipe,
            data,
            output,
            device,
            start=start,
            dinov2_weights=dinov2_weights,
            workers=workers,
            warn=lambda text: say(text, err=True),
        )
        say(f"Wrote {output / NETWORK_NAME}.\n{describe(result.network.trained_on)}\n{_errors(result)}")


def _errors(result: "Result") -> str:
    lines = [
        f"  {result.after[name]:.2f} for {meaning}"
        + (f" ({result.before[name]:.2f} before)" if result.before else "")
        for name, meaning in _FIGURES.items()
        if name in result.after
    ]
    if not lines:
        return "Nothing was held out. Check the model on another session with `foveal bench accuracy`."
    return "\n".join(["Mean error along one axis, in degrees:", *lines])
