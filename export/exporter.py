"""From a trained network to a model folder, which is written only if every file agrees with PyTorch."""

import copy
import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..calibration.prior import Prior
from ..common.arrays import Array
from ..common.checking import checked
from ..common.errors import FovealError
from ..device.model import (
    MANIFEST_NAME,
    PRECISIONS,
    Model,
    describe,
    file_name,
    read_manifest,
    write_manifest,
)
from ..device.normalise import VIEW_SIZE_PX, network_inputs
from ..device.vision.integer_network import IntegerScales
from ..training.networks.eye import EyeNetwork, weights_id
from .layers import FoldedNetwork, fold
from .onnx_file import onnx_bytes
from .parity import FileReport, measure
from .quantise import quantise, quantise_wholly
from .tflite_file import tflite_bytes
from .vectors import VECTORS_NAME, vectors_json

DIFFERENCE_LIMIT_DEG = 0.3
FEWEST_VIEWS = 16
METADATA_KEY = "foveal"

_WRITERS = {"tflite": tflite_bytes, "onnx": onnx_bytes}
_HELD_OUT_SHARE = 0.25


def export_model(
    network: EyeNetwork,
    views: Array,
    output: Path,
    prior: Mapping[str, Any],
    *,
    int8_only: bool = False,
    integer_only: bool = False,
    limit_deg: float = DIFFERENCE_LIMIT_DEG,
) -> list[FileReport]:
    """Write the network's files and their manifest to the folder `output`, and report on each file.

    Args:
        views: uint8 [n, 112, 176]. The last quarter is kept from the quantiser, to check the files on.
        prior: What the manifest's prior is to say. Whatever it leaves out is as Foveal's own.
        integer_only: Also write a graph for accelerators, with no float operator and a batch of one.
        limit_deg: The largest mean difference from PyTorch, in optical axis or gaze, that a file may have.

    Raises:
        FovealError: If a file passes the limit, or `output` holds something other than a model.
            `output` is then as it was.
    """
    check_output(output)
    stated_prior = checked(prior, Prior, "the prior is not usable: {}")
    _check_views(views)
    network = copy.deepcopy(network).cpu().eval()
    if not all(values.isfinite().all() for values in network.state_dict().values()):
        raise FovealError("the network has weights that are not finite: its training diverged")

    face_patch_px = network.shape.face_patch_px
    inputs = [network_inputs(view, face_patch_px) for view in views]
    split = len(inputs) - round(len(inputs) * _HELD_OUT_SHARE)
    fitting, held_out = inputs[:split], inputs[split:]
    with torch.no_grad():
        reference_rows = network(*_batch(held_out)).numpy()

    folded = fold(network)
    networks = {"int8": quantise(folded, *_batch(fitting))}
    if not int8_only:
        networks["float"] = folded
    integer_scales = None
    if integer_only:
        networks["integer"], integer_scales = quantise_wholly(folded, *_batch(fitting))

    try:
        with tempfile.TemporaryDirectory() as temporary:
            trial = Path(temporary)
            model = _write(network, networks, stated_prior, trial, integer_scales)
            reports = [measure(model, *variant, held_out, reference_rows) for variant in model.variants]
            _require_parity(reports, limit_deg)
            (trial / VECTORS_NAME).write_text(vectors_json(model), encoding="utf-8")
            _install(trial, output)
    except OSError as error:
        raise FovealError(f"cannot write the model to {output}: {error.strerror}") from error
    return reports


def write_float_model(network: EyeNetwork, folder: Path) -> None:
    """At once and unchecked, for scoring a checkpoint."""
    _write(network, {"float": fold(network)}, Prior(), folder)


def _write(
    network: EyeNetwork,
    by_precision: dict[str, FoldedNetwork],
    prior: Prior,
    folder: Path,
    integer_scales: IntegerScales | None = None,
) -> Model:
    description = describe(weights_id(network), network.trained_on, asdict(network.shape), integer_scales)
    names = []
    for precision, folded in by_precision.items():
        for backend, write in _WRITERS.items():
            names.append(file_name(backend, precision))
            (folder / names[-1]).write_bytes(write(folded, {METADATA_KEY: json.dumps(description)}))
    write_manifest(folder, description, prior, names)
    return Model.open(folder)


def check_output(output: Path) -> None:
    """Refuse anything but a new folder, an empty one, or one that holds a model."""
    try:
        if output.exists() and any(output.iterdir()):
            read_manifest(output)
    except OSError as error:
        raise FovealError(f"cannot write the model to {output}: {error.strerror}") from error
    except FovealError as error:
        raise FovealError(
            f"{output} is not empty and has no readable Foveal manifest: empty it or choose another folder"
        ) from error


def _check_views(views: Array) -> None:
    width_px, height_px = VIEW_SIZE_PX
    if views.dtype != np.uint8 or views.shape[1:] != (height_px, width_px):
        raise FovealError(
            f"views must be uint8 [n, {height_px}, {width_px}], not {views.dtype} {list(views.shape)}"
        )
    if len(views) < FEWEST_VIEWS:
        raise FovealError(f"export needs at least {FEWEST_VIEWS} views, not {len(views)}")


def _batch(inputs: list[tuple[Array, Array]]) -> tuple[Tensor, Tensor]:
    eyes, faces = (
        torch.from_numpy(np.concatenate(patches))[:, None] for patches in zip(*inputs, strict=True)
    )
    return eyes, faces


def _require_parity(reports: list[FileReport], limit_deg: float) -> None:
    for report in reports:
        # Written so that NaN fails too.
        if not (report.axis_deg <= limit_deg and report.gaze_deg <= limit_deg):
            raise FovealError(
                f"{report.name} differs from PyTorch by {report.axis_deg:.3f} degrees in optical axis and "
                f"{report.gaze_deg:.3f} in gaze, where the limit is {limit_deg:g}: nothing was written"
            )


def _install(trial: Path, output: Path) -> None:
    """Replace the model's own files, and leave whatever else its owner keeps beside them."""
    output.mkdir(parents=True, exist_ok=True)
    network_names = [file_name(backend, precision) for backend in _WRITERS for precision in PRECISIONS]
    # Copied beside their places first, so that a full disk fails before anything is replaced.
    with tempfile.TemporaryDirectory(dir=output, prefix=".export-") as temporary:
        staged = Path(temporary)
        for path in trial.iterdir():
            shutil.copyfile(path, staged / path.name)
        for name in [*network_names, VECTORS_NAME, MANIFEST_NAME]:
            if (staged / name).exists():
                (staged / name).replace(output / name)
            else:
                (output / name).unlink(missing_ok=True)
