"""Which face in view is the user's: the nearest one that lives. It knows places, and recognises nobody."""

import math
from dataclasses import dataclass

from ...calibration.sample import Reason
from ...common.arrays import Array
from ..pixels import Pixels
from .liveness import Liveness

_LOOK_EVERY_S = 0.1
# Short enough that no picture keeps the tracker for a second.
_INERT_S = 0.8
# Real faces were seen to keep still for under 2 s. One with nothing else against it gets far longer.
_INERT_ALONE_S = 10.0
# A paralysed user may stare for long. A picture that a shadow once crossed must not live for ever.
_INERT_AFTER_MOVING_S = 60.0
# In units of the eyes' separation.
_SAME_PLACE_WITHIN = 0.7
_SAME_SIZE_FACTOR = 1.2
# Two people side by side must not take turns, so whoever has been followed for longer gets this start.
_SENIOR_FACTOR = 1.15
_MAX_FACES = 8


@dataclass(eq=False)
class SeenFace:
    """
    Attributes:
        grace_s: How long it is believed before it has moved. The more there is against it, the shorter.
        scanned_px: Where it was at the last scan, which tells someone who is passing from someone who stays.
    """

    eyes_px: Array
    liveness: Liveness
    scanned_px: Array
    grace_s: float
    followed_s: float = 0.0

    @property
    def separation_px(self) -> float:
        return math.dist(*self.eyes_px.tolist())

    def follow(self, frame: Pixels, eyes_px: Array, time_s: float) -> Reason | None:
        """Why it gives no gaze, if it is not alive."""
        self.eyes_px, waited_s = eyes_px, time_s - self.liveness.looked_s
        if waited_s >= _LOOK_EVERY_S or self.fault(time_s):
            self.liveness.look(frame, eyes_px, time_s)
            self.followed_s += 0 if self.fault(time_s) else min(waited_s, 2 * _LOOK_EVERY_S)
        return self.fault(time_s)

    def fault(self, time_s: float) -> Reason | None:
        liveness = self.liveness
        if time_s - liveness.changed_s > _INERT_S:
            return Reason.FROZEN
        if liveness.moved_s is None:
            inert = time_s - liveness.found_s >= self.grace_s
        else:
            inert = time_s - liveness.moved_s > _INERT_AFTER_MOVING_S
        return Reason.NO_FACE if inert else None

    def is_sized_like(self, eyes_px: Array) -> bool:
        return 1 / _SAME_SIZE_FACTOR < math.dist(*eyes_px.tolist()) / self.separation_px < _SAME_SIZE_FACTOR


class Roster:
    """Faces stay on it when they leave the view, so that they are known if they return to their place."""

    def __init__(self, farthest_separation_px: float) -> None:
        self._farthest_separation_px = farthest_separation_px
        self._faces: list[SeenFace] = []

    def meet(self, frame: Pixels, eyes_px: Array, time_s: float) -> SeenFace:
        here = (face for face in self._faces if apart(eyes_px, face.eyes_px) < _SAME_PLACE_WITHIN)
        if face := next((face for face in here if face.is_sized_like(eyes_px)), None):
            face.eyes_px = eyes_px
            face.liveness.look(frame, eyes_px, time_s)
            return face
        face = SeenFace(eyes_px, Liveness(frame, eyes_px, time_s), eyes_px, _INERT_ALONE_S)
        if any(
            user.followed_s and user.separation_px > _SENIOR_FACTOR * face.separation_px
            for user in self._faces
        ):
            face.grace_s = 0.0
        elif face.separation_px < self._farthest_separation_px:
            face.grace_s = _INERT_S
        self._faces.sort(key=lambda face: (face.followed_s, face.liveness.looked_s), reverse=True)
        self._faces[_MAX_FACES - 1 :] = [face]
        return face


def choose_user(current: SeenFace, others: list[SeenFace], time_s: float) -> SeenFace:
    """Call it at each scan, with the faces that are in view."""
    faces, passing = [current, *others], apart(current.eyes_px, current.scanned_px) > _SAME_PLACE_WITHIN
    living = [face for face in faces if face.liveness.moved_s is not None and not face.fault(time_s)]
    for face in faces:
        if living and face not in living:
            face.grace_s = min(face.grace_s, _INERT_S)
        face.scanned_px = face.eyes_px
    if current.fault(time_s):
        rivals = [face for face in others if not face.fault(time_s)]
    else:
        rivals = [face for face in others if face in living and _outranks(face, current, passing)]
    return max(rivals, key=lambda face: face.separation_px, default=current)


def _outranks(face: SeenFace, current: SeenFace, current_is_passing: bool) -> bool:
    if face.followed_s > current.followed_s:
        return current_is_passing or face.separation_px * _SENIOR_FACTOR > current.separation_px
    return face.separation_px > current.separation_px * _SENIOR_FACTOR


def apart(eyes_px: Array, others_px: Array) -> float:
    """The distance between two pairs of eyes, in units of the second pair's separation."""
    return math.dist(eyes_px.mean(0), others_px.mean(0)) / math.dist(*others_px)
