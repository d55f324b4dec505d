"""The `foveal` command: loads its subcommands, and turns failures that the user can put right into one line.

Each subcommand is the `command` of the module of its name. `foveal --help` imports them all, so they import
NumPy, OpenCV and the rest inside their functions.
"""

import importlib
import os
from typing import Any

import click

from ..common.errors import FovealError
from ..common.limits import MAX_PICTURE_PIXELS

# In the order of `--help`: using the tracker, then making a network for it.
COMMAND_NAMES = (
    "demo",
    "run",
    "calibrate",
    "pointer",
    "track",
    "report",
    "analyse",
    "bids",
    "profiles",
    "doctor",
    "flash",
    "render",
    "label",
    "train",
    "export",
    "bench",
    "study",
)

# The shell's convention for a program ended by Ctrl-C.
_INTERRUPTED_STATUS = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        return importlib.import_module(f".{cmd_name}", __package__).command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED_STATUS)
        except BrokenPipeError:
            raise  # The reader has left, as `head` does. click ends quietly.
        except FovealError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            raise click.ClickException(_describe(error)) from error


def _describe(error: OSError) -> str:
    cause = error.strerror or str(error)
    # Of a rename's two names, the second is the one that the user gave.
    filename = error.filename2 or error.filename
    return f"{filename}: {cause}" if filename else cause


@click.group("foveal", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="foveal", message="foveal %(version)s")
def main() -> None:
    """Track where someone looks on a screen, with an ordinary camera.

    \b
    Example, which needs no camera:
      foveal demo
    """
    # On pictures this small OpenCV's threads gain nothing, and they spin between calls.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # So do NumPy's, which beside another busy program made a calibration four times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # PyTorch's threads spin too while they wait for each other, which is slow beside another busy program.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PICTURE_PIXELS))
