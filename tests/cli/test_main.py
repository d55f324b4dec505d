import errno
import struct
import subprocess
import sys
import types
import zlib
from pathlib import Path

import click
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.common.errors import FovealError


def run_failing(monkeypatch, error, name="track"):
    @click.command(name)
    def command():
        raise error

    monkeypatch.setitem(sys.modules, f"foveal.cli.{name}", types.SimpleNamespace(command=command))
    return CliRunner().invoke(main, [name])


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (FovealError("No face."), "No face."),
        (PermissionError(errno.EACCES, "Permission denied", "a.csv"), "a.csv: Permission denied"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
    ],
)
def test_expected_failure_is_one_line(monkeypatch, error, line):
    result = run_failing(monkeypatch, error)
    assert (result.exit_code, result.output) == (1, f"Error: {line}\n")


@pytest.mark.parametrize(
    ("words", "module", "extra"),
    [
        ("train . --output run", "torch", "train"),
        (f"export {__file__} --output model", "torch", "export"),
        ("render renders", "moderngl", "train"),
        ("bench rendered", "moderngl", "train"),
        ("bench daemon", "psutil", "bench"),
        ("study kappa", "torch", "study"),
        ("run --lsl --port 0", "pylsl", "lsl"),
    ],
)
def test_missing_extra_names_its_install_command(tmp_path, words, module, extra):
    script = f"import sys; sys.modules[{module!r}] = None; from foveal.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, *words.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert f'pip install --prefer-binary "foveal[{extra}]"' in result.stderr


@pytest.mark.parametrize("error", [ZeroDivisionError(), ModuleNotFoundError(name="misspelt")])
def test_bug_keeps_its_traceback(monkeypatch, error):
    assert run_failing(monkeypatch, error).exception is error


def test_ctrl_c_is_quiet(monkeypatch):
    result = run_failing(monkeypatch, KeyboardInterrupt())
    assert (result.exit_code, result.output) == (130, "")


def test_version():
    assert CliRunner().invoke(main, ["--version"]).output.startswith("foveal 0.")


def command_lines(command, words=()):
    yield words
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_lines(command.get_command(context, name), (*words, name))


@pytest.mark.parametrize("words", list(command_lines(main)), ids=" ".join)
def test_every_help_has_an_example(words):
    example = CliRunner().invoke(main, [*words, "--help"]).output.partition("Example")[2]
    assert " ".join(["foveal", *words]) in example


def test_helper_module_is_not_a_command():
    assert "No such command" in CliRunner().invoke(main, ["main"]).output


def run_python(script, *arguments):
    command = [sys.executable, "-c", f"from foveal.cli.main import main\n{script}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_help_imports_nothing_heavy():
    result = run_python("import sys; main(['--help'], standalone_mode=False); print(*sys.modules)")
    assert "Usage:" in result.stdout
    assert not {"numpy", "cv2", "torch", "ai_edge_litert"} & set(result.stdout.split())


def test_huge_picture_is_refused_from_its_header(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENCV_IO_MAX_IMAGE_PIXELS", raising=False)
    # Only the header is huge, so decoding would call this file damaged instead.
    content = bytearray(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1])
    struct.pack_into(">2I", content, 16, 20_000, 20_000)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    path = tmp_path / "huge.png"
    path.write_bytes(content)
    script = "main.callback(); import sys, foveal.device.sources as sources; sources.read_image(sys.argv[1])"
    assert "huge.png is larger than 64 megapixels" in run_python(script, path).stderr


def test_every_benchmark_module_is_a_command():
    from foveal.cli import bench

    modules = {path.stem for path in Path(bench.__file__).parent.glob("[a-z]*.py")}
    assert set(bench.command.commands) == modules - {"options"}
