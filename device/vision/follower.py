"""Finds the user's eyes in each frame as cheaply as it safely can.

While it sees both eyes, the eye network's own outputs say where to look in the next frame. The face
mesh, several times dearer, checks on it now and then. The detector runs when both have failed, and to
see whether somebody else has come.
"""

import math

import numpy as np

from ...calibration.geometry import Lens
from ...calibration.sample import MAX_GAP_S, Reason
from ...common.arrays import Array
from ..pixels import Pixels
from .backends import RunNetwork
from .face import Face, FaceBox, FaceFinder, is_small
from .glance import ChangeWatch
from .lookout import Lookout
from .network_pass import EYE_SEPARATION_MM, NetworkPass
from .roster import Roster, SeenFace, apart, choose_user

# How near the network must have aimed, in pixels of the view. In video each frame goes on from the
# last, so the aim converges anyway. A face that was just found gets there at once.
_FOLLOWING_PX = 2.0
_SETTLED_PX = 0.8
_HELD_PX = 0.5
_LOST_PX = 7.0
_MAX_PASSES = 4
# A check comes this much early or late to fall on the same frame as a scan.
_CHECK_EVERY_S, _CHECK_LEEWAY_S = 2.0, 0.25
_CHECK_ONE_EYE_EVERY_S = 0.1
# For this long after losing the user, a face that was already elsewhere is somebody else's.
_LOYAL_S = 2.0
_BYSTANDER_FRAMES = 3
# Limits in units of the eyes' separation.
_MAX_DISAGREEMENT = 0.25
_SAME_PERSON_WITHIN = 1.8
# With nobody in view the detector rests, until the view changes, and zooms in on it only seldom.
_EAGER_S = 0.5
_SEARCH_EVERY_FRAMES = 3
_SEARCH_CLOSELY_EVERY_FRAMES = 90
# A view that keeps changing with nobody in it, such as a window's, is searched a third as often.
_FRUITLESS_SEARCHES = 20
# While following, the detector looks for a face with a better claim, if the rest of the view has changed.
_SCAN_EVERY_S, _SCAN_IN_DOUBT_EVERY_S = 0.5, 0.25
_FARTHEST_USER_MM = 1100.0
_DARK_GREY_LEVEL = 24
_NOBODY = (Reason.NO_FACE, Reason.TOO_DARK)


