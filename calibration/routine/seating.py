"""Advice on how to sit, from where the eyes are and how they are lit."""

import math
from dataclasses import dataclass

from ...common.arrays import Array

_DISTANCE_LIMITS_MM = (300.0, 850.0)
# The network looks at eyes 80 pixels apart. With far fewer, accuracy falls.
_MIN_EYE_SEPARATION_PX = 45.0
_MAX_OFF_CENTRE = 0.3
_FACE_GREY_LIMITS = (45.0, 215.0)
_MAX_SIDE_LIGHT_RATIO = 2.5
_BURNT_OUT_GREY = 245
# A glint on the cornea is well under this share of an eye's patch. A window in a lens is over it.
_MAX_BURNT_OUT_SHARE = 0.04


@dataclass(frozen=True)
class Advice:
    """For each thing that is checked, what to do about it. None means that it is fine."""

    position: str | None
    light: str | None
    glare: str | None


def advise(
    distance_mm: float, eyes_px: Array, frame_px: tuple[int, int], eye_patches: tuple[Array, Array]
) -> Advice:
    """`eye_patches` are grey pictures of the two eyes."""
    return Advice(_position(distance_mm, eyes_px, frame_px), _light(eye_patches), _glare(eye_patches))


def _position(distance_mm: float, eyes_px: Array, frame_px: tuple[int, int]) -> str | None:
    nearest_mm, farthest_mm = _DISTANCE_LIMITS_MM
    if distance_mm < nearest_mm:
        return "Sit back a little."
    if distance_mm > farthest_mm or math.dist(*eyes_px) < _MIN_EYE_SEPARATION_PX:
        return "Come closer."
    x, y = eyes_px.mean(0) / frame_px - 0.5
    if abs(x) > _MAX_OFF_CENTRE:
        # The picture is not mirrored: its right is the user's left.
        return f"Move to your {'right' if x > 0 else 'left'}."
    if abs(y) > _MAX_OFF_CENTRE:
        return f"Tip the camera {'down' if y > 0 else 'up'}."
    return None


def _light(eye_patches: tuple[Array, Array]) -> str | None:
    darker, brighter = sorted(float(patch.mean()) for patch in eye_patches)
    if brighter < _FACE_GREY_LIMITS[0]:
        return "Add light in front of you, not behind."
    if darker > _FACE_GREY_LIMITS[1]:
        return "Your face is washed out. Dim the light."
    if brighter > _MAX_SIDE_LIGHT_RATIO * darker:
        return "One eye is in shadow. Turn towards the light."
    return None


def _glare(eye_patches: tuple[Array, Array]) -> str | None:
    if any((patch >= _BURNT_OUT_GREY).mean() > _MAX_BURNT_OUT_SHARE for patch in eye_patches):
        return "Something shines near your eyes. Tilt your glasses or move the lamp."
    return None
