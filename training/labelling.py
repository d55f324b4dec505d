"""A teacher labels real photographs, whose gaze nobody measured, so that a student can learn real faces."""

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from ..calibration.geometry import Lens, direction_of, unit
from ..common.arrays import Array
from ..common.errors import FovealError
from ..common.files import whole_file
from ..device.normalise import EYE_SEPARATION_PX, VIEW_EYES_PX
from ..device.sources import read_frame
from ..device.vision import columns
from ..device.vision.eye_region import cut_out
from ..device.vision.face import FaceFinder
from .data.provenance import Origin, write_origins
from .data.shards import FRAMES_PER_PERSON, PHOTOGRAPHS_PATTERN, LabelledImage, read_labels, write_shard
from .data.shots import OWN_LINE_SIGNS, aim
from .data.views import network_inputs
from .descent import check_same_run
from .losses import UNMIRROR
from .networks.eye import EyeNetwork, weights_id

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
_RECORD_NAME = "labelling.json"
_PHOTOGRAPHS_PER_SHARD = 512
_AT_ONCE = 64
# A photograph's lens is unknown. This one, in units of the eyes' separation, puts the face at 72 cm.
_FOCAL_LENGTH = 11.5
# Fewer pixels between the eyes than a poor webcam has teach nothing.
_MIN_SEPARATION_PX = 44
_SETTLING_PASSES = 2
_AIM_ERRORS_PX = (0.8, 0.5)
_MIN_PRESENCE_LOGIT = 1.0
# A label is trusted fully if the teacher expects no more error than this.
_TRUSTED_SIGMA_DEG = 2.5


def label_folder(
    folder: Path, output: Path, teachers: Sequence[EyeNetwork], origin: Origin, aims: int
) -> tuple[int, int]:
    """Gives how many photographs were labelled, and how many there are. A stopped run is resumed."""
    paths = sorted(
        path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and path.name[0] != "."
    )
    if not paths:
        raise FovealError(f"{folder} holds no photographs: none of {', '.join(_SUFFIXES)}")
    names = "\n".join(f"{path.relative_to(folder)} {path.stat().st_size}" for path in paths)
    identity = {
        "teachers": [weights_id(teacher) for teacher in teachers],
        "checksum of the photographs' names": zlib.crc32(names.encode(errors="replace")),
        "aims": aims,
    }
    _claim(output, identity)
    write_origins(output, [origin, *(each for teacher in teachers for each in teacher.real_data)])

    # Neighbours by name may be alike, and are trained on together.
    paths = [paths[index] for index in np.random.default_rng(0).permutation(len(paths))]
    finder, labelled = FaceFinder(), 0
    for first in tqdm(range(0, len(paths), _PHOTOGRAPHS_PER_SHARD), "Labelling", unit="shard", disable=None):
        shard = output / PHOTOGRAPHS_PATTERN.replace("*", f"{first:07}")
        if not shard.exists():
            crops = [_crop(finder, path) for path in paths[first : first + _PHOTOGRAPHS_PER_SHARD]]
            images = label(np.random.default_rng(first), [crop for crop in crops if crop], teachers, aims)
            if not images:
                continue
            write_shard(shard, images)
        labelled += len(read_labels(shard))
    if labelled < FRAMES_PER_PERSON:
        raise FovealError(
            f"only {labelled} of the {len(paths)} photographs in {folder} show two eyes at least "
            f"{_MIN_SEPARATION_PX} pixels apart, and training needs {FRAMES_PER_PERSON}"
        )
    return labelled, len(paths)


def label(
    random: Generator, images: list[LabelledImage], teachers: Sequence[EyeNetwork], aims: int
) -> list[LabelledImage]:
    """Fill in the labels, as the mean over teachers and aims. Gives the images that show both eyes."""
    chunks = (images[first : first + _AT_ONCE] for first in range(0, len(images), _AT_ONCE))
    return [image for chunk in chunks for image in _label_chunk(random, chunk, teachers, aims)]


