"""How each shape looks. All are opaque, because X11 with no compositor can only cut shapes out."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen, QRegion

from ..box import Box
from ..scene import Backdrop, Dot, Magnified, Ring, Scene, Shape, Tile

_DARK, _TILE, _LIT, _TEXT, _ACCENT = map(QColor, ("#11151c", "#263040", "#31527d", "#ffffff", "#ffc233"))
_PAPER = QColor("#e8e8e4")
_RING_WIDTH_MM = 2.0
_TEXT_MM = 11.0
_CORNER_MM = 2.0
# Qt's angles are sixteenths of a degree, anticlockwise from three o'clock.
_FULL_TURN = 360 * 16


class Painter:
    """For one screen, with positions in its own pixels."""

    def __init__(self, screen_px: Box, mm_per_px: float) -> None:
        self._screen_px, self._mm_per_px = screen_px, mm_per_px

    def region(self, shapes: Scene) -> QRegion:
        """The pixels that these cover."""
        region = QRegion()
        for shape in shapes:
            rect, ellipse = self._rect(shape.box).toAlignedRect(), QRegion.RegionType.Ellipse
            if isinstance(shape, Ring):
                width = round(_RING_WIDTH_MM / self._mm_per_px)
                region |= QRegion(rect, ellipse) - QRegion(
                    rect.adjusted(width, width, -width, -width), ellipse
                )
            else:
                region |= QRegion(rect, ellipse) if isinstance(shape, Dot) else QRegion(rect)
        return region & QRegion(QRect(0, 0, round(self._screen_px.width), round(self._screen_px.height)))

    def paint(self, painter: QPainter, scene: Scene, picture: QImage | None) -> None:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        for shape in scene:
            painter.save()
            painter.setClipRegion(self.region((shape,)), Qt.ClipOperation.IntersectClip)
            painter.setPen(Qt.PenStyle.NoPen)
            rect = self._rect(shape.box)
            painter.fillRect(rect.toAlignedRect(), _DARK)
            self._paint_shape(painter, shape, rect, picture)
            painter.restore()

    def _paint_shape(self, painter: QPainter, shape: Shape, rect: QRectF, picture: QImage | None) -> None:
        match shape:
            case Backdrop(light=True):
                painter.fillRect(rect.toAlignedRect(), _PAPER)
            case Tile():
                self._paint_tile(painter, shape, rect)
            case Ring(_, progress):
                self._paint_ring(painter, rect, progress)
            case Dot():
                for share, colour in ((0.42, _ACCENT), (0.12, _DARK)):
                    painter.setBrush(colour)
                    painter.drawEllipse(rect.center(), share * rect.width(), share * rect.width())
            case Magnified(_, source) if picture:
                times, seen = rect.width() / self._rect(source).width(), self._rect(source)
                painter.scale(times, times)
                painter.drawImage(rect.translated(-seen.topLeft()), picture)

    def _paint_tile(self, painter: QPainter, tile: Tile, rect: QRectF) -> None:
        corner = _CORNER_MM / self._mm_per_px
        painter.setBrush(_LIT if tile.lit else _TILE)
        painter.drawRoundedRect(rect, corner, corner)
        if tile.progress:
            side = 0.94 * min(rect.width(), rect.height())
            square = QRectF(0, 0, side, side)
            square.moveCenter(rect.center())
            self._paint_ring(painter, square, tile.progress)
        is_letters = len(tile.text) > 1 and all(len(word) == 1 for word in tile.text.split())
        font = QFont(["DejaVu Sans Mono", "Consolas", "Menlo"]) if is_letters else QFont()
        font.setPixelSize(max(round(_TEXT_MM * (2 if len(tile.text) == 1 else 1) / self._mm_per_px), 1))
        size = QFontMetricsF(font).size(0, tile.text)
        fit = min(1.0, 0.8 * rect.width() / max(size.width(), 1), 0.8 * rect.height() / size.height())
        font.setPixelSize(max(int(font.pixelSize() * fit), 1))
        painter.setFont(font)
        painter.setPen(_TEXT)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, tile.text)

    def _paint_ring(self, painter: QPainter, rect: QRectF, progress: float) -> None:
        width = _RING_WIDTH_MM / self._mm_per_px
        middle = rect.adjusted(width / 2, width / 2, -width / 2, -width / 2)
        for colour, share, turn in ((_TEXT, 0.2, 1.0), (_ACCENT, 0.7, min(progress, 1.0))):
            painter.setPen(QPen(colour, share * width, c=Qt.PenCapStyle.FlatCap))
            painter.drawArc(middle, _FULL_TURN // 4, -round(turn * _FULL_TURN))

    def _rect(self, box_mm: Box) -> QRectF:
        return QRectF(*box_mm.scaled(1 / self._mm_per_px)).translated(-self._screen_px.x, -self._screen_px.y)
