"""A person's skin, iris, lashes and fringe, as pictures."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ...common.arrays import Array
from ..assets.head import smoothstep
from ..assets.portraits import MAP_PX_PER_MM, MAP_SIZE_PX, Portraits, map_grid_mm, map_px
from .chance import log_uniform, smooth_noise, sometimes

_SUBPIXEL_BITS = 3


@cache
def _regions() -> tuple[Array, Array]:
    """Masks of the eyes, and of all that is below the nose's bridge."""
    x, y = np.moveaxis(map_grid_mm(), -1, 0)
    return smoothstep(1.3, 0.9, np.hypot((np.abs(x) - 32) / 25, (y + 2) / 14)), smoothstep(-10, -24, y)


def skin_map(
    random: Generator, portraits: Portraits, sitters: Array, colour_rgb: Array, lids_mm: Array
) -> Array:
    """The first sitter's eyes, the second's brows and the third's lower face, all in one colour."""
    eyes, brows, lower = (
        cv2.transform(portraits.maps[sitter], np.diag(colour_rgb / portraits.skin_rgb[sitter]))
        for sitter in sitters
    )
    eye_mask, lower_mask = _regions()
    rest = cv2.blendLinear(lower, brows, lower_mask, 1 - lower_mask)
    skin = cv2.blendLinear(eyes, rest, eye_mask, 1 - eye_mask)
    # Studio portraits show more pores, make-up and shadow around the eyes than soft room light does.
    fading = eye_mask * np.float32(sometimes(random, 0.5, 0, 0.6))
    skin = cv2.blendLinear(cv2.blur(skin, (61, 41)), skin, fading, 1 - fading)
    return cv2.multiply(skin, cv2.cvtColor(_markings(random, lids_mm), cv2.COLOR_GRAY2RGB), scale=1 / 200)


def _markings(random: Generator, lids_mm: Array) -> Array:
    """Age, tiredness and make-up, as a shade where 200 changes nothing. No sitter is over 54."""
    soft = np.full(MAP_SIZE_PX[::-1], 200, np.uint8)

    def stroke(canvas: Array, points_mm: Array, width_mm: float, darkness: float) -> None:
        both_sides = [map_px(points_mm * (side, 1)) * 2**_SUBPIXEL_BITS for side in (1, -1)]
        width_px = max(round(width_mm * MAP_PX_PER_MM), 1)
        curves = [curve.astype(np.int32) for curve in both_sides]
        cv2.polylines(canvas, curves, False, (200 * (1 - darkness),), width_px, cv2.LINE_AA, _SUBPIXEL_BITS)

    upper, lower = lids_mm[0, :, :, :2]
    stroke(soft, upper + np.array([0, 4]), 7, sometimes(random, 0.3, -0.15, 0.25))
    stroke(soft, lower - np.array([0, 6]), 6, sometimes(random, 0.4, -0.1, 0.25))
    shade = cv2.blur(soft, (13, 13))

    age = sometimes(random, 0.35, 0.3, 1)
    for _ in range(int(age * 9)):
        bag = lower[random.integers(3) : -random.integers(1, 5)] - (0, random.uniform(2, 14))
        stroke(shade, bag, 0.6, random.uniform(0.08, 0.25))
        crows_foot = upper[0] + np.outer([2, random.uniform(8, 16)], [-1, random.normal(0, 0.5)])
        stroke(shade, crows_foot, 0.5, random.uniform(0.08, 0.25))
    if random.random() < 0.7:
        stroke(shade, upper[: -random.integers(1, 4)], random.uniform(0.8, 2.6), random.uniform(0.15, 0.65))
    # The lower rim is mostly pale and wet, and at times lined.
    darkness = random.uniform(0.1, 0.5) if random.random() < 0.12 else random.uniform(-0.27, 0.05)
    stroke(shade, lower[1:-1], random.uniform(0.8, 2.2), darkness)
    return cv2.blur(shade, (3, 3))


def iris_map(random: Generator, colour_rgb: Array) -> Array:
    """Rows run from the pupil to the limbus, and columns around the iris."""
    size_px = (64, 16)
    outwards = np.linspace(0, 1, size_px[1])[:, None, None]
    fibres = 1 + 0.07 * smooth_noise(random, (32, 3), size_px) + 0.07 * smooth_noise(random, (10, 5), size_px)
    collar = random.uniform(0, 0.8) ** 2 * smoothstep(0.55, 0.15, outwards)
    colour = colour_rgb * (1 - collar) + collar * colour_rgb.mean() * np.array([1.2, 0.9, 0.55])
    limbal_ring = 1 - random.uniform(0.1, 0.55) * smoothstep(0.65, 1, outwards)
    return (colour * fibres[..., None] * limbal_ring).clip(0, 255).astype(np.uint8)


def strand_map(random: Generator, count: int, width_px: float, sway_px: float) -> Array:
    """Tapering hairs that grow from the top row, as opacity."""
    columns, rows = 256, 64
    strands = np.zeros((rows, columns), np.uint8)
    lean_px = random.normal(0, sway_px)
    for root in random.uniform(0, columns, count):
        half = log_uniform(random, 0.4, 1.5) * width_px / 2
        tip = (root + random.normal(lean_px, sway_px), random.uniform(0.5, 1) * (rows - 2))
        corners = np.array([(root - half, 0), (root + half, 0), tip]) * 2**_SUBPIXEL_BITS
        cv2.fillConvexPoly(strands, corners.astype(np.int32), (255,), cv2.LINE_AA, _SUBPIXEL_BITS)
    return cv2.resize(strands, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