def _label_chunk(
    random: Generator, images: list[LabelledImage], teachers: Sequence[EyeNetwork], aims: int
) -> Iterator[LabelledImage]:
    for _ in range(_SETTLING_PASSES):
        seen = _look(random, images, teachers[0], (0, 0))
        for image, eyes_px in zip(images, seen["eyes_px"], strict=True):
            image.label["eyes_px"] = eyes_px
    looks = [_look(random, images, teacher, _AIM_ERRORS_PX) for teacher in teachers for _ in range(aims)]
    means = {name: np.mean([look[name] for look in looks], axis=0) for name in looks[0]}
    logits = means.pop("presence_logits")
    for name in ("optical_axes", "gaze", "head"):
        means[name] = unit(means[name])
    for index, image in enumerate(images):
        if logits[index].min() > _MIN_PRESENCE_LOGIT:
            for name, values in means.items():
                image.label[name] = values[index]
            yield image


@torch.no_grad()
def _look(
    random: Generator, images: list[LabelledImage], teacher: EyeNetwork, errors_px: tuple[float, float]
) -> dict[str, Array]:
    """One answer for each image, turned back into the frame of its own camera."""
    cameras = [aim(random, image, errors_px) for image in images]
    views = np.array([camera.view(image.grey()) for camera, image in zip(cameras, images, strict=True)])
    patches = network_inputs(
        torch.from_numpy(views)[:, None].to(teacher.output_scale), teacher.shape.face_patch_px
    )
    sides = teacher(*patches).unflatten(0, (-1, 2)).cpu().numpy()

    rotations = np.array([camera.rotation for camera in cameras])
    axes_deg = sides[..., columns.AXIS_DEG] * UNMIRROR
    axes_deg[..., 0] -= np.outer(np.degrees([each.half_separation_rad for each in cameras]), OWN_LINE_SIGNS)
    sigmas_deg = np.exp(sides[..., columns.GAZE_LOG_SIGMA].clip(*columns.LOG_SIGMA_LIMITS))
    gaze_deg = np.average(sides[..., columns.GAZE_DEG] * UNMIRROR, axis=1, weights=sigmas_deg**-2)
    offsets_px = sides[..., columns.EYE_OFFSET_PX] * UNMIRROR
    return {
        "eyes_px": np.array([c.to_frame(VIEW_EYES_PX + o) for c, o in zip(cameras, offsets_px, strict=True)]),
        "optical_axes": direction_of(axes_deg) @ rotations,
        "gaze": (direction_of(gaze_deg[:, None]) @ rotations)[:, 0],
        "head": (direction_of(sides[..., columns.HEAD_DEG] * UNMIRROR) @ rotations).mean(1),
        "lid_gaps_mm": sides[..., columns.OPENNESS] * columns.OPEN_EYE_GAP_MM,
        "trust": np.minimum(_TRUSTED_SIGMA_DEG / sigmas_deg, 1),
        "presence_logits": sides[..., columns.PRESENCE_LOGIT],
    }


def _crop(finder: FaceFinder, path: Path) -> LabelledImage | None:
    """Around the eyes of the largest face, at no more than the view's own scale."""
    frame = read_frame(path).image
    boxes = [] if frame is None else finder.detect(frame)
    if frame is None or not boxes or not (face := finder.mesh(frame, max(boxes, key=lambda b: b.side_px))):
        return None
    separation_px = math.dist(*face.eyes_px)
    if separation_px < _MIN_SEPARATION_PX:
        return None
    lens = Lens(_FOCAL_LENGTH * separation_px, *face.eyes_px.mean(0))
    return LabelledImage.of_crop(
        *cut_out(frame, face.eyes_px, lens, min(EYE_SEPARATION_PX / separation_px, 1))
    )


def _claim(output: Path, identity: dict[str, object]) -> None:
    record = output / _RECORD_NAME
    # It holds real people's eyes.
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(output.iterdir()):
        with whole_file(record, "w") as file:
            json.dump(identity, file)
    try:
        started = dict(json.loads(record.read_text()))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise FovealError(
            f"{output} is not empty, and not from `foveal label`; use another folder"
        ) from error
    check_same_run(output, started, identity)
