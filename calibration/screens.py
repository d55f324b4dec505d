"""Further screens beside the one that was calibrated. The personal layers work in angles, and serve all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from .geometry import DEFAULT_BEZEL_MM, SCREEN_SIDE_LIMITS_MM, Setup, Vector, rotation_about

_Side = Annotated[float, Meta(ge=SCREEN_SIDE_LIMITS_MM[0], le=SCREEN_SIDE_LIMITS_MM[1])]
_Offset = Annotated[float, Meta(ge=-3000, le=3000)]


class OtherScreen(Struct, frozen=True, forbid_unknown_fields=True):
    """
    Attributes:
        top_left_mm: Measured from the main screen's top left: to the right, down, and towards the user.
        turn_deg: How far its right edge is swung towards the user. Its left edge is, if negative.
    """

    screen_mm: tuple[_Side, _Side]
    top_left_mm: tuple[_Offset, _Offset, _Offset]
    turn_deg: Annotated[float, Meta(ge=-60, le=60)] = 0.0

    def beside(self, main: Setup) -> Setup:
        """The same camera, as it stands to this screen."""
        camera_mm = np.array(main.camera_mm or (main.screen_mm[0] / 2, -DEFAULT_BEZEL_MM, 0.0))
        x, y, z = (rotation_about(1, self.turn_deg) @ (camera_mm - self.top_left_mm)).tolist()
        pan_deg = main.camera_pan_deg + self.turn_deg
        return replace(main, screen_mm=self.screen_mm, camera_mm=(x, y, z), camera_pan_deg=pan_deg)


def nearest_screen(screens: Sequence[Setup], origin_mm: Vector, direction: Vector) -> int:
    """The one that the ray meets, or else misses by least."""
    points = np.array([screen.intersect(origin_mm, direction) for screen in screens])
    outside_mm = (np.abs(points - 0.5) - 0.5).clip(0) * [screen.screen_mm for screen in screens]
    return int(np.nan_to_num(np.hypot(*outside_mm.T), nan=np.inf).argmin())
