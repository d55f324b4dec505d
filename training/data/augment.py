"""Cuts training examples as the device would: from an imperfect guess of where the eyes are."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...calibration.geometry import angles_of
from ...common.arrays import Array
from ...device.normalise import EYE_PATCH_SIZE_PX, VIEW_EYES_PX, VIEW_SIZE_PX, VirtualCamera, network_inputs
from ...device.vision.columns import OPEN_EYE_GAP_MM
from .shards import LabelledImage, read_images, read_people

# Aiming errors in pixels of the view, for both eyes together and for each alone, and how often they
# occur: a settled tracker, the face mesh or a quick movement, and a tracker that has lost the eyes.
_AIM_ERRORS_PX = ((1.3, 0.9), (5.0, 2.5), (28.0, 9.0))
_AIM_ERROR_SHARES = (0.78, 0.16, 0.06)
# An eye counts as present while its middle is this far inside the patch.
_PRESENT_MARGIN_PX = (9, 3)
_COVERED_SHARE = 0.06
_NO_FACE_SHARE = 0.015


@dataclass(frozen=True)
class Batch:
    """Frames of several people. Pairs of sides are as the picture has them, not mirrored.

    Real frames have NaN for their axes, head and openness.
    """

    eyes: Array
    faces: Array
    axes_deg: Array
    gaze_deg: Array
    head_deg: Array
    eye_offsets_px: Array
    openness: Array
    present: Array


def make_batch(random: Generator, people: list[list[LabelledImage]]) -> Batch:
    shots = [shot for person in people for shot in person]
    cameras, views, offsets_px, hidden = zip(*(_cut(random, shot) for shot in shots), strict=True)
    eyes, faces = zip(*map(network_inputs, views), strict=True)
    labels = np.array([shot.label for shot in shots])

    directions = np.concatenate([labels["optical_axes"], labels["gaze"][:, None], labels["head"][:, None]], 1)
    angles_deg = angles_of(directions @ np.array([camera.rotation.T for camera in cameras]))
    # Each eye is seen along its own line to the camera.
    angles_deg[:, :2, 0] += np.outer(np.degrees([camera.half_separation_rad for camera in cameras]), (1, -1))
    inside = (np.abs(offsets_px) < np.divide(EYE_PATCH_SIZE_PX, 2) - _PRESENT_MARGIN_PX).all(-1)
    return Batch(
        eyes=np.concatenate(eyes)[:, None],
        faces=np.concatenate(faces)[:, None],
        axes_deg=angles_deg[:, :2],
        gaze_deg=angles_deg[:, 2],
        head_deg=angles_deg[:, 3],
        eye_offsets_px=np.array(offsets_px),
        openness=labels["lid_gaps_mm"] / OPEN_EYE_GAP_MM,
        present=inside & ~np.array(hidden),
    )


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
    return np.array([_aim(random, shot, _AIM_ERRORS_PX[0]).view(shot.grey()) for shot in chosen])


def _aim(random: Generator, shot: LabelledImage, errors_px: tuple[float, float]) -> VirtualCamera:
    eyes_px = shot.label["eyes_px"]
    px_per_view_px = (eyes_px[1, 0] - eyes_px[0, 0]) / (VIEW_EYES_PX[1, 0] - VIEW_EYES_PX[0, 0])
    together, alone = errors_px
    error_px = random.normal(0, together, 2) + random.normal(0, alone, (2, 2))
    return VirtualCamera.aimed_at(eyes_px + px_per_view_px * error_px, shot.lens)


def _cut(random: Generator, shot: LabelledImage) -> tuple[VirtualCamera, Array, Array, Array]:
    """The camera, its view, each eye's offset from its patch, and whether each is hidden."""
    camera = _aim(random, shot, _AIM_ERRORS_PX[random.choice(3, p=_AIM_ERROR_SHARES)])
    eyes_px = camera.to_view(shot.label["eyes_px"])
    view, hidden = camera.view(shot.grey()), np.zeros(2, bool)
    chance = random.random()
    if chance < _NO_FACE_SHARE:
        view, hidden = _clutter(random), ~hidden
    elif chance < _NO_FACE_SHARE + _COVERED_SHARE:
        view, hidden = _cover(random, view, eyes_px, reach_px=30)
    elif chance < 0.3:
        # A hand on the chin or the cheek.
        view, hidden = _cover(random, view, eyes_px, reach_px=85)
    return camera, _relight(random, view), eyes_px - VIEW_EYES_PX, hidden


