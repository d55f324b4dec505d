"""The daemon without its server: a feed, an engine, the stream, and the controls that clients use.

Four threads share the work. The feed's reads frames, and the engine's tracks them. The worker's does what
is slow: it opens, fits and saves profiles. The event loop's runs the stream and its outputs.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

from ...calibration.hardware import Hardware
from ...calibration.setup_choice import camera_size_px
from ...common.errors import FovealError
from ..calibrator import Calibrator
from ..model import Model
from ..sources import Source, open_source, prepare_source
from ..sources.feed import Feed
from ..sources.webcam import CameraMode
from ..stream.messages import API_VERSION, Message, Notice
from ..vision.observer import EyeObserver
from .broadcast import Broadcast
from .calibration_run import CalibrationRequest, PreparedRun, prepare_run
from .engine import Engine
from .outputs.attention import Attention
from .profile_control import ProfileControl
from .profiles import ProfileKeeper
from .recording_control import RecordingControl
from .settings import Settings
from .threads import Threads
from .trial_control import TrialControl

_TICK_S = 0.1
_TICKS_BETWEEN_PROFILE_CHECKS = 10
_TICKS_BETWEEN_SCREEN_CHECKS = 100
# With the server's own waits, these keep a stop under 2 s.
_STOP_FEED_S = 0.3
_STOP_RECORDER_S = 0.7

_log = logging.getLogger(__name__)


class Daemon:
    """Use it from one event loop, inside `running`.

    Attributes:
        stopped_cleanly: False if a thread was left hanging in the camera's driver.
    """

    def __init__(self, settings: Settings, opener: Callable[[], Source] | None = None) -> None:
        """`opener` opens a source of the caller's own, in place of the one that the settings name."""
        if opener is None:
            prepare_source(settings.source)
        self.settings = settings
        self.stream = Broadcast()
        self._attention = (
            Attention(settings.attention_deg, self.stream.publish) if settings.attention else None
        )
        if self._attention:
            self.stream.listen(self._attention)
        self.client_count = 0
        self.stopped_cleanly = True
        self._version = version("foveal")
        self._threads = threads = Threads()
        model = Model.open(settings.model)
        # A network serves one thread, so each has its own.
        self._keeper = ProfileKeeper(settings, Calibrator(model.load(settings.backend), model))
        observer = EyeObserver(model.load(settings.backend))
        self._engine = Engine(observer, self._keeper, threads.worker, self._publish_from_engine)
        self._feed = Feed(opener or self._open_source, settings.loop, self._on_frame)
        self._opened_mode = self._camera_mode()
        self._last_news: tuple[object, ...] = ()
        self.profiles = ProfileControl(
            self._keeper, self._engine, threads, self._refresh_profile, self._spread_news
        )
        self.trials = TrialControl(self.stream, self.profiles)
        self.recording = RecordingControl(
            self.stream,
            self._recording_opening,
            lambda: threads.in_engine(self._engine.pipeline.fixation_so_far),
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        if self.settings.record:
            self.recording.start(self.settings.record)
        self._feed.start()
        watching = [asyncio.create_task(watch()) for watch in (self._watch_camera, self._watch_profile)]
        try:
            yield
        finally:
            for task in watching:
                task.cancel()
            self.stopped_cleanly = await asyncio.to_thread(self._feed.stop, _STOP_FEED_S)
            await self.cancel_calibration("the daemon stopped")
            self._threads.worker.submit(self._keeper.save_clicks)
            await asyncio.to_thread(self._threads.worker.shutdown)
            # A run that was being saved has its result now.
            await self.cancel_calibration("the daemon stopped")
            recorder = await self.recording.stop(_STOP_RECORDER_S)
            if recorder and recorder.problem:
                _log.error(recorder.problem)
            self._threads.engine.shutdown()

    def status(self) -> dict[str, Any]:
        camera = self._feed.status()
        camera["dropped_frames"] += self._engine.pipeline.late_count
        recorder = self.recording.recorder
        return {
            "name": "foveal",
            "version": self._version,
            "api_version": API_VERSION,
            "time_s": time.perf_counter(),
            "problem": self._engine.problem,
            "camera": camera,
            **self._keeper.status(self._camera),
            "calibrating": self._engine.calibration is not None,
            "recording": recorder and recorder.status(),
            "trial": self.trials.number,
            "clients": self.client_count,
            "attention": self._attention and self._attention.latest,
        }

    @property
    def camera_is_stuck(self) -> bool:
        return self._feed.stuck

    def set_advising(self, wanted: bool) -> None:
        self._engine.advising = wanted

    async def prepare_calibration(self, request: CalibrationRequest) -> PreparedRun:
        """Raises whatever starting it would, and starts nothing."""
        async with self.profiles.turn:
            return await self._prepare(request)

    async def start_calibration(self, request: CalibrationRequest) -> int:
        async with self.profiles.turn:
            prepared = await self._prepare(request)
            return await self._threads.in_engine(lambda: self._engine.start_calibration(prepared))

    async def advance_calibration(self) -> None:
        await self._threads.in_engine(self._engine.advance_calibration)

    async def cancel_calibration(self, because: str, run: int | None = None) -> None:
        await self._threads.in_engine(lambda: self._engine.abandon_calibration(because, run))

    @property
    def _camera(self) -> Hardware:
        return Hardware(self._feed.name, self._feed.frame_px)

    def _camera_mode(self) -> CameraMode | None:
        size_px = camera_size_px(self._keeper.in_use.profile)
        return self.settings.camera_mode or (size_px and CameraMode(*size_px))

    def _open_source(self) -> Source:
        self._opened_mode = self._camera_mode()
        settings = self.settings
        return open_source(
            settings.source,
            self._opened_mode,
            rotate=settings.rotate,
            flip=settings.flip,
            same_as=self._feed.name,
        )

    async def _prepare(self, request: CalibrationRequest) -> PreparedRun:
        if self._feed.state != "running":
            raise FovealError(self._feed.problem or "The camera is still opening.")
        self._engine.refuse_if_calibrating()
        await self._threads.in_worker(self._refresh_profile)
        return await self._threads.in_worker(lambda: prepare_run(request, self._keeper, self._camera))

    def _on_frame(self) -> None:
        with suppress(RuntimeError):  # The engine has already stopped.
            self._submit(self._track_newest)

    def _submit(self, work: Callable[[], None]) -> None:
        self._threads.engine.submit(self._attempt, work)

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # Nobody waits for this work, so nobody else would hear of it.
            self._engine.recover_from(error)

    def _track_newest(self) -> None:
        if capture := self._feed.take():
            self._engine.track(capture)

    def _recording_opening(self) -> list[Notice]:
        # The status now names the recording, so it is news, and reaches the recording through the stream.
        self._spread_news()
        return self.trials.so_far()

    def _publish_from_engine(self, message: Message) -> None:
        self._loop.call_soon_threadsafe(self.stream.publish, message)

    def _refresh_profile(self) -> None:
        self._keeper.refresh()
        self._keeper.use_lens(self._feed.fov_deg)
        mode, frame_px = self._camera_mode(), self._feed.frame_px
        # Another profile may have been made in another of the camera's modes.
        if (
            self._feed.name
            and mode
            and mode != self._opened_mode
            and (mode.width_px, mode.height_px) != frame_px
        ):
            self._opened_mode = mode
            self._feed.reopen()

    async def _watch_camera(self) -> None:
        while True:
            await asyncio.sleep(_TICK_S)
            if not self._feed.check():
                self._submit(self._engine.note_silence)
            self._spread_news()

    async def _watch_profile(self) -> None:
        ticks, camera = 0, None
        while True:
            await asyncio.sleep(_TICK_S)
            ticks += 1
            try:
                if ticks % _TICKS_BETWEEN_SCREEN_CHECKS == 0:
                    await self._threads.in_worker(self._keeper.refresh_screens)
                async with self.profiles.turn:
                    due = ticks % _TICKS_BETWEEN_PROFILE_CHECKS == 0 or camera != self._camera
                    if due and self._engine.calibration is None:
                        camera = self._camera
                        await self._threads.in_worker(self._refresh_profile)
            except Exception as error:  # Nobody waits for this task, so nobody else would hear of it.
                self._threads.engine.submit(self._engine.recover_from, error)

    def _spread_news(self) -> None:
        """Publish the status if more than its counters has changed."""
        feed, recorder, keeper = self._feed, self.recording.recorder, self._keeper
        news = (
            *(feed.state, feed.problem, self._camera, self._engine.problem, self._engine.calibration is None),
            *(keeper.in_use.revision, keeper.in_use.problem, keeper.listed_screens_mm),
            *(
                keeper.folder_stamp,
                keeper.failed_run,
                keeper.clicks_problem,
                keeper.in_use.check.mismatches(),
            ),
            *(recorder, recorder and recorder.problem),
            feed.warnings,
        )
        if news != self._last_news:
            self._last_news = news
            self.stream.publish(Notice("status", self.status()))
