"""`foveal label`."""

from pathlib import Path
from typing import Literal

import click

from .options import needs_extra


@click.command(epilog="Example: foveal label portraits --teacher teacher/network.pt --output labelled")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to make."
)
@click.option(
    "--teacher",
    "teacher_names",
    metavar="CHECKPOINT",
    multiple=True,
    default=["large"],
    help="A network.pt, or `small` or `large`. Repeat it for the mean of several.  [default: large]",
)
@click.option(
    "--aims", type=click.IntRange(1), default=6, show_default=True, help="Looks at each picture, to average."
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if there is one]")
@click.option("--credit", help="Whose the photographs are, for the manifest of any model that learns them.")
@click.option("--licence", help="That of the photographs.")
@click.option(
    "--commercial-use",
    type=click.Choice(["allowed", "unknown", "forbidden"]),
    default="unknown",
    show_default=True,
    help="What that licence says.",
)
@needs_extra("train")
def command(
    folder: Path,
    output: Path,
    teacher_names: tuple[str, ...],
    aims: int,
    device: str | None,
    credit: str | None,
    licence: str | None,
    commercial_use: Literal["allowed", "unknown", "forbidden"],
) -> None:
    """Have a network label the gaze in photographs, for `foveal train`.

    The largest face of each picture in FOLDER and below is used. Run it again to resume.
    """
    from ..training.data.provenance import photographs
    from ..training.descent import choose_device
    from ..training.labelling import label_folder
    from ..training.networks.eye import checkpoint_path, load_network

    teachers = [load_network(checkpoint_path(name)).to(choose_device(device)) for name in teacher_names]
    labelled, total = label_folder(
        folder, output, teachers, photographs(credit, licence, commercial_use), aims
    )
    click.echo(f"{output} has {labelled} of the {total} photographs, model-labelled.")
    if labelled < total:
        click.echo("The others could not be read, or do not show two eyes large enough.")
