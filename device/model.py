"""A model folder: one network as TFLite and ONNX files, and the manifest that describes them.

docs/formats.md defines the format.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins

from ..calibration.prior import Prior
from ..common.checking import checked
from ..common.errors import FovealError
from . import normalise
from .vision import columns
from .vision.backends import BACKENDS, EYES_INPUT, FACES_INPUT, INTEGER_BACKENDS, RunNetwork
from .vision.integer_network import IntegerScales, with_floats

SHIPPED_NAMES = ("small", "large")
SHIPPED_FOLDER = Path(__file__).parent / "models" / SHIPPED_NAMES[0]
MANIFEST_NAME = "manifest.json"
FORMAT_NAME = "foveal-model"
FORMAT_VERSION = 1
PRECISIONS = ("int8", "float", "integer")

_COMMERCIAL_USES = ("allowed", "unknown", "forbidden")
_REMEDY = "export the model again or reinstall Foveal"


class _Versioned(Struct):
    version: int


class _Manifest(_Versioned):
    """What running a model needs. Fields that a later release has added are passed over."""

    weights_id: str
    sha256: dict[str, str]
    contract: dict[str, Any]
    prior: Prior
    integer_scales: IntegerScales | None = None


@dataclass(frozen=True)
class Model:
    """
    Attributes:
        weights_id: Names the checkpoint. A profile fitted with one of its files fits all the others.
        prior: Where calibration starts from, as the exporter gave it.
        sha256: The digest of each network file, by file name.
        face_patch_px: The width and height at which this network sees the face.
        integer_scales: What the integer-only files' levels stand for, if the folder has such files.
    """

    folder: Path
    weights_id: str
    prior: Prior
    sha256: dict[str, str]
    face_patch_px: tuple[int, int] = normalise.FACE_PATCH_SIZE_PX
    integer_scales: IntegerScales | None = None

    @classmethod
    def open(cls, model: str | Path | None = None) -> "Model":
        """Read the manifest of a folder, or of a shipped model by name, and check that it can be used."""
        folder = model_folder(model)
        manifest = read_manifest(folder)
        damaged = f"{folder / MANIFEST_NAME} is damaged ({{}}): {_REMEDY}"
        if (version := checked(manifest, _Versioned, damaged).version) > FORMAT_VERSION:
            raise FovealError(
                f"the model in {folder} has format version {version}, newer than the {FORMAT_VERSION} "
                "that this Foveal reads: upgrade Foveal"
            )
        stated: _Manifest = checked(manifest, _Manifest, damaged)
        sizes_px = normalise.FACE_PATCH_SIZES_PX
        faces = stated.contract.get(FACES_INPUT)
        face_patch_px = next((size for size in sizes_px if _input_shape(size) == faces), sizes_px[0])
        for name, expected in contract(face_patch_px).items():
            if stated.contract.get(name) != expected:
                raise FovealError(
                    f"the model in {folder} was made for another version of Foveal: "
                    f"it has {name} = {stated.contract.get(name)}, not {expected}"
                )
        return cls(
            folder, stated.weights_id, stated.prior, stated.sha256, face_patch_px, stated.integer_scales
        )

    @property
    def variants(self) -> list[tuple[str, str]]:
        """The backend and precision of each file that the folder holds."""
        every = [(backend, precision) for backend in BACKENDS for precision in PRECISIONS]
        return [variant for variant in every if file_name(*variant) in self.sha256]

    def load(self, backend: str = "tflite", precision: str = "int8", threads: int = 1) -> RunNetwork:
        """Give `run(eyes, faces)` for one of the files, after checking its digest."""
        if (backend, precision) not in self.variants:
            held = ", ".join(f"{precision} {backend}" for backend, precision in self.variants)
            raise FovealError(f"{self.folder} has no {precision} {backend} model; it has {held or 'none'}")
        if threads < 1:
            raise FovealError(f"the number of threads must be at least 1, not {threads}")
        path = self.folder / file_name(backend, precision)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise FovealError(f"cannot read {path} ({error.strerror}): {_REMEDY}") from error
        if hashlib.sha256(content).hexdigest() != self.sha256[path.name]:
            raise FovealError(f"{path} is damaged (its checksum is not the manifest's): {_REMEDY}")
        try:
            if precision == "integer" and self.integer_scales:
                invoke = with_floats(INTEGER_BACKENDS[backend](content, threads), self.integer_scales)
            else:
                invoke = BACKENDS[backend](content, threads)
            return RunNetwork(invoke, self.face_patch_px)
        except FovealError:
            raise
        except Exception as error:  # the runtimes' errors share no base class
            reason = " ".join(str(error).split())
            raise FovealError(f"the {backend} runtime cannot load {path}: {reason}") from error


def model_folder(model: str | Path | None) -> Path:
    """A name means the shipped model, unless the user has a model of their own in a folder of that name."""
    if model is None:
        return SHIPPED_FOLDER
    if str(model) in SHIPPED_NAMES and not (Path(model) / MANIFEST_NAME).exists():
        return SHIPPED_FOLDER.with_name(str(model))
    if not Path(model).exists():
        raise FovealError(
            f"no model in {model}: give {' or '.join(SHIPPED_NAMES)}, or a folder from `foveal export`"
        )
    return Path(model)


def file_name(backend: str, precision: str) -> str:
    return f"{precision}.{backend}"


def contract(face_patch_px: tuple[int, int]) -> dict[str, Any]:
    """What this version of Foveal feeds a network and reads from it, in JSON's types.

    Every exported model states this, so a key that is added needs a default for those that lack it.
    """
    return {
        "view_size_px": list(normalise.VIEW_SIZE_PX),
        "view_eyes_px": normalise.VIEW_EYES_PX.tolist(),
        EYES_INPUT: _input_shape(normalise.EYE_PATCH_SIZE_PX),
        FACES_INPUT: _input_shape(face_patch_px),
        "axis_deg": _span(columns.AXIS_DEG),
        "axis_log_sigma": _span(columns.AXIS_LOG_SIGMA),
        "gaze_deg": _span(columns.GAZE_DEG),
        "gaze_log_sigma": _span(columns.GAZE_LOG_SIGMA),
        "eye_offset_px": _span(columns.EYE_OFFSET_PX),
        "openness": columns.OPENNESS,
        "presence_logit": columns.PRESENCE_LOGIT,
        "head_deg": _span(columns.HEAD_DEG),
        "features": _span(columns.FEATURES),
        "taught_count": columns.SUPERVISED_COUNT,
        "code": _span(columns.EMBEDDING),
        "log_sigma_limits": columns.LOG_SIGMA_LIMITS,
        "open_eye_gap_mm": columns.OPEN_EYE_GAP_MM,
    }


def _input_shape(size_px: tuple[int, int]) -> list[int]:
    return [2, size_px[1], size_px[0]]


def _span(part: slice) -> list[int | None]:
    return [part.start, part.stop]


def describe(
    weights_id: str,
    data: Sequence[Mapping[str, Any]],
    architecture: Mapping[str, Any],
    integer_scales: IntegerScales | None = None,
) -> dict[str, Any]:
    """What the manifest says of the network, and each file of itself.

    `data` is what the network was trained on. The strictest `commercial_use` in it holds for the model.
    """
    return {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "weights_id": weights_id,
        "commercial_use": max((origin["commercial_use"] for origin in data), key=_COMMERCIAL_USES.index),
        "data": data,
        "architecture": architecture,
        "contract": contract(architecture["face_patch_px"]),
    } | ({"integer_scales": to_builtins(integer_scales)} if integer_scales else {})


def write_manifest(folder: Path, description: dict[str, Any], prior: Prior, file_names: list[str]) -> None:
    digests = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in file_names}
    manifest = description | {"sha256": digests, "prior": to_builtins(prior)}
    (folder / MANIFEST_NAME).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """A Foveal manifest of any version."""
    path = folder / MANIFEST_NAME
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        raise FovealError(f"no model in {folder}: cannot read {MANIFEST_NAME} ({error.strerror})") from error
    except ValueError as error:
        raise FovealError(f"{path} is damaged (it is not JSON): {_REMEDY}") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT_NAME:
        raise FovealError(f"{path} is not the manifest of a Foveal model")
    return manifest
