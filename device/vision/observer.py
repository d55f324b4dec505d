"""The costly half of tracking, which knows no person: from a frame to an observation."""

import math
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real

import numpy as np

from ...calibration.geometry import Lens
from ...calibration.observation import Observation
from ...calibration.sample import Reason
from ...common.errors import FovealError
from ..pixels import Picture, Pixels
from .backends import RunNetwork
from .face import FaceFinder
from .follower import EyeFollower

_BLINK_S = 0.35
_lens_from_fov = lru_cache(Lens.from_fov)


class EyeObserver:
    """Use it from one thread at a time. With `follow` off, the face mesh runs on every frame."""

    def __init__(self, network: RunNetwork, threads: int = 1, follow: bool = True) -> None:
        self._network = network
        self._follower = EyeFollower(network, FaceFinder(threads), follow)
        self._lids = _RecentLid(), _RecentLid()

    def observe(
        self, frame: Pixels | None, time_s: float | None, fov_deg: float, sides: Sequence[int] = ()
    ) -> Observation:
        """A frame without a time is a still, which neither uses nor leaves any state.

        `sides` are the eyes that are also to be read alone.
        """
        if time_s is not None and not (isinstance(time_s, (float, Real)) and math.isfinite(time_s)):
            raise FovealError(f"time_s must be a finite number of seconds or None, not {time_s!r}")
        if frame is None:
            return Observation(time_s, Reason.UNREADABLE)
        frame = grey_or_bgr(frame)
        frame_px = frame.shape[1], frame.shape[0]
        seen = self._follower.find(frame, _lens_from_fov(fov_deg, *frame_px), time_s)
        if isinstance(seen, Reason):
            return Observation(time_s, seen)
        observation = seen.observation(self._network, time_s, frame_px, sides)
        if time_s is not None:
            (first, second), (first_gap, second_gap) = self._lids, seen.lid_gaps
            observation.recent_openness = (
                first.widest(time_s, first_gap * seen.present[0]),
                second.widest(time_s, second_gap * seen.present[1]),
            )
        return observation


class _RecentLid:
    def __init__(self) -> None:
        self._gaps: deque[tuple[float, float]] = deque()

    def widest(self, time_s: float, gap: float) -> float:
        """Of this gap and those of the last `_BLINK_S`."""
        gaps = self._gaps
        # A gap is of no more use once a wider one has followed it, so the oldest is always the widest.
        while gaps and (gaps[-1][1] <= gap or gaps[-1][0] >= time_s):
            gaps.pop()
        gaps.append((time_s, gap))
        while time_s - gaps[0][0] >= _BLINK_S:
            gaps.popleft()
        return gaps[0][1]


def grey_or_bgr(frame: object) -> Pixels:
    """The frame without an alpha channel, or an error if it is no frame."""
    if isinstance(frame, Picture):
        return frame
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        raise FovealError(
            f"a frame must be a uint8 array, not {getattr(frame, 'dtype', type(frame).__name__)}"
        )
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,), (4,)) or not frame.size:
        raise FovealError(f"a frame must be rows by columns, in grey or BGR, not of shape {frame.shape}")
    return frame[..., :3] if frame.shape[2:] == (4,) else frame[..., 0] if frame.shape[2:] == (1,) else frame
