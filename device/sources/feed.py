"""Reads a source on a thread of its own, keeps only its newest frame, and outlives its failures."""

import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...common.errors import FovealError
from ..pixels import Pixels
from .sources import Frame, Source

# With no frame for this long, the stream must not pass for current.
SILENT_S = 0.3
_RETRY_S = 0.5
_HUNG_READING_S = 2.0
_HUNG_OPENING_S = 10.0
# A thread that hangs in a driver cannot be ended, only left behind.
_MAX_HUNG_THREADS = 8
_STILLS_RATE_HZ = 10.0
_RATE_WINDOW_S = 2.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Capture:
    """`number` counts every frame that the feed has read. A `still` is unrelated to its neighbours."""

    pixels: Pixels | None
    time_s: float
    number: int
    still: bool = False


class Feed:
    """Any source can be fed: `open_source` is called again after each failure.

    Attributes:
        state: "opening", "running", "silent", "unavailable" or "ended".
        warnings: Those of the source that was last read.
    """

    def __init__(self, open_source: Callable[[], Source], loop: bool, on_frame: Callable[[], None]) -> None:
        """`on_frame` is called when a frame is ready to `take`, but not again while it waits."""
        self._open_source, self._loop, self._on_frame = open_source, loop, on_frame
        self._lock = threading.Lock()
        self._newest: Capture | None = None
        self._threads: list[threading.Thread] = []
        self._dismissed = threading.Event()
        self._reopening = False
        self._busy_until_s = 0.0
        self._arrivals_s: deque[float] = deque(maxlen=512)
        self._started_s = time.perf_counter()
        self._rate_hz: float | None = None
        self._format: str | None = None
        self.warnings: tuple[str, ...] = ()
        self.state, self.problem = "opening", None
        self.name: str | None = None
        self.frame_px: tuple[int, int] | None = None
        self.fov_deg: float | None = None
        self.captured_count = self.dropped_count = 0

    def start(self) -> None:
        self._dismissed = threading.Event()
        self._busy_until_s = time.perf_counter() + _HUNG_OPENING_S
        thread = threading.Thread(target=self._keep_reading, args=[self._dismissed], name="feed", daemon=True)
        self._threads.append(thread)
        thread.start()

    def stop(self, timeout_s: float) -> bool:
        """Whether every thread has ended."""
        self._dismissed.set()
        deadline_s = time.perf_counter() + timeout_s
        for thread in self._threads:
            thread.join(max(deadline_s - time.perf_counter(), 0))
        return not any(thread.is_alive() for thread in self._threads)

    @property
    def stuck(self) -> bool:
        """No frames come, and a thread that was left behind may be holding the camera."""
        return self.state != "running" and any(thread.is_alive() for thread in self._threads[:-1])

    def reopen(self) -> None:
        """Close the source after its next frame, and open it again."""
        self._reopening = True

    def take(self) -> Capture | None:
        with self._lock:
            newest, self._newest = self._newest, None
        return newest

    def check(self) -> bool:
        """Whether frames are coming. Call it often: it also replaces a thread that has hung."""
        now_s = time.perf_counter()
        with self._lock:
            flowing = now_s - (self._arrivals_s[-1] if self._arrivals_s else self._started_s) < SILENT_S
            if not flowing and self.state == "running":
                self.state, self.problem = "silent", "The camera has stopped sending pictures."
        if now_s > self._busy_until_s and self.state != "ended":
            self.state, self.problem = "silent", "The camera does not answer. Try unplugging it."
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            # DirectShow keeps one state for each camera, so a thread that woke would close its successor's.
            if len(self._threads) < (1 if sys.platform == "win32" else _MAX_HUNG_THREADS):
                self._dismissed.set()
                self.start()
        return flowing

    def status(self) -> dict[str, Any]:
        since_s = time.perf_counter() - _RATE_WINDOW_S
        with self._lock:
            recent_s = [time_s for time_s in self._arrivals_s if time_s > since_s]
        rate_hz = (len(recent_s) - 1) / (recent_s[-1] - recent_s[0]) if len(set(recent_s)) > 1 else 0.0
        return {
            "state": self.state,
            "problem": self.problem,
            "name": self.name,
            "frame_px": self.frame_px,
            "format": self._format,
            "warnings": list(self.warnings),
            "nominal_rate_hz": self._rate_hz,
            "rate_hz": round(rate_hz, 1),
            "captured_frames": self.captured_count,
            "dropped_frames": self.dropped_count,
        }

    def _keep_reading(self, dismissed: threading.Event) -> None:
        # Once dismissed, this thread must leave the feed's state to its successor.
        while not dismissed.is_set():
            self._busy_until_s = time.perf_counter() + _HUNG_OPENING_S
            live, self._reopening = True, False
            try:
                with self._open_source() as source:
                    live = source.live
                    self._read(source, dismissed)
                problem = "The camera has stopped sending pictures." if live and not self._reopening else None
            except (FovealError, OSError) as error:
                problem = str(error)
            except Exception as error:  # Drivers raise what they like, and the camera may yet come back.
                _log.debug("The source failed.", exc_info=True)
                problem = f"The source failed: {' '.join(str(error).split())}"
            if dismissed.is_set():
                return
            if not live and not self._loop:
                self.state, self.problem = "ended", problem or "The replay has ended."
                return
            if problem:
                self.state, self.problem = "unavailable", problem
                self._busy_until_s = time.perf_counter() + _HUNG_OPENING_S
                dismissed.wait(_RETRY_S)

    def _read(self, source: Source, dismissed: threading.Event) -> None:
        for frame, time_s in _as_they_come(source) if source.live else self._replayed(source, dismissed):
            if dismissed.is_set() or (self._reopening and source.live):
                return
            with self._lock:
                self.name, self._rate_hz, self.fov_deg = source.name, source.rate_hz, source.fov_deg
                self._format, self.warnings = source.format, tuple(source.warnings)
                if frame.pixels is not None:
                    self.frame_px = frame.pixels.shape[1], frame.pixels.shape[0]
                self.state, self.problem = "running", None
                self._arrivals_s.append(time.perf_counter())
                self._busy_until_s = self._arrivals_s[-1] + _HUNG_READING_S
                waiting = self._newest is not None
                self._newest = Capture(frame.pixels, time_s, self.captured_count, frame.time_s is None)
                self.captured_count += 1
                self.dropped_count += waiting
            if not waiting:
                self._on_frame()

    def _replayed(self, source: Source, dismissed: threading.Event) -> Iterator[tuple[Frame, float]]:
        """Each frame at the moment when a camera would have given it."""
        origin_s = None
        for index, frame in enumerate(source):
            own_time_s = index / _STILLS_RATE_HZ if frame.time_s is None else frame.time_s
            if origin_s is None:
                # A frame's interval in, so that a loop's first frame does not tread on its last.
                origin_s = time.perf_counter() - own_time_s + 1 / (source.rate_hz or _STILLS_RATE_HZ)
            self._busy_until_s = origin_s + own_time_s + _HUNG_OPENING_S
            dismissed.wait(max(origin_s + own_time_s - time.perf_counter(), 0))
            yield frame, time.perf_counter()


def _as_they_come(source: Source) -> Iterator[tuple[Frame, float]]:
    for frame in source:
        assert frame.time_s is not None, "a live source times its frames"
        yield frame, frame.time_s
