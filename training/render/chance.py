"""Small random draws that the renderer's parts share."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ...common.arrays import Array

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def sometimes(random: Generator, probability: float, low: float, high: float) -> float:
    """Between `low` and `high` with the given probability, and otherwise zero."""
    return random.uniform(low, high) * (random.random() < probability)


def light_colour(random: Generator, spread: float) -> Array:
    """RGB factors, from warm to cold."""
    return np.exp(random.normal(0, spread) * np.array([1, 0, -1]) + random.normal(0, spread / 4, 3))


def smooth_noise(random: Generator, cells: tuple[int, int], size_px: tuple[int, int]) -> Array:
    """Noise of unit spread. Both sizes are columns and rows."""
    coarse = random.standard_normal(cells[::-1], np.float32)
    return cv2.resize(coarse, size_px, interpolation=cv2.INTER_CUBIC)
