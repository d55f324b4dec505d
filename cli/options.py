"""Options that several commands share."""

import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..common.errors import FovealError, how_to_install
from ..common.plane import parse_place, parse_size

if TYPE_CHECKING:
    from ..calibration.geometry import Setup

Command = Callable[..., None]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Numbers(click.ParamType):
    def __init__(self, name: str, parse: Callable[[str], tuple[float, ...]], example: str) -> None:
        self.name, self._parse, self._example = name, parse, example

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        try:
            return self._parse(value)
        except ValueError:
            self.fail(f"{value!r} is not like {self._example}", param, ctx)


def resolution(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d{1,4}) ?[xX\N{MULTIPLICATION SIGN}] ?([1-9]\d{1,4})", text)
    if match is None:
        raise ValueError(f"{text!r} is not like 1920x1080")
    return int(match[1]), int(match[2])


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


model_options = together(
    click.option(
        "--backend",
        type=click.Choice(["tflite", "onnx"]),
        default="tflite",
        show_default=True,
        help="What runs the network. onnx needs the onnx extra.",
    ),
    click.option(
        "--model",
        metavar="small|large|FOLDER",
        type=click.Path(file_okay=False, path_type=Path),
        help="`large` is slower, and better for some. A folder is from `foveal export`.  [default: small]",
    ),
)

sources_option = click.option(
    "--sources",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with ICT-FaceKit and webmorphR.stim, instead of downloading them.",
)

screen_mm_option = functools.partial(
    click.option, "--screen-mm", type=_Numbers("size", parse_size, "302x189"), metavar="WxH"
)

# Their names are those of Setup's fields.
setup_options = together(
    screen_mm_option(help="The size of the screen's lit area."),
    click.option(
        "--camera-mm",
        type=_Numbers("place", parse_place, "151,-8,0"),
        metavar="X,Y,Z",
        help="The lens, from the screen's top left: right, down, towards you.  [default: mid top bezel]",
    ),
    click.option("--camera-tilt-deg", type=float, help="How far the camera is tipped down.  [default: 0]"),
    click.option("--camera-pan-deg", type=float, help="How far it is turned to your right.  [default: 0]"),
    click.option("--camera-roll-deg", type=float, help="How far its top leans to your right.  [default: 0]"),
    click.option("--fov-deg", type=float, help="Its diagonal field of view.  [default: 72]"),
)

span_options = together(
    click.option("--from-s", default=-math.inf, help="Leave out what came before this second."),
    click.option("--to-s", type=float, default=math.inf, help="Leave out what came after this second."),
)

orientation_options = together(
    click.option(
        "--rotate",
        type=int,
        metavar="90|180|270",
        help="Turn each frame clockwise, for a camera that is upside down or on its side.",
    ),
    click.option(
        "--flip/--no-flip",
        "--mirrored/--unmirrored",
        "flip",
        default=None,
        help="Then swap left and right, to undo the mirroring of a selfie camera.",
    ),
)

# The defaults are the daemon's own, which its settings file may change.
source_option = click.option(
    "--source", help="A camera's number or camera:NAME, or a video or images to replay.  [default: 0]"
)
camera_mode_option = click.option(
    "--camera-mode",
    metavar="WxH@FPS",
    help="What to ask the camera for.  [default: 1280x720@30, or a Pi camera's best]",
)
config_option = click.option(
    "--config",
    metavar="FILE.toml",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Settings with the names of these flags.  [default: settings.toml in your config folder]",
)
daemon_options = together(
    source_option,
    click.option("--loop", is_flag=True, help="Replay the source again and again."),
    camera_mode_option,
    orientation_options,
    click.option("--port", type=int, help="With 0, any that is free.  [default: 8765]"),
    click.option(
        "--host", help="The address to listen on. Any but loopback needs a token.  [default: 127.0.0.1]"
    ),
    click.option(
        "--token", envvar="FOVEAL_TOKEN", help="What clients must show.  [default: new, if one is needed]"
    ),
    click.option(
        "--recordings",
        type=click.Path(file_okay=False, path_type=Path),
        help="Where recordings and frames go that clients ask for.  [default: in your data folder]",
    ),
    config_option,
)


def needs_extra(extra: str) -> Callable[[Command], Command]:
    """For a command that needs more than the plain install, at least with some of its options."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**flags: Any) -> None:
            try:
                command(**flags)
            except ModuleNotFoundError as error:
                raise FovealError(
                    f"This needs {error.name}, which is not installed. {how_to_install(extra)}"
                ) from error

        return run

    return decorate


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults, which must not hide what a settings file says."""
    source_of = click.get_current_context().get_parameter_source
    return {
        name: value for name, value in flags.items() if source_of(name) != click.core.ParameterSource.DEFAULT
    }


def setup_from(settings: dict[str, Any], instead: str = "") -> "Setup":
    from ..calibration.geometry import Setup

    if settings["screen_mm"] is None:
        raise click.UsageError(f"Give the screen's size, as in --screen-mm 302x189{instead}.")
    return Setup(**{name: value for name, value in settings.items() if value is not None})


def refuse_flags(flags: dict[str, Any], because: str) -> None:
    if given := [name for name, value in flags.items() if value is not None]:
        raise click.UsageError(f"Leave out --{given[0].replace('_', '-')}: {because}.")


def warn(warning: str) -> None:
    click.echo(f"Warning: {warning}", err=True)
