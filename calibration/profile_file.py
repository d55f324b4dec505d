"""A profile's file: a zip of arrays, of which one is a JSON header. docs/formats.md defines it.

Fields and arrays that a later release has added are passed over. So a new field needs a default, and
belongs in `Header` or `StoredSession`: the first release refuses strangers in the other objects.
"""

import math
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import IO, Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..common.arrays import Array
from ..common.errors import FovealError
from .eyesight import Eyesight
from .familiarity import Familiar
from .geometry import Fraction, Lens, Setup
from .hardware import Hardware
from .personal import PersonalLayers
from .quality import Measures

FORMAT_VERSION = 1
MAX_SESSIONS = 16
MAX_UNPACKED_BYTES = 256 * 2**20
# Parsed, JSON takes many times its size. That of the fullest profile is under 1 MB.
_MAX_HEADER_BYTES = 2 * 2**20
# No real pixel, millimetre, weight or measure comes near this, and arithmetic on it cannot overflow.
_LARGEST_NUMBER = 1e6

_Number = Annotated[float, Meta(gt=-_LARGEST_NUMBER, lt=_LARGEST_NUMBER)]


class StoredEvidence(Struct):
    lens: Lens
    eyes_px: tuple[tuple[_Number, _Number], tuple[_Number, _Number]]
    target: tuple[Fraction, Fraction]

    def __post_init__(self) -> None:
        lens_is_sound = all(abs(value) < _LARGEST_NUMBER for value in vars(self.lens).values())
        if not lens_is_sound or min(self.lens.focal_px, math.dist(*self.eyes_px)) < 1:
            raise ValueError("no camera saw this")


class StoredSession(Struct):
    time_unix_s: Annotated[int, Meta(ge=0, lt=2**34)]
    touch_up: bool
    evidence: Annotated[list[StoredEvidence], Meta(min_length=1)]


class _Label(Struct, kw_only=True):
    format: Literal["foveal-profile"]
    version: int


class Header(_Label, kw_only=True):
    setup: Setup
    fitted_with: str
    # One more, since the last may be a touch-up.
    sessions: Annotated[list[StoredSession], Meta(min_length=1, max_length=MAX_SESSIONS + 1)] = msgspec.field(
        name="sittings"
    )
    hardware: Hardware = Hardware()
    validation: Measures | None = None
    eyesight: Eyesight = Eyesight()


class ProfileFile(NamedTuple):
    """`crops` has a list for each of the header's sessions, with a picture for each piece of evidence."""

    header: Header
    layers: PersonalLayers
    familiar: Familiar | None
    crops: list[list[Array]]


class _NewerOrLargerError(Exception):
    """The file may be sound, but this release will not open it."""


def write_profile_file(file: IO[bytes], content: ProfileFile) -> None:
    header = msgspec.to_builtins(content.header) | {"setup": content.header.setup.as_stored()}
    if not content.header.hardware.screen_assumed:  # The first release would refuse the key.
        header["hardware"].pop("screen_assumed", None)
    arrays = {"header": np.frombuffer(msgspec.json.encode(header), np.uint8), **vars(content.layers)}
    arrays |= vars(content.familiar) if content.familiar else {}
    for session, crops in enumerate(content.crops):
        arrays |= {f"crop_{session}_{index}": crop for index, crop in enumerate(crops)}
    # Deflating a camera's noisy pixels saves half at best, and makes a save ten times slower.
    np.savez(file, **arrays)


def read_profile_file(path: Path) -> ProfileFile:
    try:
        return _parse(_read_arrays(path))
    except _NewerOrLargerError as error:
        raise FovealError(f"{path} {error}") from error
    except PermissionError as error:
        raise FovealError(f"cannot read {path}: {error.strerror}") from error
    except MemoryError as error:
        raise FovealError(f"{path} needs more memory than is free") from error
    except Exception as error:  # zipfile, its codecs and NumPy each have errors of their own
        raise FovealError(
            f"{path} is damaged or is not a profile; move it away, or calibrate under another name"
        ) from error


def _parse(arrays: dict[str, Array]) -> ProfileFile:
    text = arrays["header"].tobytes()
    if (version := msgspec.json.decode(text, type=_Label).version) > FORMAT_VERSION:
        raise _NewerOrLargerError(f"was saved by a newer Foveal (format {version}); upgrade")
    header = msgspec.json.decode(text, type=Header)
    layers = PersonalLayers(*(arrays[array.name] for array in fields(PersonalLayers)))
    familiar = Familiar(*(arrays[array.name] for array in fields(Familiar))) if "probes" in arrays else None
    crops = [
        [arrays[f"crop_{session}_{index}"] for index in range(len(stored.evidence))]
        for session, stored in enumerate(header.sessions)
    ]
    # An archive can pass its checksums and still hold nonsense, which must not reach a sample.
    if not (
        _are_sound(layers)
        and _is_sound(familiar, layers)
        and all(_is_grey_picture(crop) for each in crops for crop in each)
    ):
        raise ValueError("unsound arrays")
    return ProfileFile(header, layers, familiar, crops)


def _are_sound(layers: PersonalLayers) -> bool:
    arrays, terms = vars(layers).values(), layers.weights.shape[-1]
    directions = (len(layers.directions), layers.directions.shape[-1])
    return (
        [array.shape for array in arrays] == [(2, terms), (2, terms), (2, terms, terms), directions]
        and all(map(_holds_numbers, arrays))
        and np.linalg.eigvalsh(layers.covariance + layers.covariance.transpose(0, 2, 1)).min() > -1e-6
    )


def _is_sound(familiar: Familiar | None, layers: PersonalLayers) -> bool:
    if familiar is None:
        return True
    arrays, count = vars(familiar).values(), familiar.at_mean.size
    return (
        [array.shape for array in arrays] == [(len(layers.directions), count), (count,), (2, 4)]
        and count >= 4
        and count % 2 == 0
        and all(map(_holds_numbers, arrays))
        and abs(familiar.pose_limits).max() <= 180
    )


def _holds_numbers(array: Array) -> bool:
    return array.dtype.kind == "f" and bool((np.abs(array) < _LARGEST_NUMBER).all())


def _is_grey_picture(crop: Array) -> bool:
    return crop.dtype == np.uint8 and crop.ndim == 2 and crop.size > 0


def _read_arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _NewerOrLargerError(f"holds more than the {MAX_UNPACKED_BYTES >> 20} MB that a profile may")
        if archive.getinfo("header.npy").file_size > _MAX_HEADER_BYTES:
            raise ValueError("the header is too long")
        return {
            member.filename.removesuffix(".npy"): _read_array(archive, member)
            for member in archive.infolist()
        }


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    # zipfile unpacks its other codecs without a limit, whatever size the member states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("an unknown codec")
    with archive.open(member) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        # The checksum is tested only at the end, which a damaged shape may stop short of.
        if file.read(1):
            raise ValueError("bytes are left over")
    return array
