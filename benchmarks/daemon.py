"""What the daemon adds to the tracker: delay, processor time and memory.

A calibrated daemon runs in a process of its own, and is handed a camera's buffers from memory, so decoding is
counted and capture is not. The crowd's readers share one process, so their delay includes waiting for each
other. The long run records, at up to 500 frames a second. docs/speed.md has the figures.
"""

import asyncio
import itertools
import multiprocessing
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psutil

from ..common.arrays import Array
from ..device.daemon.core import Daemon
from ..device.daemon.settings import Settings
from ..device.daemon.web.server import serving_in_background
from ..device.offline.demo import SETUP
from ..device.sources import Frame, Source
from ..device.tracker import Tracker
from .buffers import BUFFER_KINDS, WEBCAM_PX
from .clip import Clip, demo_calibration
from .machine import Machine
from .peers.foveal_adapter import receive
from .report import format_table

CROWD_SIZE = 50
_CAMERA_RATE_HZ = 30
_LONG_RUN_RATE_HZ = 500
# Few, because they count towards the daemon's memory. In the demo clip they hold a saccade and a blink.
_FRAMES_PLAYED = slice(18, 34)
_WARM_UP_SAMPLES = 15
# Markers of 1 kB: enough to fill every buffer between the daemon and a client that does not read.
_STUFFING_MARKERS = 2000
_MEMORY_READINGS = 10


@dataclass(frozen=True)
class Delivery:
    """`missed_samples` counts, over all reading clients, the samples that another of them got."""

    readers: int
    samples: int
    median_ms: float
    p99_ms: float
    missed_samples: int
    dropped_frames: int
    cpu_percent: float
    memory_mb: float

    def cells(self) -> list[str]:
        delays = (f"{self.median_ms:.2f}", f"{self.p99_ms:.2f}")
        losses = (str(self.missed_samples), str(self.dropped_frames))
        return [*delays, *losses, f"{self.cpu_percent:.1f}", f"{self.memory_mb:.0f}"]


@dataclass(frozen=True)
class DaemonReport:
    """`long_run_mb` is the memory after each tenth of the long run."""

    machine: Machine
    alone: Delivery
    crowd: Delivery
    stalled_lost_messages: int
    long_run_frames: int
    long_run_mb: list[float]


@dataclass(frozen=True)
class _Camera:
    kind: str
    buffers: list[Array]
    rate_hz: float


