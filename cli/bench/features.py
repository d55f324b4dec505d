"""`foveal bench features`."""

import click

# The keys of benchmarks.workload.SIZES, which is too slow to import for `--help`.
_SIZES = ("small", "large")


@click.command(epilog="Example: foveal bench features --size small")
@click.option("--size", type=click.Choice(_SIZES), help="Only this size of input.  [default: both]")
def command(size: str | None) -> None:
    """Time calibration, profiles and video through each interface.

    It takes a few minutes, and leaves your own profiles alone.
    """
    from ...benchmarks.features import format_features, measure_features
    from ...benchmarks.machine import Machine

    sizes = [size] if size else _SIZES
    click.echo(f"{Machine.describe()}\n\n{format_features(measure_features(sizes), sizes)}")
