"""`foveal export`: a checkpoint to TFLite and ONNX models."""

from pathlib import Path

import click

from .options import needs_extra


@click.command(epilog="Example: foveal export run/network.pt --renders renders --output my-model")
@click.argument("name", metavar="CHECKPOINT")
@click.option(
    "--renders",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `foveal render`, to quantise on and check with. "
    "Optional after fine-tuning on real pictures, whose crops are used too.",
)
@click.option(
    "--output",
    required=True,
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="The model folder to make or replace.",
)
@click.option("--int8-only", is_flag=True, help="Leave out the float files.")
@click.option(
    "--integer-only",
    is_flag=True,
    help="Add a graph for accelerators: no float operator, and a batch of one.",
)
@click.option(
    "--views",
    "view_count",
    type=click.IntRange(min=16),
    default=512,
    show_default=True,
    help="How many pictures to use. A quarter of them are kept for the check.",
)
@needs_extra("export")
def command(
    name: str, renders: Path | None, output: Path, int8_only: bool, integer_only: bool, view_count: int
) -> None:
    """Turn a checkpoint into TFLite and ONNX models.

    CHECKPOINT is a network.pt, or `small` or `large` for a shipped one.

    Each file is checked against PyTorch. If one is more than 0.3 degrees off on average, nothing is written.
    """
    from ..export.exporter import check_output, export_model
    from ..export.parity import table
    from ..training.data.provenance import describe
    from ..training.data.shards import CROPS_FOLDER, CROPS_PATTERN
    from ..training.data.shots import sample_views
    from ..training.networks.eye import checkpoint_path, load_network

    check_output(output)
    checkpoint = checkpoint_path(name)
    network = load_network(checkpoint)
    crops = sorted((checkpoint.parent / CROPS_FOLDER).glob(CROPS_PATTERN))
    if not renders and not crops:
        raise click.UsageError(
            f"Give --renders: there are no {CROPS_FOLDER} beside {checkpoint} to quantise on."
        )
    views = sample_views(renders, crops, view_count)
    click.echo(f"Quantising and checking on {len(views)} views...", err=True)
    reports = export_model(network, views, output, {}, int8_only=int8_only, integer_only=integer_only)
    click.echo(table(reports))
    click.echo(describe(network.trained_on))
    click.echo(f"Wrote {output}")