@dataclass(frozen=True)
class _Subject:
    url: str
    process: psutil.Process

    def cpu_s(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def memory_mb(self) -> float:
        return self.process.memory_info().rss / 1e6


def measure_daemon(
    duration_s: float,
    long_run_frames: int,
    model: Path | None,
    backend: str,
    buffer_kind: str = "mjpg",
    video: Path | None = None,
) -> DaemonReport:
    images = Clip.open(video, WEBCAM_PX).images
    buffers = [BUFFER_KINDS[buffer_kind].make(image) for image in images[_FRAMES_PLAYED] or images]
    camera = _Camera(buffer_kind, buffers, _CAMERA_RATE_HZ)
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile"
        Tracker(setup=SETUP, model=model, backend=backend).calibrate(demo_calibration()).profile.save(profile)
        common: dict[str, Any] = {"port": 0, "profile": str(profile), "model": model, "backend": backend}
        with _daemon_process(Settings(**common), camera) as subject:
            alone = asyncio.run(_deliver(subject, 1, duration_s))
            crowd, lost = asyncio.run(_deliver_past_a_stalled_client(subject, duration_s))
        long_run_mb = []
        if long_run_frames:
            settings = Settings(**common, record=Path(folder) / "recording.csv")
            with _daemon_process(settings, replace(camera, rate_hz=_LONG_RUN_RATE_HZ)) as subject:
                long_run_mb = asyncio.run(_watch_memory(subject, long_run_frames))
    return DaemonReport(Machine.describe(), alone, crowd, lost, long_run_frames, long_run_mb)


def format_daemon(report: DaemonReport) -> str:
    headings = ("clients", "median ms", "p99 ms", "missed", "dropped", "CPU %", "MB")
    rows = [["1", *report.alone.cells()], [f"{CROWD_SIZE}, one stalled", *report.crowd.cells()]]
    lines = [str(report.machine), format_table(headings, rows)]
    lines.append(f"The stalled client was told of {report.stalled_lost_messages} lost messages.")
    if report.long_run_mb:
        readings = " ".join(f"{mb:.1f}" for mb in report.long_run_mb)
        lines.append(f"MB after each tenth of {report.long_run_frames} frames: {readings}")
    return "\n".join(lines)


@contextmanager
def _daemon_process(settings: Settings, camera: _Camera) -> Iterator[_Subject]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(
        target=_serve, args=(settings, camera.kind, camera.rate_hz, theirs), daemon=True
    )
    process.start()
    theirs.close()
    try:
        # One by one, or the pickle of them all would stay in the daemon's memory.
        for buffer in (*camera.buffers, None):
            ours.send(buffer)
        yield _Subject(ours.recv(), psutil.Process(process.pid))
    finally:
        ours.close()
        process.join()


def _serve(settings: Settings, buffer_kind: str, rate_hz: float, parent: Connection) -> None:
    buffers = []
    while (buffer := parent.recv()) is not None:
        buffers.append(buffer)

    def frames() -> Iterator[Frame]:
        for buffer in itertools.cycle([*buffers, *buffers[-2:0:-1]]):
            time.sleep(-time.perf_counter() % (1 / rate_hz))
            arrived_s = time.perf_counter()
            yield Frame(receive(buffer_kind, buffer), arrived_s, "")

    with serving_in_background(Daemon(settings, lambda: Source(frames(), None, live=True))) as address:
        parent.send(address.url())
        wait([parent])  # Until it closes its end.


async def _samples(websocket: aiohttp.ClientWebSocketResponse) -> AsyncIterator[dict[str, Any]]:
    async for message in websocket:
        if (content := message.json())["type"] == "sample" and content["frame"] is not None:
            yield content


async def _deliver(subject: _Subject, readers: int, duration_s: float) -> Delivery:
    async with aiohttp.ClientSession(subject.url) as session, AsyncExitStack() as stack:
        websockets = [
            await stack.enter_async_context(session.ws_connect("/api/gaze")) for _ in range(readers)
        ]
        from_s = time.perf_counter() + _WARM_UP_SAMPLES / _CAMERA_RATE_HZ

        async def read(websocket: aiohttp.ClientWebSocketResponse) -> dict[int, float]:
            delays_s = {}
            async for sample in _samples(websocket):
                if sample["time_s"] > from_s + duration_s:
                    break
                if sample["time_s"] > from_s:
                    # Every process of a machine shares this clock.
                    delays_s[sample["frame"]] = time.perf_counter() - sample["time_s"]
            return delays_s

        cpu_from_s, started_s = subject.cpu_s(), time.perf_counter()
        by_reader = await asyncio.gather(*map(read, websockets))
        cpu_percent = 100 * (subject.cpu_s() - cpu_from_s) / (time.perf_counter() - started_s)

    frames = set().union(*by_reader)
    delays_s = [delay_s for delays in by_reader for delay_s in delays.values()]
    median_ms, p99_ms = (1000 * np.percentile(delays_s, [50, 99])).tolist()
    missed, dropped = readers * len(frames) - len(delays_s), max(frames) - min(frames) + 1 - len(frames)
    return Delivery(
        readers, len(frames), median_ms, p99_ms, missed, dropped, cpu_percent, subject.memory_mb()
    )


async def _deliver_past_a_stalled_client(subject: _Subject, duration_s: float) -> tuple[Delivery, int]:
    """Also how many messages the stalled client is told that it lost, which shows that it had stalled."""
    async with aiohttp.ClientSession(subject.url) as session, session.ws_connect("/api/gaze") as stalled:
        async with session.ws_connect("/api/gaze") as stuffer:
            for _ in range(_STUFFING_MARKERS):
                await stuffer.send_json({"type": "marker", "text": "x" * 1000})
                while (await stuffer.receive_json())["type"] != "reply":
                    pass
        delivery = await _deliver(subject, CROWD_SIZE - 1, duration_s)
        woken_s = time.perf_counter()
        while (message := await stalled.receive_json()).get("time_s", 0) < woken_s:
            if message["type"] == "lost":
                return delivery, message["count"]
        return delivery, 0


async def _watch_memory(subject: _Subject, frame_count: int) -> list[float]:
    readings_mb, count = [], 0
    async with aiohttp.ClientSession(subject.url) as session, session.ws_connect("/api/gaze") as websocket:
        async for _ in _samples(websocket):
            count += 1
            if count >= frame_count * (len(readings_mb) + 1) / _MEMORY_READINGS:
                readings_mb.append(subject.memory_mb())
            if count >= frame_count:
                break
    return readings_mb
