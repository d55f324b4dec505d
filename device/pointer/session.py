"""Joins the daemon's stream, the logic, the sink and the overlay."""

import logging
import math
import queue
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ...calibration.geometry import Setup
from ...common.errors import FovealError
from ..client import Client
from ..host.screens import list_monitors
from ..stream.messages import Gaze, Notice
from . import system
from .actions import Calibrate, Learn
from .box import Box
from .choices import Choices
from .desk import Desk, box_of
from .logic.machine import Pointer
from .sinks.process import SinkProcess
from .switches import listening_to_mouse

if TYPE_CHECKING:
    from .overlay.overlay import Overlay

# A USB mouse cannot know its host's pixels. These are finer than any.
_USB_PX_PER_MM = 20
# Faster than a camera, but it lets the loop catch up after a delay.
_DRAW_EVERY_S = 0.02
# A sample that has waited longer moves nothing: the user no longer means it.
_STALE_S = 1.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wiring:
    """`sink` is None for the system's usual one. `monitor` names the one that is calibrated."""

    sink: str | None = None
    switch: str | None = None
    monitor: str | None = None
    learn: bool = True


@dataclass
class Standing:
    """What outlasts a change of screens, and a daemon: someone who has paused may be asleep."""

    paused: bool = False


class _Teacher:
    """Sends clicks to the daemon from a thread of its own, so that the pointer never waits for a fit."""

    def __init__(self, client: Client) -> None:
        self._client, self._thread = client, ThreadPoolExecutor(1, "learn")
        self._said: set[str] = set()

    def teach(self, lesson: Learn) -> None:
        self._thread.submit(self._send, lesson)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _send(self, lesson: Learn) -> None:
        try:
            self._client.request("learn", **structs.asdict(lesson))
        except FovealError as error:
            if str(error) not in self._said:
                self._said.add(str(error))
                _log.warning("A click was not learned from: %s", error)


def steer(
    client: Client, choices: Choices, wiring: Wiring, standing: Standing, on_ready: Callable[[], None]
) -> None:
    """Until it is interrupted, or the daemon goes."""
    sink_name = wiring.sink or system.usual_sink()
    presses: queue.SimpleQueue[None] = queue.SimpleQueue()
    with ExitStack() as stack:
        teacher = stack.enter_context(closing(_Teacher(client))) if wiring.learn else None
        if choices.overlay:
            stack.enter_context(system.only_pointer())
        listening = False
        while True:  # Once for each arrangement of the screens.
            with ExitStack() as arrangement:
                overlay = (
                    arrangement.enter_context(closing(system.open_overlay())) if choices.overlay else None
                )
                if overlay and choices.mode == "zoom":
                    overlay.grab(0)
                session = _Session(client, choices, overlay, wiring.monitor)
                sink = arrangement.enter_context(
                    SinkProcess(sink_name, Box.bounding(session.desk.screens_px))
                )
                if not listening:
                    if wiring.switch:
                        stack.enter_context(
                            system.listening_for_switch(sink_name, wiring.switch, lambda: presses.put(None))
                        )
                    listening = True
                    on_ready()
                session.pointer.paused = standing.paused
                try:
                    session.run(sink, teacher, presses)
                finally:
                    standing.paused = session.pointer.paused


class _Session:
    def __init__(
        self, client: Client, choices: Choices, overlay: "Overlay | None", monitor: str | None
    ) -> None:
        self._client, self._overlay = client, overlay
        self._status = status = client.request("status")
        self._setup, size_mm = status["setup"], status["screen"]["size_mm"]
        usb_desk = Desk((Box(0, 0, *size_mm).scaled(_USB_PX_PER_MM),), size_mm)
        self.desk = Desk.of(overlay.monitors, status["screen"], monitor) if overlay else usb_desk
        self.pointer = Pointer(self.desk, choices, Setup(**self._setup).screen_axes.tolist())

    def run(self, sink: SinkProcess, teacher: _Teacher | None, presses: queue.SimpleQueue[None]) -> None:
        """Until the screens or the camera's place have changed."""
        pointer, overlay, drawn_s = self.pointer, self._overlay, 0.0
        least_delay_s = math.inf
        pointer.hear(Notice("status", self._status))
        for message in self._client.messages():
            now_s = time.perf_counter()
            if isinstance(message, Gaze):
                least_delay_s = min(least_delay_s, now_s - message.time_s)
                if now_s - message.time_s > least_delay_s + _STALE_S:
                    message = Gaze(message.time_s, False)
            elif isinstance(message, Notice) and message.type == "status" and self._has_moved(message.body):
                return
            while not presses.empty():
                presses.get()
                pointer.press_switch()
            for action in pointer.hear(message):
                if isinstance(action, Calibrate):
                    self._calibrate()
                elif not isinstance(action, Learn):
                    sink.send(action)
                elif teacher and self._status["profile"]["calibrated"]:
                    teacher.teach(action)
            sink.check()
            if overlay and now_s - drawn_s >= _DRAW_EVERY_S:
                if overlay.monitors_changed:
                    return
                overlay.show(pointer.scene(), self.desk)
                drawn_s = now_s

    def _has_moved(self, status: dict[str, Any]) -> bool:
        if status["time_s"] > self._status["time_s"]:
            self._status = status
        return self._status["setup"] != self._setup and not self._status["calibrating"]

    def _calibrate(self) -> None:
        size_mm = None
        if self._overlay and self._status["screen"]["origin"] in ("system", "assumed"):
            # The daemon does not know on which monitor the targets will be.
            sizes_mm = {box_of(monitor): monitor.size_mm for monitor in list_monitors()}
            size_mm = sizes_mm.get(self.desk.screens_px[0])
        try:
            self._client.request("calibrate", screen_mm=size_mm)
        except FovealError as error:
            self.pointer.hear(Notice("calibration", {"passed": False, "failure": str(error)}))


def learn_from_mouse(client: Client, monitor: str | None, on_ready: Callable[[], None]) -> None:
    """Moves nothing. People mostly look where they click, and the daemon passes over the rest."""
    if system.on_wayland():
        raise FovealError(
            "Wayland does not tell a program where the mouse clicks, so --mode mouse needs X11."
        )
    status, offset_s = client.request("status"), client.clock_offset_s()
    if not status["profile"]["calibrated"]:
        raise FovealError("Clicks can only improve a calibration. Run `foveal calibrate` first.")
    desk = Desk.of(list_monitors(), status["screen"], monitor)
    with closing(_Teacher(client)) as teacher:

        def on_click(x_px: float, y_px: float) -> None:
            for lesson in desk.lesson(complex(x_px, y_px) * desk.mm_per_px, time.perf_counter() + offset_s):
                teacher.teach(lesson)

        with listening_to_mouse(on_click):
            on_ready()
            for _ in client.messages():
                pass
