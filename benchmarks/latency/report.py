"""The latency benchmark as tables and as a plot."""

from typing import TYPE_CHECKING

from ...common.errors import how_to_install
from ..report import TIMING_HEADINGS, format_table, timing_cells
from .measure import Case, LatencyReport

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def format_latency(report: LatencyReport) -> str:
    usual = report.runtimes[0]
    heading = [str(report.machine), f"Clip: {report.clip}, played for {usual.timing.calls} frames."]
    if report.pi_before and report.pi_after:
        heading += [f"Before: {report.pi_before}", f"After:  {report.pi_after}"]
    heading += [
        f"Left out: the {name} backend, which needs the `{name}` extra. {how_to_install(name)}"
        for name in report.not_installed
    ]

    stages = format_table(
        ("One call of a stage, ms", *TIMING_HEADINGS),
        ((name, *timing_cells(timing)) for name, timing in report.stages.items()),
    )
    wholes = [
        format_table(
            (f"Tracker.process, ms ({fixed})", *TIMING_HEADINGS, "with gaze"),
            ((name(row.case), *timing_cells(row.timing), f"{row.valid_share:.0%}") for row in results),
        )
        for results, name, fixed in (
            (report.runtimes, _runtime_name, _frame_name(usual.case)),
            (report.frames, _frame_name, _runtime_name(usual.case)),
        )
    ]
    startups = format_table(
        ("A new process", "first sample, s", "resident, MB"),
        (
            (f"{row.backend} {row.precision}", f"{row.first_sample_s:.2f}", f"{row.resident_mb:.0f}")
            for row in report.startups
        ),
    )
    return "\n\n".join(["\n".join(heading), stages, *wholes, startups])


def draw_latency(figure: "Figure", report: LatencyReport) -> None:
    panels = {
        "One call of a stage": report.stages,
        "Tracker.process, by runtime": {_runtime_name(row.case): row.timing for row in report.runtimes},
        "Tracker.process, by frame": {_frame_name(row.case): row.timing for row in report.frames},
    }
    row_counts = [len(timings) for timings in panels.values()]
    figure.set_size_inches(9, 2 + 0.28 * sum(row_counts))
    figure.suptitle(report.pi_after.board if report.pi_after else report.machine.processor)
    figure.subplots(len(panels), sharex=True, height_ratios=row_counts)
    for axes, (title, by_name) in zip(figure.axes, panels.items(), strict=True):
        names, timings = list(by_name), by_name.values()
        axes.barh(names, [timing.cpu_mean_ms for timing in timings], color="lightsteelblue", label="CPU mean")
        axes.plot([timing.median_ms for timing in timings], names, "ko", label="median")
        axes.plot([timing.p95_ms for timing in timings], names, "k|", label="p95")
        axes.plot([timing.p99_ms for timing in timings], names, "kx", label="p99")
        axes.set_title(title, loc="left")
        axes.invert_yaxis()
    figure.axes[-1].set_xlabel("milliseconds")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _runtime_name(case: Case) -> str:
    return f"{case.backend} {case.precision}, {case.threads} thread{'s' if case.threads > 1 else ''}"


def _frame_name(case: Case) -> str:
    width, height = case.size_px
    scene = "" if case.face else ", no face, changing" if case.moving else ", no face"
    return f"{width}x{height} {'grey' if case.grey else 'BGR'}{scene}"
