"""Foveal with its default settings, so that the same worker times it and its peers."""

from collections.abc import Sequence

from ...device import Tracker
from ...device.offline.demo import SETUP
from .adapter import Array, Point, Timed


class Adapter(Timed):
    def __init__(self, backend: str, model: str | None) -> None:
        self._tracker = Tracker(setup=SETUP, backend=backend, model=model)

    def calibrate(self, stills: Sequence[tuple[Array, Point]]) -> None:
        self._tracker.calibrate(stills)

    def track(self, frame: Array, time_s: float) -> bool:
        return self._tracker.process(frame, time_s).valid
