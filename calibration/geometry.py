"""Where the camera and the screen are, and where a gaze ray meets the screen.

Points and directions are in the camera's frame: x right in the picture, y down, z towards the user.
Arrays hold one vector or any stack of them. What runs on every frame takes a `Vector` of plain floats,
since NumPy is ten times slower on three numbers. docs/samples.md draws every frame.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from ..common.arrays import Array
from ..common.errors import FovealError

Fraction = Annotated[float, Meta(ge=0, le=1)]
Vector = Sequence[float] | Array

# Webcams quote their diagonal. 72 degrees is 60 across a 4:3 picture and 65 across a 16:9 one.
DEFAULT_FOV_DEG = 72.0
# A built-in camera sits in the middle of the top bezel.
DEFAULT_BEZEL_MM = 8.0
# A 15.6-inch one's, which is assumed until somebody says otherwise.
LAPTOP_SCREEN_MM = (344.0, 194.0)
SCREEN_SIDE_LIMITS_MM = (40.0, 5000.0)
FOV_LIMITS_DEG = (10.0, 150.0)


def unit(vectors: Array) -> Array:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))


def angles_of(directions: Array) -> Array:
    """Yaw and pitch in degrees: zero faces the camera, positive is the user's right and up."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.degrees(np.stack([np.arctan2(-x, -z), np.arctan2(-y, np.hypot(x, z))], -1))


def angles_of_one(direction: Vector) -> tuple[float, float]:
    """`angles_of` for one unit vector."""
    right, down, away = direction
    return math.degrees(math.atan2(-right, -away)), math.degrees(math.asin(-down))


def direction_of(angles_deg: Array) -> Array:
    """The inverse of `angles_of`."""
    radians = np.radians(angles_deg)
    sines, cosines = np.sin(radians), np.cos(radians)
    directions = np.empty((*radians.shape[:-1], 3))
    directions[..., 0] = -cosines[..., 1] * sines[..., 0]
    directions[..., 1] = -sines[..., 1]
    directions[..., 2] = -cosines[..., 1] * cosines[..., 0]
    return directions


def direction_of_one(yaw_deg: float, pitch_deg: float) -> Vector:
    yaw, pitch = math.radians(yaw_deg), math.radians(pitch_deg)
    return -math.cos(pitch) * math.sin(yaw), -math.sin(pitch), -math.cos(pitch) * math.cos(yaw)


def rotated(rows: Sequence[Vector], vector: Vector) -> Vector:
    """`rows @ vector`."""
    ((xx, xy, xz), (yx, yy, yz), (zx, zy, zz)), (x, y, z) = rows, vector
    return xx * x + xy * y + xz * z, yx * x + yy * y + yz * z, zx * x + zy * y + zz * z


def angle_between_deg(first: Array, second: Array) -> Array:
    sines = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.degrees(np.arctan2(sines, (first * second).sum(-1)))


def rotation_about(axis: int, angle_deg: float) -> Array:
    """A right-handed rotation about x (0), y (1) or z (2)."""
    sine, cosine = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.eye(3)
    rotation[first, first] = rotation[second, second] = cosine
    rotation[second, first], rotation[first, second] = sine, -sine
    return rotation


@dataclass(frozen=True)
class Lens:
    """A pinhole camera. Whole pixel coordinates are the centres of pixels."""

    focal_px: float
    centre_x_px: float
    centre_y_px: float

    @classmethod
    def from_fov(cls, diagonal_fov_deg: float, width_px: int, height_px: int) -> "Lens":
        focal_px = math.hypot(width_px, height_px) / 2 / math.tan(math.radians(diagonal_fov_deg) / 2)
        return cls(focal_px, (width_px - 1) / 2, (height_px - 1) / 2)

    def project(self, points_mm: Array) -> Array:
        centre_px = (self.centre_x_px, self.centre_y_px)
        return points_mm[..., :2] / points_mm[..., 2:] * self.focal_px + centre_px