class EyeFollower:
    """With `follow` off, the face mesh runs on every frame."""

    def __init__(self, network: RunNetwork, finder: FaceFinder, follow: bool = True) -> None:
        self._network, self._finder, self._follow = network, finder, follow
        self._forget()

    def _forget(self) -> None:
        self._lens: Lens | None = None
        self._last: NetworkPass | None = None  # the latest that showed an eye
        self._before_last: NetworkPass | None = None  # the frame's before that, if it showed one
        self._view, self._lookout = ChangeWatch(), Lookout(self._finder)
        self._roster: Roster | None = None
        self._face: SeenFace | None = None
        self._in_company, self._searches_in_vain = False, 0
        self._has_company = self._gave_gaze = False
        self._frames_lost = 0
        self._frame_s = self._seen_s = self._checked_s = self._scanned_s = -math.inf
        self._reason = Reason.NO_FACE

    def find(self, frame: Pixels, lens: Lens, time_s: float | None) -> NetworkPass | Reason:
        """A frame without a time is a still, which neither uses nor leaves any state."""
        if time_s is None:
            return self._search(frame, lens, near_px=None, look_closer=True)
        if lens != self._lens or not 0 <= time_s - self._frame_s <= MAX_GAP_S:
            self._forget()
        self._lens, self._frame_s = lens, time_s

        found = self._keep_up(frame, lens, time_s) or self._recover(frame, lens, time_s)
        if isinstance(found, Reason):
            self._frames_lost += 1
            self._reason = found
            return found
        found, fault = self._of_the_user(frame, found, time_s)
        self._remember(found, time_s)
        return fault or found

    def _of_the_user(
        self, frame: Pixels, found: NetworkPass, time_s: float
    ) -> tuple[NetworkPass, Reason | None]:
        """What was found, or a face with a better claim. Also why it is not alive, if it is not."""
        self._roster = self._roster or Roster(found.lens.focal_px * EYE_SEPARATION_MM / _FARTHEST_USER_MM)
        if self._face is None or self._frames_lost or not self._face.is_sized_like(found.eyes_px):
            self._face = self._roster.meet(frame, found.eyes_px, time_s)
            self._view, self._lookout = ChangeWatch(), Lookout(self._finder)
        fault = self._face.follow(frame, found.eyes_px, time_s)
        if self._roster.is_in_the_way(self._face, time_s):
            fault = Reason.NO_FACE
        if not self._scan_is_due(time_s, in_doubt=bool(fault)):
            return found, fault
        self._scanned_s = time_s
        only_nearer = not (fault or self._in_company) and self._roster.is_established(self._face)
        faces = self._lookout.others(frame, found.eyes_px, only_nearer)
        others = {self._roster.meet(frame, face.eyes_px, time_s): face for face in faces}
        others.pop(self._face, None)
        self._in_company = bool(others)
        user = choose_user(self._face, list(others), time_s)
        if user in others and isinstance(
            seen := self._read_face(frame, others[user], found.lens), NetworkPass
        ):
            self._face, self._last, self._lookout = user, None, Lookout(self._finder)
            return seen, None
        return found, fault

    def _scan_is_due(self, time_s: float, in_doubt: bool = False) -> bool:
        every_s = _SCAN_IN_DOUBT_EVERY_S if in_doubt or self._in_company else _SCAN_EVERY_S
        return time_s - self._scanned_s >= every_s

    def _remember(self, found: NetworkPass, time_s: float) -> None:
        self._before_last, self._has_company = None if self._frames_lost else self._last, False
        if (
            self._frames_lost
            and self._last
            and apart(found.eyes_px, self._last.eyes_px) > _SAME_PERSON_WITHIN
        ):
            self._gave_gaze = False
        self._gave_gaze = self._gave_gaze or found.fault() is None
        self._last, self._seen_s, self._frames_lost, self._searches_in_vain = found, time_s, 0, 0

    def _step_px(self, last: NetworkPass) -> Array:
        first, second = last.eyes_px - (self._before_last or last).eyes_px
        return (first + second) / 2

    def _keep_up(self, frame: Pixels, lens: Lens, time_s: float) -> NetworkPass | None:
        """Follow by the eye network alone, unless the mesh's check is due and disagrees."""
        if self._last is None or self._frames_lost or not self._follow:
            return None
        if scanning := self._scan_is_due(time_s):
            # The scan will read the whole luminance, which then serves the network and the mesh too.
            frame = np.asarray(frame)
        # Each change of aim jitters the gaze a little. So a good aim is held, and a moving head is led
        # by only half a step.
        last = self._last
        if last.miss_px <= _HELD_PX:
            seen = last.again(self._network, frame)
        else:
            seen = NetworkPass.run(self._network, frame, last.eyes_px + self._step_px(last) / 2, lens)
        seen = self._settle(frame, seen, _FOLLOWING_PX)
        if not any(seen.present) or seen.miss_px > _LOST_PX:
            return None
        # An eye that vanishes may be covered, or the head may have jumped and put one in the other's place.
        lost_an_eye = not all(seen.present) and seen.present != last.present
        in_step_s = _CHECK_EVERY_S + (-_CHECK_LEEWAY_S if scanning else _CHECK_LEEWAY_S)
        interval_s = in_step_s if all(seen.present) else _CHECK_ONE_EYE_EVERY_S
        if lost_an_eye or time_s - self._checked_s >= interval_s:
            face = self._finder.mesh(np.asarray(frame), FaceBox.around_eyes(seen.eyes_px))
            if face is None or not _agree(face.eyes_px, seen):
                return None
            self._checked_s = time_s
        return seen

    def _recover(self, frame: Pixels, lens: Lens, time_s: float) -> NetworkPass | Reason:
        lost_for_s = time_s - self._seen_s
        every = _SEARCH_EVERY_FRAMES * (3 if self._searches_in_vain > _FRUITLESS_SEARCHES else 1)
        if lost_for_s > _EAGER_S and self._frames_lost % every:
            return self._reason
        if lost_for_s > _LOYAL_S and self._is_still_empty(frame):
            return self._reason
        self._checked_s = time_s
        near_px = self._last.eyes_px if self._last and lost_for_s <= _LOYAL_S else None
        if near_px is not None and (face := self._finder.mesh(frame, FaceBox.around_eyes(near_px))):
            found = self._read_face(frame, face, lens)
            if isinstance(found, NetworkPass):
                return found
        # At once if the face that was lost is too small for the detector to see from afar.
        small = near_px is not None and is_small(math.dist(*near_px), frame)
        every = _SEARCH_EVERY_FRAMES if small else _SEARCH_CLOSELY_EVERY_FRAMES
        look_closer = self._frames_lost % every == 0 and (small or near_px is None)
        return self._search(frame, lens, near_px, look_closer)

    def _is_still_empty(self, frame: Pixels) -> bool:
        """Whether a search may be skipped."""
        changed = self._view.has_changed(frame)
        self._searches_in_vain = self._searches_in_vain + 1 if changed else 0
        return (
            not changed and self._reason in _NOBODY and self._frames_lost % _SEARCH_CLOSELY_EVERY_FRAMES > 0
        )

    def _search(
        self, frame: Pixels, lens: Lens, near_px: Array | None, look_closer: bool
    ) -> NetworkPass | Reason:
        """The user is whoever is where they last were, or else the largest face that shows an eye."""
        boxes = self._finder.detect(frame, look_closer=look_closer)
        if near_px is None:
            boxes.sort(key=lambda box: -box.side_px)
        else:
            near = [box for box in boxes if apart(box.eyes_px, near_px) < _SAME_PERSON_WITHIN]
            # A passer-by, or a face that never gave gaze, is not worth waiting for.
            passed_by = self._face is not None and self._face.is_passing_by
            just_lost = self._gave_gaze and not passed_by and self._frames_lost < _BYSTANDER_FRAMES
            self._has_company |= just_lost and len(near) < len(boxes)
            # A face that no scan has seen before is more likely the user's, in a picture that has jumped.
            loyal = self._has_company and (self._in_company or self._frame_s - self._seen_s < _EAGER_S)
            boxes = sorted(near if loyal else boxes, key=lambda box: apart(box.eyes_px, near_px))
        found = Reason.TOO_DARK if frame[::32, ::32].mean() < _DARK_GREY_LEVEL else Reason.NO_FACE
        for box in boxes:
            if face := self._finder.mesh(frame, box):
                found = self._read_face(frame, face, lens)
                if isinstance(found, NetworkPass):
                    break
        return found

    def _read_face(self, frame: Pixels, face: Face, lens: Lens) -> NetworkPass | Reason:
        seen = self._settle(frame, NetworkPass.run(self._network, frame, face.eyes_px, lens), _SETTLED_PX)
        if self._finder.is_upside_down(frame, face):
            return Reason.HEAD_TURNED
        return seen if any(seen.present) and apart(seen.eyes_px, face.eyes_px) < 0.5 else Reason.EYES_HIDDEN

    def _settle(self, frame: Pixels, seen: NetworkPass, within_px: float) -> NetworkPass:
        for _ in range(_MAX_PASSES - 1):
            if seen.miss_px <= within_px or not any(seen.present):
                break
            seen = NetworkPass.run(self._network, frame, seen.eyes_px, seen.lens)
        return seen


def _agree(mesh_eyes_px: Array, seen: NetworkPass) -> bool:
    return bool(np.abs(mesh_eyes_px - seen.eyes_px).max() < _MAX_DISAGREEMENT * seen.separation_px)
