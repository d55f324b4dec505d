"""`foveal study`."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..benchmarks.studies.scales import SIZES, KappaScale, LeaveOneOutScale, PretrainingScale
from .options import EXISTING_FILE, Command, needs_extra, sources_option

if TYPE_CHECKING:
    from ..benchmarks.studies.subjects import Subject

Scale = TypeVar("Scale", KappaScale, PretrainingScale, LeaveOneOutScale)


class _Amount(click.FloatRange):
    """click's own range lets "nan" through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail("nan is not a number.", param, ctx)
        return number


_COUNT = click.IntRange(1)
# Batch normalisation needs more than one picture.
_BATCH_SIZE = click.IntRange(2)

_data_option = click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="UT Multi-view patches as an .npz file, or the folder of MPIIGaze.",
)


def _study_options(function: Command) -> Command:
    for option in (
        click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if there is one]"),
        click.option(
            "--paper", "size", flag_value="paper", help="The paper's full scale, which wants a GPU."
        ),
        click.option("--quick", "size", flag_value="quick", help="Under two minutes, and far less accurate."),
        click.option(
            "--output",
            type=click.Path(file_okay=False, path_type=Path),
            help="The study's folder.  [default: study-NAME, then -quick or -paper]",
        ),
    ):
        function = option(function)
    return function


def _setting(scale: type, field: str, kind: click.ParamType, text: str) -> Callable[[Command], Command]:
    """An option that overrides a field of the study's scale."""
    default = getattr(scale, field)
    many = isinstance(default, tuple)
    shown = ", ".join(map(str, default)) + "; repeatable" if many else default or "all"
    return click.option(
        "--" + field.replace("_", "-"), type=kind, multiple=many, help=f"{text}  [default: {shown}]"
    )


@click.group(epilog="Example: foveal study kappa --quick")
def command() -> None:
    """Reproduce a paper's experiment on calibration.

    Each study writes a table and a plot as it goes, and resumes when run again. They need the study extra.
    """


@command.command(epilog="Example: foveal study kappa --quick")
@_study_options
@_setting(KappaScale, "steps", _COUNT, "Of each network's training.")
@_setting(KappaScale, "batch_size", _BATCH_SIZE, "Looks in a step.")
@_setting(KappaScale, "training_people", click.IntRange(2, 10_000), "Each makes 405 looks.")
@_setting(KappaScale, "test_people", click.IntRange(1, 1000), "Each makes 5,875 looks.")
@_setting(KappaScale, "noise_px", _Amount(0, 100), "Of landmarks, at 1280x720.")
@_setting(KappaScale, "whiten", click.BOOL, "Whiten the inputs, which the paper does not.")
@sources_option
@needs_extra("study")
def kappa(
    output: Path | None, size: str | None, device: str | None, sources: Path | None, **settings: Any
) -> None:
    """What knowing kappa is worth, on exact landmarks."""
    from ..benchmarks.studies import kappa, kappa_report
    from ..training.assets.pack import Assets, prepare_assets
    from ..training.descent import choose_device

    scale, folder, device = _scale(KappaScale, size, settings), _folder(output, size), choose_device(device)
    _publish(kappa.run(Assets.load(prepare_assets(sources)), scale, folder, device), kappa_report, folder)


@command.command(epilog="Example: foveal study pretraining --data ut-multiview.npz --quick")
@_data_option
@_study_options
@_setting(PretrainingScale, "people", _COUNT, "How many to test.")
@_setting(PretrainingScale, "others", click.IntRange(0), "How many other people to train on.")
@_setting(PretrainingScale, "steps", _COUNT, "Of each training on real people.")
@_setting(PretrainingScale, "batch_size", _BATCH_SIZE, "Pictures in a step.")
@_setting(PretrainingScale, "calibration_share", _Amount(0, 0.5), "Of a batch, at least.")
@_setting(PretrainingScale, "rendered_people", click.IntRange(1, 10**6), "To pretrain on; 16 pictures each.")
@_setting(PretrainingScale, "render_steps", _COUNT, "Of the pretraining.")
@click.option(
    "--weights",
    type=EXISTING_FILE,
    help="model.safetensors of timm/resnet18.a1_in1k, instead of downloading it.",
)
@sources_option
@needs_extra("study")
def pretraining(
    data: Path,
    output: Path | None,
    size: str | None,
    device: str | None,
    weights: Path | None,
    sources: Path | None,
    **settings: Any,
) -> None:
    """ImageNet or renders as a start, calibrated or not."""
    from ..benchmarks.studies import pretraining, pretraining_report
    from ..benchmarks.studies.imagenet import fetch_weights
    from ..training.assets.pack import prepare_assets
    from ..training.descent import choose_device

    scale, folder, device = (
        _scale(PretrainingScale, size, settings),
        _folder(output, size),
        choose_device(device),
    )
    subjects = _read_subjects(data, pretraining.CAMERAS)
    reports = pretraining.run(
        subjects, scale, weights or fetch_weights(), prepare_assets(sources), folder, device
    )
    _publish(reports, pretraining_report, folder)


@command.command("leave-one-out", epilog="Example: foveal study leave-one-out --data MPIIGaze --quick")
@_data_option
@_study_options
@_setting(LeaveOneOutScale, "people", _COUNT, "How many to leave out in turn.")
@_setting(
    LeaveOneOutScale, "partitions", click.IntRange(1, 10), "How many tenths of each to calibrate on in turn."
)
@_setting(LeaveOneOutScale, "epochs", _COUNT, "Of each training.")
@_setting(LeaveOneOutScale, "batch_size", _BATCH_SIZE, "Eyes in a step.")
@needs_extra("study")
def leave_one_out(
    data: Path, output: Path | None, size: str | None, device: str | None, **settings: Any
) -> None:
    """What a tenth of a person's own pictures is worth."""
    from ..benchmarks.studies import leave_one_out, leave_one_out_report
    from ..training.descent import choose_device

    scale, folder, device = (
        _scale(LeaveOneOutScale, size, settings),
        _folder(output, size),
        choose_device(device),
    )
    _publish(leave_one_out.run(_read_subjects(data), scale, folder, device), leave_one_out_report, folder)


def _scale(kind: type[Scale], size: str | None, settings: dict[str, Any]) -> Scale:
    given = {name: value for name, value in settings.items() if value not in (None, ())}
    return kind(**(SIZES[size][kind] if size else {}) | given)


def _folder(output: Path | None, size: str | None) -> Path:
    return output or Path("-".join(filter(None, ["study", click.get_current_context().info_name, size])))


def _read_subjects(data: Path, cameras: slice = slice(None)) -> list["Subject"]:
    from ..benchmarks.studies.mpiigaze import read_mpiigaze
    from ..benchmarks.studies.subjects import read_ut_multiview

    return read_mpiigaze(data) if data.is_dir() else read_ut_multiview(data, cameras)


def _publish(reports: Iterable[Any], layout: ModuleType, folder: Path) -> None:
    """Each report replaces the one before, so a study that is stopped leaves a whole table."""
    from ..benchmarks.report import save_report
    from ..common.files import whole_file

    table = written = ""
    for report in reports:
        table = f"{layout.format_report(report)}\n\n{report.cpu_s / 60:.1f} CPU minutes. {report.machine}\n"
        with whole_file(folder / "report.txt", "w", encoding="utf-8") as file:
            file.write(table)
        written = save_report(report, layout.draw, folder / "report")
    click.echo(f"{table}{written} The table is in {folder / 'report.txt'}.")
