"""Notices a camera that is upside down or on its side, in which no face can be tracked."""

from ...calibration.sample import Reason
from ..pixels import Pixels
from ..sources import Orientation
from ..tracker import Tracker

MAY_BE_TURNED = (Reason.NO_FACE, Reason.EYES_HIDDEN, Reason.HEAD_TURNED)


def rotation_advice(tracker: Tracker, image: Pixels | None, rotate: int, flip: bool | None) -> str | None:
    """If another turn shows a face, what to give in place of the `rotate` that `image` has been through."""
    if image is None:
        return None
    for turn, lie in ((180, "upside down"), (90, "on its side"), (270, "on its side")):
        if tracker.observe(Orientation.of(turn).apply(image)).usable:
            # In a mirror, a turn goes the other way.
            return f"The face is {lie}. Give --rotate {(rotate + (-turn if flip else turn)) % 360}."
    return None
