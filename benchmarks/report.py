"""What the benchmarks' reports share: a table for the terminal, and a JSON file and a plot to keep."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import how_to_install
from ..common.files import whole_file
from .timing import Timing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TIMING_HEADINGS = ("CPU mean", "median", "p95", "p99")


def timing_cells(timing: Timing) -> list[str]:
    return [f"{ms:.3f}" for ms in (timing.cpu_mean_ms, timing.median_ms, timing.p95_ms, timing.p99_ms)]


def format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column names the row, and the others hold numbers."""
    lines = [headings, *rows]
    name_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "   ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in lines
    )


def save_report(report: Any, draw: Callable[["Figure", Any], None] | None, stem: Path) -> str:
    """Write the dataclass `report` as JSON and, if matplotlib is there, its plot. Says what it wrote."""
    json_path, plot_path = stem.with_suffix(".json"), stem.with_suffix(".png")
    with whole_file(json_path, "w", encoding="utf-8") as file:
        file.write(json.dumps(asdict(report), indent=2) + "\n")
    if draw is None:
        return f"Wrote {json_path}."
    try:
        from matplotlib.figure import Figure
    except ModuleNotFoundError:
        # An earlier run's plot would pass for this one's.
        plot_path.unlink(missing_ok=True)
        return f"Wrote {json_path}. A plot needs matplotlib. {how_to_install('bench')}"
    figure = Figure(layout="constrained")
    draw(figure, report)
    with whole_file(plot_path) as file:
        figure.savefig(file, format="png", dpi=120)
    return f"Wrote {json_path} and {plot_path}."
