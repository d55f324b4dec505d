"""What the tracker says about one frame. Tables, messages, recordings and LSL all follow these fields."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from ..common.plane import Point

# After a longer gap between frames, where the eyes were or looked says nothing. A blink is shorter.
MAX_GAP_S = 0.5


class Reason(StrEnum):
    """Why a sample is not valid.

    Attributes:
        UNREADABLE: The image file could not be decoded.
        NO_FACE: No face was found.
        TOO_DARK: No face was found, and the frame is nearly black.
        TOO_SMALL: The eyes are under 28 pixels apart.
        EYES_HIDDEN: A face was found, but neither eye shows. One eye is enough to track.
        HEAD_TURNED: The face is turned over 50 degrees from the camera, leans over 60, or is upside down.
        BLINK: The lids are closed, or nearly.
        UNCLEAR: The network doubts its own answer, because of blur, glare, noise or a half-closed eye.
        LOOKING_AWAY: The gaze does not meet the screen's plane.
        FROZEN: The pixels around the eyes have not changed for 0.8 s.
    """

    UNREADABLE = "unreadable"
    NO_FACE = "no_face"
    TOO_DARK = "too_dark"
    TOO_SMALL = "too_small"
    EYES_HIDDEN = "eyes_hidden"
    HEAD_TURNED = "head_turned"
    BLINK = "blink"
    UNCLEAR = "unclear"
    LOOKING_AWAY = "looking_away"
    FROZEN = "frozen"


def measured(digits: int | None = None, xdf: tuple[str, str] | None = None) -> Any:
    """A field that is None where it is unknown, as in what an earlier release stored or sent.

    Args:
        digits: The decimals that tables and messages keep, which is well below its noise.
        xdf: Its type and unit by XDF's Gaze-Meta-Data, if LSL is to carry it. Our own types have a prefix.
    """
    return field(default=None, metadata={"digits": digits, "xdf": xdf})


@dataclass(frozen=True, slots=True)
class Measurements:
    """Add new fields at the end. docs/samples.md is generated from these descriptions.

    Attributes:
        time_s: When the frame was captured. A still has no time.
        valid, reason: Whether there is any gaze, and why not. Without it, the gaze's fields are empty.
        x, y: Unsmoothed fractions of the screen from its top left. Off the screen they pass 0 or 1.
        error_deg: The true gaze is within this angle about two times in three.
        error_mm: The same, as a radius on the screen.
        yaw_deg, pitch_deg: The gaze's direction, positive to the user's right and up. At zero it is
            parallel to the camera's axis.
        head_x_mm, head_y_mm, head_z_mm: The point between the eyes, in the camera's frame: right, down
            and away.
        openness: The gap between the lids, about 1 for a typical open eye. It is the more open eye's.
        left_openness, right_openness: The same for the user's own left and right eye, if it shows.
        head_yaw_deg, head_pitch_deg, head_roll_deg: Where the face points, like the gaze, and its lean
            towards the user's right shoulder.
        screen: Which screen x and y are fractions of. 0 is the one that was calibrated.
    """

    time_s: float | None = field(metadata={"digits": 6})
    valid: bool = field(metadata={"xdf": ("Confidence", "normalized")})
    reason: str | None = None
    x: float | None = measured(5, ("ScreenX", "normalized"))
    y: float | None = measured(5, ("ScreenY", "normalized"))
    error_deg: float | None = measured(2, ("foveal.Error", "degrees"))
    error_mm: float | None = measured(2)
    yaw_deg: float | None = measured(2, ("foveal.Yaw", "degrees"))
    pitch_deg: float | None = measured(2, ("foveal.Pitch", "degrees"))
    head_x_mm: float | None = measured(1, ("HeadX", "mm"))
    head_y_mm: float | None = measured(1, ("HeadY", "mm"))
    head_z_mm: float | None = measured(1, ("HeadZ", "mm"))
    openness: float | None = measured(2, ("foveal.Openness", "ratio"))
    head_yaw_deg: float | None = measured(2, ("foveal.HeadYaw", "degrees"))
    head_pitch_deg: float | None = measured(2, ("foveal.HeadPitch", "degrees"))
    head_roll_deg: float | None = measured(2, ("foveal.HeadRoll", "degrees"))
    left_openness: float | None = measured(2, ("foveal.LeftOpenness", "ratio"))
    right_openness: float | None = measured(2, ("foveal.RightOpenness", "ratio"))
    screen: int | None = measured(xdf=("foveal.Screen", "count"))

    @property
    def point(self) -> Point | None:
        return None if self.x is None or self.y is None else (self.x, self.y)

    @property
    def head_mm(self) -> tuple[float, float, float] | None:
        x, y, z = self.head_x_mm, self.head_y_mm, self.head_z_mm
        return None if x is None or y is None or z is None else (x, y, z)

    def flat_fields(self) -> dict[str, Any]:
        """As tables and messages give them."""
        return {
            name: value if (value := getattr(self, name)) is None or digits is None else round(value, digits)
            for name, digits in _DIGITS
        } | {"reason": self.reason and str(self.reason)}


_DIGITS = [(each.name, each.metadata.get("digits")) for each in fields(Measurements)]


@dataclass(frozen=True, slots=True)
class Sample(Measurements):
    """What `Tracker.process` returns.

    Attributes:
        eyes_px: Each eye's place in the frame, the picture's left one first.
    """

    reason: Reason | None = None
    eyes_px: tuple[Point, Point] | None = None


def in_released_order(released: Iterable[str], names: Iterable[str]) -> tuple[str, ...]:
    """Programs may count on the places of a format's first columns, so new ones go after those."""
    return tuple(dict.fromkeys((*released, *names)))
