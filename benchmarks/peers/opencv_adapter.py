"""No tracker: what it costs only to get a BGR picture from the camera's buffer."""

from collections.abc import Sequence

from .adapter import Array, Point, Timed


class Adapter(Timed):
    def calibrate(self, stills: Sequence[tuple[Array, Point]]) -> None:
        pass

    def track(self, frame: Array, time_s: float) -> bool:
        return True
