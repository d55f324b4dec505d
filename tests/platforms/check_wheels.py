"""`make wheels`: that Foveal installs with no compiler wherever the README says so.

It also starts the daemon with the oldest versions that pyproject.toml allows. It needs the network.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from foveal.device.pi.wheel import own_wheel

CLONE = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv", "--quiet")
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
USING = ("onnx", "lsl", "pointer", "analysis", "bench")
TRAINING = ("train", "export", "study")
# It has no wheels for any platform.
COMPILED = "evdev"


class Platform(NamedTuple):
    name: str
    target: str
    extras: tuple[str, ...]
    pythons: tuple[str, ...] = PYTHONS
    macos: str = ""


PLATFORMS = (
    Platform("Linux, x86-64", "x86_64-manylinux_2_35", USING + TRAINING),
    # pywayland has no wheel for it.
    Platform("Linux, 64-bit Arm", "aarch64-manylinux_2_36", ("onnx", "lsl", "analysis", "bench")),
    Platform("macOS 14, Apple silicon", "aarch64-apple-darwin", USING + TRAINING, macos="14.0"),
    Platform("macOS 13, Apple silicon", "aarch64-apple-darwin", USING, PYTHONS[:3], macos="13.0"),
    Platform("macOS 13, Intel", "x86_64-apple-darwin", USING, PYTHONS[:1], macos="13.0"),
    Platform("Windows, x64", "x86_64-pc-windows-msvc", USING + TRAINING),
    Platform("Windows, Arm", "aarch64-pc-windows-msvc", USING, PYTHONS[1:]),
)


def resolves(platform, python):
    """uv, unlike pip, evaluates the requirements' markers for the platform that it is told."""
    command = [
        *(*UV, "pip", "compile", CLONE / "pyproject.toml", *(f"--extra={each}" for each in platform.extras)),
        *("--python-platform", platform.target, "--python-version", python),
        *("--only-binary", ":all:", "--no-binary", COMPILED),
    ]
    environment = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": platform.macos} if platform.macos else {})
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    verdict = f"FAILED\n{result.stderr}" if result.returncode else "ok"
    print(f"{platform.name}, Python {python}: {verdict}", flush=True)
    return result.returncode == 0


def runs_with_oldest_versions():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        foveal, python = folder / "venv/bin/foveal", folder / "venv/bin/python"
        options = {"check": True, "cwd": folder, "env": os.environ | {"PYTHONPATH": "", "HOME": scratch}}
        subprocess.run([*UV, "venv", "--python", sys.executable, folder / "venv"], check=True)
        oldest = ["--resolution=lowest-direct", "--only-binary=:all:", "--extra=lsl"]
        installing = [*UV, "pip", "install", "--python", python, *oldest]
        wheel_name, wheel = own_wheel()
        (folder / wheel_name).write_bytes(wheel)
        subprocess.run([*installing, "-r", CLONE / "pyproject.toml", folder / wheel_name], check=True)
        subprocess.run([foveal, "demo"], **options)
        subprocess.run([python, Path(__file__).with_name("start_daemon.py"), foveal, "--lsl"], **options)
    print("The oldest allowed versions: ok")


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        checks = [pool.submit(resolves, each, python) for each in PLATFORMS for python in each.pythons]
    if not all(check.result() for check in checks):
        sys.exit("Some wheels are missing.")
    runs_with_oldest_versions()
