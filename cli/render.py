"""`foveal render`."""

import os
import time
from pathlib import Path

import click

from .options import needs_extra, sources_option


@click.command(epilog="Example: foveal render renders --people 500")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--people", type=click.IntRange(1, 10**6), default=1000, show_default=True, help="16 pictures each."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--workers", type=click.IntRange(1), help="Processes.  [default: one a core]")
@click.option(
    "--skins",
    metavar="LABELLED",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `foveal label`, whose photographs give the skin around the eyes.",
)
@sources_option
@needs_extra("train")
def command(
    folder: Path, people: int, seed: int, workers: int | None, skins: Path | None, sources: Path | None
) -> None:
    """Render labelled eye regions for training.

    Run it again to resume, or with more people to add to FOLDER.
    """
    from ..training.assets.pack import prepare_assets
    from ..training.render.shards import render_people

    assets_path = prepare_assets(sources)
    started_s = time.monotonic()
    count = render_people(folder, people, seed, assets_path, workers or os.cpu_count() or 1, skins)
    rate = count / (time.monotonic() - started_s)
    click.echo(f"{folder} has the {people} people; rendered {count} pictures at {rate:.0f} a second.")
