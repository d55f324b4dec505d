"""The overlay as Wayland layer surfaces, for sway, labwc, KDE and others. Qt only paints the pixels."""

import mmap
import os
import subprocess
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter, QRegion
from pywayland.protocol.wayland import WlCompositor, WlOutput, WlShm
from pywayland.protocol.xdg_output_unstable_v1 import ZxdgOutputManagerV1

from ....common.errors import FovealError
from ...host.screens import Monitor
from ..wayland import LAYER_SHELL, Compositor
from .overlay import Overlay
from .painting import Painter

_OVERLAY_LAYER, _ALL_EDGES, _OVER_PANELS = 3, 15, -1
_ARGB8888 = 0
_GRAB_S = 10


class _Layer:
    """One output's surface. libwayland's objects live only as long as Python's."""

    def __init__(self, compositor: Compositor, output: Any) -> None:
        self._output, self._facts = output, {}
        self._described = compositor.bind(ZxdgOutputManagerV1, 2)[0].get_xdg_output(output)
        for proxy, events in (
            (output, ["geometry"]),
            (self._described, ["logical_position", "logical_size", "name"]),
        ):
            for event in events:
                proxy.dispatcher[event] = lambda _, *values, event=event: self._facts.update({event: values})
        surfaces = compositor.bind(WlCompositor)[0]
        self.surface = surfaces.create_surface()
        self._no_input = surfaces.create_region()
        self.surface.set_input_region(self._no_input)
        shell = compositor.bind(LAYER_SHELL)[0]
        self._role = shell.get_layer_surface(self.surface, output, _OVERLAY_LAYER, "foveal-pointer")
        self._role.dispatcher["configure"] = lambda role, serial, *_: role.ack_configure(serial)
        self._role.set_anchor(_ALL_EDGES)
        self._role.set_exclusive_zone(_OVER_PANELS)
        self.surface.commit()

    def make_buffer(self, compositor: Compositor) -> None:
        """Once the output has said its size."""
        width, height = self.monitor().size_px
        with os.fdopen(os.memfd_create("overlay"), "r+b") as file:
            size = file.truncate(4 * width * height)
            self._pixels = mmap.mmap(file.fileno(), size)
            pool = compositor.bind(WlShm)[0].create_pool(file.fileno(), size)
            self.buffer = pool.create_buffer(0, width, height, 4 * width, _ARGB8888)
            pool.destroy()
        self.image = QImage(
            memoryview(self._pixels), width, height, QImage.Format.Format_ARGB32_Premultiplied
        )

    def monitor(self) -> Monitor:
        facts = self._facts
        _, _, width_mm, height_mm, *_, quarter_turns = facts["geometry"]
        size_mm = (height_mm, width_mm) if quarter_turns % 2 else (width_mm, height_mm)
        place_px = facts["logical_position"]
        return Monitor(
            facts["name"][0], place_px, facts["logical_size"], size_mm if width_mm else None, False
        )


class LayerShellOverlay(Overlay):
    def __init__(self) -> None:
        super().__init__()
        if not QGuiApplication.instance():
            QGuiApplication(["foveal", "-platform", "offscreen"])
        self._compositor = Compositor()
        self._layers = [_Layer(self._compositor, output) for output in self._compositor.bind(WlOutput)]
        self._compositor.sync()
        for layer in self._layers:
            layer.make_buffer(self._compositor)
        self.monitors = [layer.monitor() for layer in self._layers]

    @property
    def monitors_changed(self) -> bool:
        return self._compositor.changed or [layer.monitor() for layer in self._layers] != self.monitors

    def grab(self, number: int) -> QImage:
        """Through a pipe. The desktop portal would leave each picture in a file."""
        command = ["grim", "-t", "ppm", "-o", self.monitors[number].name, "-"]
        try:
            return QImage.fromData(subprocess.check_output(command, timeout=_GRAB_S))
        except (OSError, subprocess.SubprocessError) as error:
            raise FovealError(
                "On Wayland the zoom needs the program grim, and a compositor that it works with."
            ) from error

    def close(self) -> None:
        self._compositor.close()

    def _repaint(self, number: int, painter: Painter, stale: QRegion) -> None:
        layer, bounds = self._layers[number], stale.boundingRect()
        with QPainter(layer.image) as canvas:
            canvas.setClipRegion(stale)
            canvas.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
            canvas.fillRect(bounds, Qt.GlobalColor.transparent)
            canvas.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            painter.paint(canvas, self._scene, self._picture)
        layer.surface.attach(layer.buffer, 0, 0)
        layer.surface.damage(bounds.x(), bounds.y(), bounds.width(), bounds.height())
        layer.surface.commit()

    def _flush(self) -> None:
        self._compositor.sync()
