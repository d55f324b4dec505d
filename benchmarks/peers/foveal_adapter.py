"""Foveal with its default settings, so that the same worker times it and its peers."""

from collections.abc import Callable, Sequence

from ...device import Tracker
from ...device.offline.demo import SETUP
from ...device.sources import Pixels
from ...device.sources.pi_camera import luminance_of
from ...device.sources.webcam import picture_in
from ..buffers import BUFFER_KINDS, PI_PX
from .adapter import Array, Point, Timed


class Adapter(Timed):
    def __init__(self, backend: str, model: str | None) -> None:
        self._tracker = Tracker(setup=SETUP, backend=backend, model=model)

    def calibrate(self, stills: Sequence[tuple[Array, Point]]) -> None:
        self._tracker.calibrate(stills)

    def track(self, frame: Array, time_s: float) -> bool:
        return self._tracker.process(frame, time_s).valid

    def camera_path(self, kind: str) -> tuple[Callable[[Array], Array], Callable[[Array], Pixels]]:
        return BUFFER_KINDS[kind].make, lambda buffer: receive(kind, buffer)


def receive(kind: str, buffer: Array) -> Pixels:
    """As Foveal's own source for such a camera does."""
    return luminance_of(buffer, PI_PX) if kind == "pi" else picture_in(buffer)