@dataclass(frozen=True)
class Setup:
    """A screen, and the camera that is fixed beside it.

    Attributes:
        screen_mm: Width and height of the screen's lit area.
        camera_mm: The lens, measured from the screen's top left as the user sees it: to the right,
            down, and towards the user. None puts it in the middle of the top bezel.
        camera_tilt_deg: How far the camera is tipped down from facing straight out of the screen.
        camera_pan_deg: How far it is turned towards the user's right.
        fov_deg: Its field of view along the picture's diagonal.
        camera_roll_deg: How far its top leans towards the user's right, as for someone lying on that side.
    """

    screen_mm: tuple[float, float]
    camera_mm: tuple[float, float, float] | None = None
    camera_tilt_deg: float = 0.0
    camera_pan_deg: float = 0.0
    fov_deg: float = DEFAULT_FOV_DEG
    camera_roll_deg: float = 0.0

    def __post_init__(self) -> None:
        _require("the screen's width and height in mm", self.screen_mm, 2, SCREEN_SIDE_LIMITS_MM)
        _require("the field of view in degrees", [self.fov_deg], 1, FOV_LIMITS_DEG)
        turns_deg = [self.camera_tilt_deg, self.camera_pan_deg]
        _require("the camera's tilt and pan in degrees", turns_deg, 2, (-75, 75))
        _require("the camera's roll in degrees", [self.camera_roll_deg], 1, (-180, 180))
        object.__setattr__(self, "screen_mm", tuple(map(float, self.screen_mm)))
        for name in ("camera_tilt_deg", "camera_pan_deg", "fov_deg", "camera_roll_deg"):
            object.__setattr__(self, name, float(getattr(self, name)))
        if self.camera_mm is not None:
            _require("the camera's place in mm", self.camera_mm, 3, (-5000, 5000))
            object.__setattr__(self, "camera_mm", tuple(map(float, self.camera_mm)))

    def as_stored(self) -> dict[str, Any]:
        """The first release refuses fields that it does not know, so a roll of zero is left out."""
        return {name: value for name, value in asdict(self).items() if value or name != "camera_roll_deg"}

    @property
    def diagonal_mm(self) -> float:
        return math.hypot(*self.screen_mm)

    @cached_property
    def screen_axes(self) -> Array:
        """Rows: the screen's right, down and towards-the-user directions."""
        camera_axes = rotation_about(1, -self.camera_pan_deg) @ rotation_about(0, -self.camera_tilt_deg)
        # The camera faces the user, so the user's right is the picture's left.
        return np.diag([-1.0, 1.0, 1.0]) @ camera_axes @ rotation_about(2, -self.camera_roll_deg)

    @cached_property
    def top_left_mm(self) -> Array:
        camera_mm = self.camera_mm or (self.screen_mm[0] / 2, -DEFAULT_BEZEL_MM, 0.0)
        return -np.array(camera_mm) @ self.screen_axes

    def point_mm(self, fractions: ArrayLike) -> Array:
        """Where a screen position is in space."""
        return self.top_left_mm + (np.asarray(fractions) * self.screen_mm) @ self.screen_axes[:2]

    def intersect(self, origin_mm: Vector, direction: Vector) -> Array:
        """The screen position that a ray meets, or NaN if it points away from the screen's plane."""
        return np.array(self.cast(origin_mm, direction)[:2])

    def cast(self, origin_mm: Vector, direction: Vector) -> tuple[float, float, float]:
        """`intersect`, and then how far a ray with a unit direction goes, in millimetres."""
        axes, (left_mm, top_mm, plane_mm) = self._plane
        (x_mm, y_mm, z_mm), (right, down, out) = rotated(axes, origin_mm), rotated(axes, direction)
        length_mm = (plane_mm - z_mm) / out if out < 0 < z_mm - plane_mm else math.nan
        x_mm, y_mm = x_mm + length_mm * right - left_mm, y_mm + length_mm * down - top_mm
        return x_mm / self.screen_mm[0], y_mm / self.screen_mm[1], length_mm

    @cached_property
    def _plane(self) -> tuple[list[Vector], Vector]:
        """The screen's axes, and its top left along them."""
        return self.screen_axes.tolist(), (self.screen_axes @ self.top_left_mm).tolist()


def _require(what: str, values: Any, count: int, limits: tuple[float, float]) -> None:
    low, high = limits
    try:
        fits = len(values) == count and all(low <= value <= high for value in values)
    except TypeError:
        fits = False
    if not fits:
        amount = "a number" if count == 1 else f"{count} numbers"
        raise FovealError(f"{what} must be {amount} from {low:g} to {high:g}, not {values!r}")
