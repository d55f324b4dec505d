"""What a webcam does to a clean picture."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ...common.arrays import Array
from .chance import light_colour, log_uniform, sometimes


@dataclass(frozen=True)
class Sensor:
    """
    Attributes:
        face_level: The linear brightness that auto-exposure gives a face. Over 1 burns it out.
        blur_px, noise, sharpening: In the camera's own pixels and grey levels.
        local_contrast: Tone mapping, as in recent laptops, which lifts the shadows of the eye sockets.
        veil: The share of the range that flare and lifted blacks take. Below zero crushes the blacks.
    """

    face_level: float
    white_balance: Array
    blur_px: float
    noise: float
    denoising: float
    sharpening: float
    local_contrast: float
    gamma: float
    veil: float
    jpeg_quality: int

    @classmethod
    def draw(cls, random: Generator) -> "Sensor":
        level_range = ((0.15, 0.55), (0.025, 0.15), (0.55, 2.0))[random.choice(3, p=[0.7, 0.18, 0.12])]
        face_level = log_uniform(random, *level_range)
        return cls(
            face_level=face_level,
            white_balance=light_colour(random, 0.08),
            blur_px=log_uniform(random, 0.3, 1.05),
            noise=log_uniform(random, 0.5, 4.0),
            denoising=sometimes(random, 0.5, 1.5, 5),
            sharpening=sometimes(random, 0.7, 0, 1.0),
            local_contrast=sometimes(random, 0.4, 0, 0.5),
            gamma=log_uniform(random, 0.8, 1.45),
            veil=random.uniform(-0.04, 0.06) + sometimes(random, 0.2, 0, 0.25),
            jpeg_quality=int(random.uniform(50, 96)),
        )

    def capture(self, random: Generator, clean_rgb: Array, smear_px: float = 0.0) -> bytes:
        """A JPEG, as a webcam would send it."""
        picture = cv2.GaussianBlur(clean_rgb, (5, 5), self.blur_px)
        if smear_px > 1:
            picture = cv2.filter2D(picture, -1, _streak(random, smear_px))
        picture = cv2.addWeighted(picture, 1, _noise(random, picture.shape), self.noise, 0, dtype=cv2.CV_8U)
        if self.denoising:
            picture = cv2.bilateralFilter(picture, 5, 3 * self.denoising * self.noise, 1.5)
        if self.sharpening:
            blurred = cv2.GaussianBlur(picture, (7, 7), 1.3)
            picture = cv2.addWeighted(picture, 1 + self.sharpening, blurred, -self.sharpening, 0)
        if self.local_contrast:
            lift = self.local_contrast * cv2.mean(picture)[1]
            picture = cv2.addWeighted(picture, 1, cv2.blur(picture, (25, 25)), -self.local_contrast, lift)
        curve = self.veil + (1 - self.veil) * np.linspace(0, 1, 256) ** self.gamma
        picture = cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), (255 * curve.clip(0, 1)).astype(np.uint8))
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1].tobytes()


# A decent camera in good light.
GOOD_WEBCAM = Sensor(0.35, np.ones(3), 0.6, 1.2, 0.0, 0.3, 0.0, 1.0, 0.02, 88)


def _streak(random: Generator, length_px: float) -> Array:
    reach = np.exp(1j * random.uniform(0, np.pi)) * np.linspace(-0.5, 0.5, 32) * length_px
    half = int(length_px / 2) + 1
    kernel = np.histogram2d(reach.imag, reach.real, np.arange(-half - 0.5, half + 1))[0]
    return kernel / kernel.sum()


@cache
def _noise_sheet(rows: int, columns: int) -> Array:
    """Demosaicing leaves noise that is alike in neighbouring pixels and in the three colours."""
    white = np.random.default_rng(0).standard_normal((rows, columns, 4), np.float32)
    grain = cv2.GaussianBlur(white, (3, 3), 0.5)
    return 1.3 * grain[..., :1] + 0.7 * grain[..., 1:]


def _noise(random: Generator, shape: tuple[int, ...]) -> Array:
    """A window on a larger sheet: fresh noise would cost as much as the render."""
    rows, columns = shape[:2]
    top, left = random.integers(256, size=2)
    return _noise_sheet((rows // 256 + 2) * 256, (columns // 256 + 2) * 256)[
        top : top + rows, left : left + columns
    ]