def _cover(random: Generator, view: Array, eyes_px: Array, reach_px: float) -> tuple[Array, Array]:
    """Lay fingers over the view, centred up to `reach_px` from an eye."""
    centre = eyes_px[random.integers(2)] @ (1, 1j) + reach_px * random.uniform(0.2, 1) ** 0.5 * np.exp(
        1j * random.uniform(-0.3, np.pi + 0.3)
    )
    along, width_px = np.exp(1j * random.uniform(0, np.pi)), int(random.uniform(14, 26))
    level = view[60:80].mean() * random.uniform(0.3, 1.4)
    hand, mask = np.full_like(view, min(0.6 * level, 255)), np.zeros_like(view)
    count = random.integers(1, 5)
    for finger in np.arange(count) - (count - 1) / 2:
        ends = centre + along * (1j * finger * width_px + random.uniform(15, 60, 2) * (-1, 1))
        start, end = ((int(point.real), int(point.imag)) for point in ends)
        cv2.line(mask, start, end, (255,), width_px + 1)
        cv2.line(hand, start, end, (level * random.uniform(0.9, 1.1),), width_px - 4)
    softness = (int(random.integers(2, 9)),) * 2
    share = cv2.blur(mask, softness).astype(np.float32) / 255
    hidden = np.array([cv2.getRectSubPix(share, (14, 8), eye).mean() > 0.6 for eye in eyes_px.tolist()])
    return cv2.blendLinear(cv2.blur(hand, softness), view, share, 1 - share), hidden


def _clutter(random: Generator) -> Array:
    """Blobs and edges of any size, which are not a face."""
    cells = random.integers(2, 40, 2)
    blobs = random.normal(random.uniform(40, 200), random.uniform(2, 60), cells).clip(0, 255).astype(np.uint8)
    kind = cv2.INTER_CUBIC if random.random() < 0.7 else cv2.INTER_NEAREST
    return cv2.resize(blobs, VIEW_SIZE_PX, interpolation=kind)


def _relight(random: Generator, view: Array) -> Array:
    """New faults for each showing of a render, so that the network cannot learn it by heart."""
    if random.random() < 0.25:
        view = cv2.GaussianBlur(view, (5, 5), random.uniform(0.4, 1.0))
    if random.random() < 0.5:
        shade = random.normal(128, 22, random.integers(2, 6, 2)).clip(40, 255).astype(np.uint8)
        view = cv2.multiply(view, cv2.resize(shade, VIEW_SIZE_PX), scale=1 / 140)
    if random.random() < 0.2:
        glare = (random.random(random.integers(4, 14, 2)) ** 5 * view[36].mean()).astype(np.uint8)
        view = cv2.addWeighted(
            view, 0.8, cv2.resize(glare, VIEW_SIZE_PX, interpolation=cv2.INTER_CUBIC), 0.6, 0
        )
    # Any rising tone curve: cameras differ far more than by a gamma.
    slopes = np.repeat(np.exp(random.normal(0, 0.35, 8)), 32)
    if random.random() < 0.12:
        # Skin burnt out to one flat level.
        slopes[int(view[60].mean() * random.uniform(0.8, 1.1)) + 8 :] *= 0.05
    curve = np.cumsum(slopes)
    return cv2.LUT(view, (255 * curve / curve[-1]).astype(np.uint8))
