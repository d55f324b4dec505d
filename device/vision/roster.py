"""Which face in view is the user's: the nearest one that lives. It knows places, and recognises nobody."""

import math
from dataclasses import dataclass

from ...calibration.sample import Reason
from ...common.arrays import Array
from ..pixels import Pixels
from .liveness import Liveness, middle_px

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
SENIOR_FACTOR = 1.15
# In the eyes' separations a second, which makes this 5 cm. A face that goes faster is on its way somewhere.
_TRAVELLING_SPEED, _PACE_EVERY_S = 0.8, 0.2
# Until it has been followed at rest for this long, a face that travels is a passer-by.
_SETTLES_IN_S = 1.0
_HIDDEN_FOR_S = 3.0
_MAX_FACES = 8


@dataclass(eq=False)
class SeenFace:
    """
    Attributes:
        grace_s: How long it is believed before it has moved. The more there is against it, the shorter.
        followed_s: How long it has been the user's while alive and at rest.
        paced_px, rested_px: Where it was when its speed was last taken, and when that last found it at rest.
    """

    eyes_px: Array
    liveness: Liveness
    paced_px: Array
    rested_px: Array
    paced_s: float
    grace_s: float = _INERT_ALONE_S
    followed_s: float = 0.0
    travelling: bool = False

    @property
    def is_passing_by(self) -> bool:
        return self.travelling and self.followed_s < _SETTLES_IN_S

    @property
    def separation_px(self) -> float:
        return math.dist(*self.eyes_px.tolist())

    def follow(self, frame: Pixels, eyes_px: Array, time_s: float) -> Reason | None:
        """Why it gives no gaze, if it is not alive."""
        self.eyes_px, waited_s = eyes_px, time_s - self.liveness.looked_s
        if waited_s < _LOOK_EVERY_S and not self.fault(time_s):
            return None
        self.look(frame, eyes_px, time_s)
        fault = self.fault(time_s)
        if not (fault or self.travelling):
            self.followed_s += min(waited_s, 2 * _LOOK_EVERY_S)
        return fault

    def look(self, frame: Pixels, eyes_px: Array, time_s: float) -> None:
        self.eyes_px = eyes_px
        self.liveness.look(frame, eyes_px, time_s)
        if (waited_s := time_s - self.paced_s) >= _PACE_EVERY_S:
            self.travelling = apart(eyes_px, self.paced_px) > _TRAVELLING_SPEED * waited_s
            self.paced_px, self.paced_s = eyes_px, time_s
            self.rested_px = self.rested_px if self.travelling else eyes_px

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
            face.look(frame, eyes_px, time_s)
            return face
        face = SeenFace(eyes_px, Liveness(frame, eyes_px, time_s), eyes_px, eyes_px, time_s)
        if any(
            user.followed_s and user.separation_px > SENIOR_FACTOR * face.separation_px
            for user in self._faces
        ):
            face.grace_s = 0.0
        elif face.separation_px < self._farthest_separation_px:
            face.grace_s = _INERT_S
        self._faces.sort(key=lambda face: (face.followed_s, face.liveness.looked_s), reverse=True)
        self._faces[_MAX_FACES - 1 :] = [face]
        return face

    def is_established(self, face: SeenFace) -> bool:
        """Whether only a nearer face can take over from it."""
        is_senior = all(face.followed_s >= other.followed_s for other in self._faces)
        return is_senior and face.liveness.moved_s is not None and not face.is_passing_by

    def is_in_the_way(self, face: SeenFace, time_s: float) -> bool:
        """Whether it is a passer-by's, and the user was in view a moment ago."""
        return face.is_passing_by and any(
            user.followed_s >= _SETTLES_IN_S and time_s - user.liveness.looked_s < _HIDDEN_FOR_S
            for user in self._faces
        )


def choose_user(current: SeenFace, others: list[SeenFace], time_s: float) -> SeenFace:
    """Call it at each scan, with the faces that are in view."""
    faces = [current, *others]
    living = [face for face in faces if face.liveness.moved_s is not None and not face.fault(time_s)]
    for face in faces:
        if living and face not in living:
            face.grace_s = min(face.grace_s, _INERT_S)
    if heir := _left_behind(current, others, time_s):
        heir.followed_s, heir.grace_s, current.followed_s = current.followed_s, _INERT_ALONE_S, 0.0
        return heir
    if current.fault(time_s):
        rivals = [face for face in others if not (face.fault(time_s) or face.is_passing_by)]
    else:
        rivals = [face for face in others if face in living and _outranks(face, current)]
    return max(rivals, key=lambda face: face.separation_px, default=current)


def _left_behind(current: SeenFace, others: list[SeenFace], time_s: float) -> SeenFace | None:
    """Someone who crosses in front can carry the tracker off. The user then seems new, where they sat."""
    return next(
        (
            face
            for face in others
            if current.travelling
            and face.liveness.found_s == time_s
            and apart(face.eyes_px, current.rested_px) < _SAME_PLACE_WITHIN
            and face.is_sized_like(current.rested_px)
        ),
        None,
    )


def _outranks(face: SeenFace, current: SeenFace) -> bool:
    if face.is_passing_by:
        return False
    if current.is_passing_by:
        return True
    if face.followed_s > current.followed_s:
        return face.separation_px * SENIOR_FACTOR > current.separation_px
    return face.separation_px > current.separation_px * SENIOR_FACTOR


def apart(eyes_px: Array, others_px: Array) -> float:
    """The distance between two pairs of eyes, in units of the second pair's separation."""
    return math.dist(middle_px(eyes_px), middle_px(others_px)) / math.dist(*others_px.tolist())
