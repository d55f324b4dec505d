"""The light around a person, and the clutter behind them.

The room's frame is the camera's, turned so that y is up and z runs from the person to the camera.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ...calibration.geometry import unit
from ...common.arrays import Array
from ..assets.head import LIGHT_DIRECTIONS
from .chance import LUMINANCE, light_colour, log_uniform, smooth_noise

CAMERA_TO_ROOM = np.diag([1.0, -1.0, -1.0])
# Columns are azimuth and rows are height, so that every texel covers the same solid angle.
_PANORAMA_PX = (256, 96)
_COARSE_PX = (32, 12)
_BACKDROP_PX = (320, 240)


@dataclass(frozen=True)
class Room:
    panorama: Array
    key_direction: Array
    key_share: float
    backdrop: Array

    @classmethod
    def draw(cls, random: Generator, screen_corners: Array) -> "Room":
        """`screen_corners` are the directions from the head to two opposite corners of the screen."""
        walls = np.exp(0.5 * smooth_noise(random, (12, 5), _PANORAMA_PX))
        walls *= np.exp(np.linspace(1, -1, _PANORAMA_PX[1], dtype=np.float32) * random.uniform(0, 1.3))[
            :, None
        ]
        panorama = cv2.merge([walls * tint for tint in light_colour(random, 0.12).tolist()])

        key_direction, key_power = np.array([0.0, 0.6, 0.8]), 0.0
        for _ in range(random.integers(1, 6)):
            overhead = random.random() < 0.5
            direction = unit(random.normal((0, 1.3, 0.35) if overhead else (0, 0.15, 0.5), (0.8, 0.25, 0.6)))
            half_px = np.array([log_uniform(random, 2, 20), log_uniform(random, 1.5, 12)])
            power = log_uniform(random, 0.03, 1.2)
            radiance = min(power * walls.size / (4 * half_px.prod()), 300)
            centre_px = _panorama_px(direction)
            _fill(panorama, centre_px - half_px, centre_px + half_px, radiance * light_colour(random, 0.15))
            if power > key_power:
                key_direction, key_power = direction, power

        _show_screen(random, panorama, _panorama_px(screen_corners))
        # Lenses and tears are not perfect mirrors, and what they reflect is out of focus.
        panorama = cv2.blur(panorama, (int(log_uniform(random, 1, 10)),) * 2)
        key_share = key_power / (np.array(cv2.mean(panorama)[:3]) @ LUMINANCE)
        return cls(panorama, key_direction, min(float(key_share), 1.0), _draw_backdrop(random))

    def light_sources(self) -> Array:
        """[coarse texels, RGB], for `spread_light`."""
        return cv2.resize(self.panorama, _COARSE_PX, interpolation=cv2.INTER_AREA).reshape(-1, 3)


def spread_light(sources: Array, head_to_room: Array) -> Array:
    """The radiance that reaches the head from each of LIGHT_DIRECTIONS."""
    weights = np.exp(20 * (LIGHT_DIRECTIONS @ (_coarse_directions() @ head_to_room.astype(np.float32)).T - 1))
    return weights @ sources / weights.sum(1, keepdims=True)


@cache
def _coarse_directions() -> Array:
    across, down = np.meshgrid(*((np.arange(side) + 0.5) / side for side in _COARSE_PX))
    azimuth, height = (across.ravel() - 0.5) * 2 * np.pi, 1 - 2 * down.ravel()
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.sin(azimuth), height, radius * np.cos(azimuth)]).astype(np.float32)


def _panorama_px(directions: Array) -> Array:
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.stack([np.arctan2(x, z) / (2 * np.pi) + 0.5, 0.5 - 0.5 * y], -1) * _PANORAMA_PX


def _fill(picture: Array, corner_px: Array, opposite_px: Array, colour: Array) -> None:
    cv2.rectangle(
        picture, corner_px.astype(int).tolist(), opposite_px.astype(int).tolist(), colour.tolist(), -1
    )


def _show_screen(random: Generator, panorama: Array, corners_px: Array) -> None:
    # Moved from its true place, lest the network read gaze off a reflection that real eyes may lack.
    corner, opposite = corners_px + random.normal(0, 4, 2)
    white = log_uniform(random, 1, 70) * np.array([0.85, 0.97, 1.2])
    _fill(panorama, corner, opposite, white * random.uniform(0.1, 1))
    for window in random.random((random.integers(4), 2, 2)):
        _fill(panorama, *(corner + window * (opposite - corner)), colour=white * random.random())


def _draw_backdrop(random: Generator) -> Array:
    wall = random.uniform(25, 235) * light_colour(random, 0.08)
    backdrop = np.empty((*_BACKDROP_PX[::-1], 3), np.uint8)
    _fill(backdrop, np.zeros(2), np.array(_BACKDROP_PX), wall)
    for _ in range(random.integers(4, 30)):
        centre, half = random.random(2) * _BACKDROP_PX, np.exp(random.uniform(0.5, 4.2, 2))
        _fill(
            backdrop,
            centre - half,
            centre + half,
            wall * log_uniform(random, 0.2, 1.6) * light_colour(random, 0.1),
        )
    return cv2.blur(backdrop, (3, 3))
