"""Aims at stored pictures as the device would: from an imperfect guess of where the eyes are."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike
from torch import Tensor

from ...calibration.geometry import angles_of
from ...common.arrays import Array
from ...device.normalise import EYE_PATCH_SIZE_PX, EYE_SEPARATION_PX, VIEW_EYES_PX, VirtualCamera
from ...device.vision.columns import OPEN_EYE_GAP_MM
from .shards import LabelledImage, read_images, read_people

# Aiming errors in pixels of the view, for both eyes together and for each alone, and how often they
# occur: a settled tracker, the face mesh or a quick movement, and a tracker that has lost the eyes.
_AIM_ERRORS_PX = ((1.3, 0.9), (5.0, 2.5), (28.0, 9.0))
_AIM_ERROR_SHARES = (0.78, 0.16, 0.06)
# An eye counts as present while its middle is this far inside the patch.
_PRESENT_MARGIN_PX = (9, 3)
# Each eye is seen along its own line to the camera, which is turned by half the angle between them.
OWN_LINE_SIGNS = (1, -1)


class Truth(NamedTuple):
    """A row a frame. Pairs of sides are as the picture has them, not mirrored.

    Frames of real sessions have NaN for their axes, head and openness.
    """

    axes_deg: Tensor
    gaze_deg: Tensor
    head_deg: Tensor
    eye_offsets_px: Tensor
    openness: Tensor
    present: Tensor
    trust: Tensor

    def part(self, frames: slice) -> "Truth":
        return Truth(*(values[frames] for values in self))


class Shots(NamedTuple):
    """What a step sends to the training device, where `augment` turns it into views.

    Attributes:
        pictures: uint8 [n, rows, columns], padded to one size.
        view_to_picture: [n, 3, 3] homographies.
        photograph_count: The last so many are photographs. Those before them come person by person.
    """

    pictures: Tensor
    view_to_picture: Tensor
    truth: Truth
    photograph_count: int
    seed: int


def take_shots(
    random: Generator, people: Sequence[list[LabelledImage]], photographs: Sequence[LabelledImage] = ()
) -> Shots:
    images = [*(image for person in people for image in person), *photographs]
    kinds = random.choice(len(_AIM_ERRORS_PX), len(images), p=_AIM_ERROR_SHARES)
    cameras = [aim(random, image, _AIM_ERRORS_PX[kind]) for image, kind in zip(images, kinds, strict=True)]
    pictures, warps = zip(*(c.source(i.grey()) for c, i in zip(cameras, images, strict=True)), strict=True)
    rows, columns = np.max([picture.shape for picture in pictures], axis=0).tolist()
    padded = [
        cv2.copyMakeBorder(each, 0, rows - len(each), 0, columns - each.shape[1], cv2.BORDER_REPLICATE)
        for each in pictures
    ]
    truth = _truth(np.array([image.label for image in images]), cameras)
    seed = int(random.integers(2**62))
    return Shots(torch.from_numpy(np.array(padded)), _floats(np.array(warps)), truth, len(photographs), seed)


def aim(random: Generator, image: LabelledImage, errors_px: tuple[float, float]) -> VirtualCamera:
    eyes_px = image.label["eyes_px"]
    px_per_view_px = np.linalg.norm(eyes_px[1] - eyes_px[0]) / EYE_SEPARATION_PX
    together, alone = errors_px
    error_px = random.normal(0, together, 2) + random.normal(0, alone, (2, 2))
    return VirtualCamera.aimed_at(eyes_px + px_per_view_px * error_px, image.lens)


def _truth(labels: Array, cameras: list[VirtualCamera]) -> Truth:
    directions = np.concatenate([labels["optical_axes"], labels["gaze"][:, None], labels["head"][:, None]], 1)
    angles_deg = angles_of(directions @ np.array([camera.rotation.T for camera in cameras]))
    angles_deg[:, :2, 0] += np.outer(
        np.degrees([each.half_separation_rad for each in cameras]), OWN_LINE_SIGNS
    )
    eyes_px = [camera.to_view(eyes) for camera, eyes in zip(cameras, labels["eyes_px"], strict=True)]
    offsets_px = np.array(eyes_px) - VIEW_EYES_PX
    return Truth(
        axes_deg=_floats(angles_deg[:, :2]),
        gaze_deg=_floats(angles_deg[:, 2]),
        head_deg=_floats(angles_deg[:, 3]),
        eye_offsets_px=_floats(offsets_px),
        openness=_floats(labels["lid_gaps_mm"] / OPEN_EYE_GAP_MM),
        present=_floats((np.abs(offsets_px) < np.divide(EYE_PATCH_SIZE_PX, 2) - _PRESENT_MARGIN_PX).all(-1)),
        trust=_floats(labels["trust"]),
    )


def _floats(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def sample_views(renders: Path | None, crops: list[Path], count: int, seed: int = 0) -> Array:
    """Views as the device meets them, for choosing and checking a quantised network's ranges.

    Given both a folder of renders and shards of real crops, half are from each.
    """
    random = np.random.default_rng(seed)
    real_count = (count // 2 if renders else count) if crops else 0
    chosen: list[LabelledImage] = []
    if renders:
        shots = [shot for person in read_people(renders, at_most=count) for shot in person]
        chosen += [
            shots[i] for i in random.choice(len(shots), count - real_count, replace=len(shots) < count)
        ]
    if crops:
        for shard, share in zip(
            crops, np.bincount(random.integers(len(crops), size=real_count)), strict=False
        ):
            shots = read_images(shard)
            chosen += [shots[i] for i in random.integers(len(shots), size=share)]
        chosen = [chosen[i] for i in random.permutation(count)]
    return np.array([aim(random, shot, _AIM_ERRORS_PX[0]).view(shot.grey()) for shot in chosen])
