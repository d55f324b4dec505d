"""Checks that need no picture: the models, their runtimes, picamera2, permissions and the board."""

import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...common.errors import FovealError
from ..host.board import PiState
from ..host.libraries import LibraryError
from ..host.video_nodes import is_usb_camera
from ..model import Model
from ..sources.cameras import NAME_PREFIX, describe_cameras, list_cameras
from ..sources.pi_camera import camera_modules
from ..vision.backends import BACKENDS
from ..vision.face import FaceFinder
from .finding import Finding

_REINSTALL = "Install Foveal again."
# A Pi 4 or 5 starts to slow itself at 80.
_HOT_C = 80.0


def check_models(model_folder: Path | None, backend_in_use: str) -> Iterator[Finding]:
    try:
        FaceFinder()
        yield Finding("Face models", "Their hashes match.")
    except FovealError as error:
        yield _failure("Face models", error, _REINSTALL)
    for backend in BACKENDS:
        topic = f"Backend {backend}"
        if backend == "onnx" != backend_in_use and not importlib.util.find_spec("onnxruntime"):
            yield Finding(topic, "Not installed, and not needed.")
            continue
        try:
            Model.open(model_folder).load(backend)
            yield Finding(topic, "The eye model's hash matches, and it loads.")
        except FovealError as error:
            yield _failure(topic, error, _REINSTALL if model_folder is None else "Leave out --model.")


def _failure(topic: str, error: FovealError, fix: str) -> Finding:
    if isinstance(error, LibraryError):
        return Finding(topic, error.cause, error.fix)
    return Finding(topic, str(error), fix)


def check_picamera2() -> Finding:
    try:
        modules = camera_modules()
    except LibraryError as error:
        return Finding("picamera2", error.cause, error.fix)
    found = f"Imports with NumPy {np.__version__}. Camera Modules: {', '.join(modules) or 'none'}."
    if modules or is_usb_camera(0):
        return Finding("picamera2", found)
    return Finding(
        "picamera2", found, "Power off, reseat both ends of the cable, and try `rpicam-hello --list`."
    )


def check_linux_cameras(devices: Path = Path("/dev")) -> Finding:
    if not any(devices.glob("video[0-9]*")):
        return Finding("Devices", f"There is no {devices}/video0 or the like.", "Connect a camera.")
    needed = [path for name in ("video[0-9]*", "media[0-9]*") for path in sorted(devices.glob(name))]
    if forbidden := [path for path in needed if not os.access(path, os.R_OK | os.W_OK)]:
        fix = "Run `sudo usermod -aG video $USER`, then log out and in."
        return Finding("Devices", f"You have no permission to use {forbidden[0]}.", fix)
    return Finding("Devices", "You may use them all.")


def check_camera_list() -> Finding:
    cameras = list_cameras()
    if cameras is None:
        return Finding("Cameras", "Listing them needs OpenCV 5.1 or later. Try --source 0, 1 and so on.")
    found = f"{describe_cameras(cameras)}."
    if sum(not camera.infrared for camera in cameras) > 1:
        found += f" Choose with --source NUMBER or --source {NAME_PREFIX}NAME."
    return Finding("Cameras", found)


def check_board(state: PiState) -> Finding:
    flags = {*(state.throttling_now or ()), *(state.throttling_since_boot or ())}
    if "under-voltage" in flags:
        return Finding("Board", f"{state}.", "Use the official power supply, or a shorter and thicker cable.")
    if flags or (state.temperature_c or 0) >= _HOT_C:
        return Finding("Board", f"{state}.", "Add a heat sink or a fan.")
    return Finding("Board", f"{state}.")
