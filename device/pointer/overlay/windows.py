"""The overlay as Qt's own windows: on X11, Windows and macOS, and through Xwayland on GNOME."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QRegion, QScreen
from PySide6.QtWidgets import QApplication, QWidget

from ....common.errors import FovealError
from ...host.screens import Monitor
from .overlay import Overlay
from .painting import Painter

_FLAGS = (
    Qt.WindowType.Tool
    | Qt.WindowType.FramelessWindowHint
    | Qt.WindowType.WindowStaysOnTopHint
    | Qt.WindowType.WindowTransparentForInput
    | Qt.WindowType.WindowDoesNotAcceptFocus
    | Qt.WindowType.NoDropShadowWindowHint
    | Qt.WindowType.X11BypassWindowManagerHint
)
_ATTRIBUTES = (
    Qt.WidgetAttribute.WA_TranslucentBackground,
    Qt.WidgetAttribute.WA_ShowWithoutActivating,
    Qt.WidgetAttribute.WA_MacAlwaysShowToolWindow,
)
# An empty mask would mean no mask.
_NOTHING = QRegion(-2, -2, 1, 1)


class _Window(QWidget):
    def __init__(self, screen: QScreen) -> None:
        super().__init__(None, _FLAGS)
        self.draw: Callable[[QPainter], None] = lambda _: None
        for attribute in _ATTRIBUTES:
            self.setAttribute(attribute)
        self.setWindowTitle("Foveal pointer")
        self.setGeometry(screen.geometry())
        self.cut_to(QRegion())
        self.show()

    def cut_to(self, region: QRegion) -> None:
        if sys.platform == "linux":
            self.setMask(region | _NOTHING)

    def paintEvent(self, event: QPaintEvent) -> None:  # noqa: N802
        with QPainter(self) as painter:
            self.draw(painter)


class WindowsOverlay(Overlay):
    def __init__(self) -> None:
        super().__init__()
        # Qt's pixels are then those in which pynput moves.
        os.environ["QT_ENABLE_HIGHDPI_SCALING"] = "0"
        for name in ("QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS"):
            os.environ.pop(name, None)
        if not QApplication.instance():
            QApplication(["foveal", *(("-platform", "xcb") if sys.platform == "linux" else ())])
        self.monitors = _monitors()
        self._windows = [_Window(screen) for screen in QApplication.screens()]

    @property
    def monitors_changed(self) -> bool:
        return _monitors() != self.monitors

    def grab(self, number: int) -> QImage:
        picture = QApplication.screens()[number].grabWindow(0).toImage()
        if picture.isNull() or os.environ.get("WAYLAND_DISPLAY"):
            raise FovealError("This desktop gives no picture of the screen for the zoom. Use another --mode.")
        return picture

    def close(self) -> None:
        for window in self._windows:
            window.close()
        self._flush()

    def _repaint(self, number: int, painter: Painter, stale: QRegion) -> None:
        window = self._windows[number]
        window.draw = lambda canvas: painter.paint(canvas, self._scene, self._picture)
        window.cut_to(painter.region(self._scene))
        window.update(stale)
        if sys.platform != "darwin":  # There it would take the keyboard from the user's program.
            window.raise_()

    def _flush(self) -> None:
        # The second round paints what the first has uncovered.
        with _signals_deferred():
            QApplication.processEvents()
            QApplication.processEvents()


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """What their handlers raise cannot pass through Qt: Ctrl-C would be lost, and an exit would hang."""
    caught: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: caught.append(number))
        for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
    for number in caught:
        signal.raise_signal(number)


def _monitors() -> list[Monitor]:
    monitors = []
    for number, screen in enumerate(QApplication.screens()):
        area, size_mm = screen.geometry(), screen.physicalSize()
        place_px, size_px = (area.x(), area.y()), (area.width(), area.height())
        monitors.append(
            Monitor(screen.name(), place_px, size_px, (size_mm.width(), size_mm.height()), not number)
        )
    return monitors
