"""Spectacles, from rimless to heavy, as worn at one scene."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...calibration.geometry import unit
from ...common.arrays import Array
from .chance import log_uniform, sometimes

SHEET_COLUMNS = 9
# Anti-reflection coatings leave a green, blue or violet glare; bare lenses a brighter white one.
_COATINGS_RGB = ((0.5, 1.0, 0.7), (0.5, 0.6, 2.2), (1.1, 0.6, 1.8), (2.5, 2.5, 2.5))
# Thickness of the upper and lower rim: wire, thin, heavy, half-rim and rimless.
_RIMS_MM = ((1.1, 1.1), (1.1, 1.1), (2.2, 1.8), (4.2, 3.0), (4.2, 3.0), (3.8, 0.4), (0.4, 0.4))


@dataclass(frozen=True)
class Glasses:
    lens_shape: tuple[float, float, float, float]  # as in common.glsl
    rims_mm: Array
    colour_rgb: Array
    shine: float
    dioptres: float
    curvature_per_mm: tuple[float, float]
    coating_rgb: Array
    tilt: float
    wrap_per_mm: float
    centre_y_mm: float
    depth_mm: float

    @classmethod
    def draw(cls, random: Generator) -> "Glasses":
        half_width_mm = random.uniform(22, 27)
        front_per_mm = 1 / log_uniform(random, 100, 1200)
        dioptres = random.uniform(-6, 2)
        pale = random.random() < 0.25
        return cls(
            lens_shape=(
                half_width_mm + random.uniform(8, 10.5),
                half_width_mm,
                random.uniform(14, 25),
                random.uniform(0, 1.1),
            ),
            rims_mm=random.choice(_RIMS_MM) * random.uniform(0.75, 1.3),
            colour_rgb=log_uniform(random, *((0.08, 0.6) if pale else (0.005, 0.06)))
            * np.array([1, random.uniform(0.6, 1), random.uniform(0.4, 1)]),
            shine=random.choice([0.02, 0.04, 0.04, 0.4]),
            dioptres=dioptres,
            curvature_per_mm=(front_per_mm, front_per_mm - dioptres / 900),
            coating_rgb=random.choice(_COATINGS_RGB) * log_uniform(random, 0.003, 0.018),
            tilt=random.uniform(-0.03, 0.18),
            wrap_per_mm=random.uniform(0.0002, 0.0015),
            centre_y_mm=random.normal(-4.5, 2.5),
            depth_mm=random.uniform(12, 18),
        )

    def put_on(self, random: Generator) -> "Glasses":
        """They never sit quite the same twice, and often slide down the nose."""
        slid_mm = random.normal(0, 0.8) + sometimes(random, 0.3, 0, 11)
        return replace(self, centre_y_mm=self.centre_y_mm - slid_mm, depth_mm=self.depth_mm + 0.6 * slid_mm)

    @property
    def bend_per_mm(self) -> float:
        """How far a sight line is bent towards the lens's axis by the time it reaches the eye."""
        return self.dioptres * (self.depth_mm + 3) / 1000

    def sheet(self) -> tuple[Array, Array]:
        """Positions and normals of two rows of vertices that cover the front."""
        half_width_mm = self.lens_shape[0] + self.lens_shape[1] + 7
        x, y = (
            axis.ravel()
            for axis in np.meshgrid(np.linspace(-half_width_mm, half_width_mm, SHEET_COLUMNS), [33.0, -33.0])
        )
        z = self.depth_mm - self.wrap_per_mm * x * x + self.tilt * y
        normals = np.column_stack([2 * self.wrap_per_mm * x, np.full_like(x, -self.tilt), np.ones_like(x)])
        return np.column_stack([x, y + self.centre_y_mm, z]), unit(normals)

    def arm(self, side: int) -> Array:
        """Positions of two rows of vertices from a hinge to an ear."""
        hinge = self.sheet()[0][[0, SHEET_COLUMNS]].mean(0) + np.array([0, 8, 0])
        path = np.array([hinge, (-77, hinge[1], -35), (-82, 4, -95)]) * (1 - 2 * side, 1, 1)
        half_height = np.array([0, max(self.rims_mm[0], 1.2) * 0.6, 0])
        return np.concatenate([path + half_height, path - half_height])

    def apparent(self, points_mm: Array, camera_mm: Array) -> Array:
        """Where a point behind each lens seems to be."""
        towards = camera_mm - points_mm
        crossings = points_mm + towards * (self.depth_mm - points_mm[:, 2:]) / towards[:, 2:].clip(min=50)
        radial = crossings[:, :2] - np.array(
            [(side * self.lens_shape[0], self.centre_y_mm) for side in (-1, 1)]
        )
        return points_mm + np.pad(radial * self.bend_per_mm / (1 - self.bend_per_mm), ((0, 0), (0, 1)))
