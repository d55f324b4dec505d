"""The daemon without its server: a feed, an engine, the stream, and all that a client may ask of them.

Four threads share the work. The feed's reads frames, and the engine's tracks them. The worker's does what
is slow: it opens, fits and saves profiles. The event loop's runs the stream and its outputs.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from ...calibration.hardware import Hardware
from ...calibration.profile import list_profiles
from ...calibration.setup_choice import camera_size_px
from ...calibration.store import delete_profile, purge_profile, undo_profile
from ...common.errors import FovealError
from ...common.plane import Point
from ..calibrator import Calibrator
from ..model import Model
from ..sources import Source, open_source, prepare_source
from ..sources.feed import Feed
from ..sources.webcam import CameraMode
from ..stream.messages import API_VERSION, Message, Notice
from ..stream.recording import Recorder, end_notice, start_notice
from ..stream.trials import AreaMove, TrialEnd, TrialKeeper, TrialStart
from ..vision.observer import EyeObserver
from .broadcast import Broadcast
from .calibration_run import CalibrationRequest, PreparedRun, prepare_run
from .engine import Engine
from .outputs.attention import Attention
from .profiles import ProfileKeeper
from .settings import Settings

_Result = TypeVar("_Result")

_TICK_S = 0.1
_TICKS_BETWEEN_PROFILE_CHECKS = 10
_TICKS_BETWEEN_SCREEN_CHECKS = 100
# With the server's own waits, these keep a stop under 2 s.
_STOP_FEED_S = 0.3
_STOP_RECORDER_S = 0.7
_UNCALIBRATED = '{name} has no profile, so gaze is uncalibrated. Calibrate with the profile "{name}" first.'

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
        self.trials = TrialKeeper()
        self._attention = (
            Attention(settings.attention_deg, self.stream.publish) if settings.attention else None
        )
        if self._attention:
            self.stream.listen(self._attention)
        self.client_count = 0
        self.stopped_cleanly = True
        self._version = version("foveal")
        self._engine_thread, self._worker = ThreadPoolExecutor(1, "engine"), ThreadPoolExecutor(1, "worker")
        model = Model.open(settings.model)
        # A network serves one thread, so each has its own.
        self._keeper = ProfileKeeper(settings, Calibrator(model.load(settings.backend), model))
        observer = EyeObserver(model.load(settings.backend))
        self._engine = Engine(observer, self._keeper, self._worker, self._publish_from_engine)
        self._feed = Feed(opener or self._open_source, settings.loop, self._on_frame)
        self._opened_mode = self._camera_mode()
        self._recorder: Recorder | None = None
        self._stop_listening: Callable[[], None] = lambda: None
        self._last_news: tuple[object, ...] = ()
        self._listing = asyncio.Lock()
        # Keeps the profile from changing under a calibration that is about to start.
        self._profile_turn = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        if self.settings.record:
            self.start_recording(self.settings.record)
        self._feed.start()
        watching = [asyncio.create_task(watch()) for watch in (self._watch_camera, self._watch_profile)]
        try:
            yield
        finally:
            for task in watching:
                task.cancel()
            self.stopped_cleanly = await asyncio.to_thread(self._feed.stop, _STOP_FEED_S)
            await self.cancel_calibration("the daemon stopped")
            self._worker.submit(self._keeper.save_clicks)
            await asyncio.to_thread(self._worker.shutdown)
            # A run that was being saved has its result now.
            await self.cancel_calibration("the daemon stopped")
            recorder = await self.stop_recording(_STOP_RECORDER_S)
            if recorder and recorder.problem:
                _log.error(recorder.problem)
            self._engine_thread.shutdown()

    def status(self) -> dict[str, Any]:
        camera = self._feed.status()
        camera["dropped_frames"] += self._engine.pipeline.late_count
        recorder = self._recorder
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
        async with self._profile_turn:
            return await self._prepare(request)

    async def start_calibration(self, request: CalibrationRequest) -> int:
        async with self._profile_turn:
            prepared = await self._prepare(request)
            return await self._in_engine(lambda: self._engine.start_calibration(prepared))

    async def advance_calibration(self) -> None:
        await self._in_engine(self._engine.advance_calibration)

    async def cancel_calibration(self, because: str, run: int | None = None) -> None:
        await self._in_engine(lambda: self._engine.abandon_calibration(because, run))

    async def list_profiles(self) -> list[dict[str, Any]]:
        # Each profile is read whole, so clients take turns.
        async with self._listing:
            return await asyncio.to_thread(list_profiles)

    async def keep_calibration(self, run: int) -> None:
        """Save the last run, which was refused because the saved profile did better."""
        refused = self._engine.refused_as_worse
        if refused is None or refused.number != run or not refused.can_be_kept:
            raise FovealError(f"run {run} is not one that can still be kept")
        self.stream.publish(Notice("calibration", await self._change_profiles(refused.keep)))

    async def use_profile(self, name: str, missing_ok: bool = False) -> None:
        await self._change_profiles(lambda: self._keeper.use(name, missing_ok))

    async def delete_profile(self, name: str, purge: bool = False) -> None:
        # A run that may yet be kept holds pictures too.
        self._engine.refused_as_worse = None
        await self._change_profiles(lambda: purge_profile(name) if purge else delete_profile(name))

    async def undo_profile(self, name: str) -> None:
        await self._change_profiles(lambda: undo_profile(name))

    async def learn(self, point: Point, screen: int, time_s: float) -> bool:
        """Whether the eyes were steady before that moment, so that a click at `point` could teach."""
        async with self._profile_turn:
            self._engine.refuse_if_calibrating()
            look = await self._in_engine(lambda: self._engine.look_before(time_s))
            return await self._in_worker(lambda: self._keeper.learn(look, point, screen))

    async def forget_clicks(self) -> None:
        await self._change_profiles(self._keeper.forget_clicks)

    async def start_trial(self, start: TrialStart, on_arrival: bool) -> dict[str, Any]:
        """A participant is tracked with the profile of their own name, or with none. Never with another's.

        With `on_arrival` the client gave no time, so the trial can wait for that profile.
        """
        if start.participant not in (None, self._keeper.in_use.name):
            if self.trials.number:
                self.end_trial(TrialEnd(start.time_s))
            await self.use_profile(str(start.participant), missing_ok=True)
            start = replace(start, time_s=round(time.perf_counter(), 6)) if on_arrival else start
        self._publish(self.trials.start(start))
        profile = self.status()["profile"]
        warnings = profile["warnings"] if profile["calibrated"] else [_UNCALIBRATED.format(**profile)]
        return {"trial": self.trials.number, "time_s": start.time_s, "warnings": warnings}

    def move_areas(self, move: AreaMove) -> None:
        self._publish(self.trials.move(move))

    def end_trial(self, end: TrialEnd) -> None:
        self._publish(self.trials.end(end))

    def start_recording(self, path: Path) -> None:
        if self._recorder and not self._recorder.problem:
            raise FovealError(f"A recording to {self._recorder.path} is going on. Stop it first.")
        recorder = Recorder(path, start_notice(time.perf_counter(), time.time()))
        self._stop_listening()
        self._recorder, self._stop_listening = recorder, self.stream.listen(recorder.add)
        self._spread_news()
        for notice in self.trials.so_far():
            recorder.add(notice)

    async def stop_recording(self, timeout_s: float = 4.0) -> Recorder | None:
        fixation = await self._in_engine(self._engine.pipeline.fixation_so_far)
        recorder, self._recorder = self._recorder, None
        if recorder is None:
            return None
        self._stop_listening()
        self._stop_listening = lambda: None
        # A fixation is written only when it ends, and for everyone else this one goes on.
        for message in filter(None, (fixation, end_notice(time.perf_counter()))):
            recorder.add(message)
        await asyncio.to_thread(recorder.close, timeout_s)
        return recorder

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
        await self._in_worker(self._refresh_profile)
        return await self._in_worker(lambda: prepare_run(request, self._keeper, self._camera))

    async def _change_profiles(self, change: Callable[[], _Result]) -> _Result:
        async with self._profile_turn:
            self._engine.refuse_if_calibrating()
            result = await self._in_worker(change)
            await self._in_worker(self._refresh_profile)
        self._spread_news()
        return result

    async def _in_engine(self, work: Callable[[], _Result]) -> _Result:
        return await self._loop.run_in_executor(self._engine_thread, work)

    async def _in_worker(self, work: Callable[[], _Result]) -> _Result:
        return await self._loop.run_in_executor(self._worker, work)

    def _on_frame(self) -> None:
        with suppress(RuntimeError):  # The engine has already stopped.
            self._submit(self._track_newest)

    def _submit(self, work: Callable[[], None]) -> None:
        self._engine_thread.submit(self._attempt, work)

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # Nobody waits for this work, so nobody else would hear of it.
            self._engine.recover_from(error)

    def _track_newest(self) -> None:
        if capture := self._feed.take():
            self._engine.track(capture)

    def _publish(self, notices: list[Notice]) -> None:
        for notice in notices:
            self.stream.publish(notice)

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
                    await self._in_worker(self._keeper.refresh_screens)
                async with self._profile_turn:
                    due = ticks % _TICKS_BETWEEN_PROFILE_CHECKS == 0 or camera != self._camera
                    if due and self._engine.calibration is None:
                        camera = self._camera
                        await self._in_worker(self._refresh_profile)
            except Exception as error:  # Nobody waits for this task, so nobody else would hear of it.
                self._engine_thread.submit(self._engine.recover_from, error)

    def _spread_news(self) -> None:
        """Publish the status if more than its counters has changed."""
        feed, recorder, keeper = self._feed, self._recorder, self._keeper
        news = (
            *(feed.state, feed.problem, self._camera, self._engine.problem, self._engine.calibration is None),
            *(keeper.in_use.revision, keeper.in_use.problem, keeper.listed_screens_mm),
            *(keeper.folder_stamp, keeper.failed_run, keeper.in_use.check.mismatches()),
            *(recorder, recorder and recorder.problem),
            feed.warnings,
        )
        if news != self._last_news:
            self._last_news = news
            self.stream.publish(Notice("status", self.status()))
