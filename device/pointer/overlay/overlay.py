"""What the overlays of all systems share: repainting only what has changed, and the zoom's picture."""

import time
from abc import ABC, abstractmethod

from PySide6.QtGui import QImage, QRegion

from ...host.screens import Monitor
from ..desk import Desk, box_of
from ..scene import Magnified, Scene
from .painting import Painter

# For the system to take our own shapes off the screen, so that they are not in the picture.
_CLEARING_S = 0.08


class Overlay(ABC):
    """
    Attributes:
        monitors: As this overlay has them, the primary one first.
    """

    monitors: list[Monitor]

    def __init__(self) -> None:
        self._scene: Scene = ()
        # Held in memory while a zoom lasts, and never written or sent anywhere.
        self._picture: QImage | None = None

    def show(self, scene: Scene, desk: Desk) -> None:
        magnified = next((shape for shape in scene if isinstance(shape, Magnified)), None)
        if magnified and self._picture is None:
            self.show((), desk)
            time.sleep(_CLEARING_S)
            screen_px = desk.screens_px[desk.screens.index(magnified.box)]
            self._picture = self.grab([box_of(monitor) for monitor in self.monitors].index(screen_px))
        elif not magnified:
            self._picture = None
        changed, self._scene = tuple(set(scene) ^ set(self._scene)), scene
        for number, monitor in enumerate(self.monitors):
            painter = Painter(box_of(monitor), desk.mm_per_px)
            if not (stale := painter.region(changed)).isEmpty():
                self._repaint(number, painter, stale)
        self._flush()

    @property
    @abstractmethod
    def monitors_changed(self) -> bool: ...

    @abstractmethod
    def grab(self, number: int) -> QImage:
        """A picture of this monitor. Raises FovealError if the system gives none."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _repaint(self, number: int, painter: Painter, stale: QRegion) -> None: ...

    @abstractmethod
    def _flush(self) -> None: ...
