"""A small 64-bit Arm Debian with Foveal's dependencies, kept in the cache folder and run by QEMU."""

import os
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from ...common.errors import FovealError
from ..child import run_child

_QEMU = "qemu-aarch64-static"
# The Raspberry Pi 4's core.
_CORE = "cortex-a72"
# onnxruntime reads this file, and fails on the one that describes the real processor.
CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3
"""
_PACKAGES = (
    "numpy",
    "opencv-python-headless",
    "ai-edge-litert",
    "onnxruntime",
    "platformdirs",
    "msgspec",
    "simplejpeg",
)
# The two releases that Raspberry Pi OS is built on. The nearer Python has wheels of this one's packages.
_SUITE, _PYTHON_VERSION = ("bookworm", "3.11") if sys.version_info < (3, 12) else ("trixie", "3.13")
_PLATFORMS = ("manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64")


def run_on_arm(module: str, arguments: Sequence[object]) -> None:
    """Run one of Foveal's modules as a program. The system is built first if need be."""
    if not (shutil.which(_QEMU) and shutil.which("mmdebstrap")):
        raise FovealError("This needs QEMU and mmdebstrap: sudo apt-get install qemu-user-static mmdebstrap")
    folder = user_cache_path("foveal") / "arm"
    root, packages = folder / "root", folder / "packages"
    # The versions that run here, so that only the processor differs.
    pins = [f"{name}=={version(name)}" for name in _PACKAGES]
    receipt, wanted = folder / "installed.txt", "\n".join([_SUITE, *pins])
    if not (receipt.is_file() and receipt.read_text(encoding="utf-8") == wanted):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        _build_root(root)
        _install_wheels(packages, pins)
        receipt.write_text(wanted, encoding="utf-8")

    source = packages / "foveal"
    source.unlink(missing_ok=True)
    source.symlink_to(Path(__file__).parents[2])
    python = [_QEMU, "-cpu", _CORE, "-L", root, root / f"usr/bin/python{_PYTHON_VERSION}", "-s", "-P"]
    environment = os.environ | {
        "PYTHONHOME": str(root / "usr"),
        "PYTHONPATH": str(packages),
        "OPENBLAS_NUM_THREADS": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
    }
    run_child([*python, "-m", module, *arguments], "run on emulated Arm", env=environment)


def _build_root(root: Path) -> None:
    # Extracting runs nothing from the packages, so it needs no emulator.
    options = ["--variant=extract", "--architectures=arm64", "--include=python3,libstdc++6,zlib1g"]
    run_child(["mmdebstrap", *options, _SUITE, root], "build an Arm system")
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(CPUINFO, encoding="utf-8")


def _install_wheels(packages: Path, pins: Sequence[str]) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--no-cache-dir"]
    target = [f"--target={packages}", f"--python-version={_PYTHON_VERSION}"]
    run_child(
        [*pip, *target, *(f"--platform={name}" for name in _PLATFORMS), *pins], "install wheels for Arm"
    )
