"""The daemon's one recording, which clients start and stop. It lives on the event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from ...common.errors import FovealError
from ..stream.messages import Message
from ..stream.recording import Recorder, end_notice, start_notice
from .broadcast import Broadcast


class RecordingControl:
    def __init__(
        self,
        stream: Broadcast,
        opening: Callable[[], Iterable[Message]],
        fixation_so_far: Callable[[], Awaitable[Message | None]],
    ) -> None:
        """`opening` gives what a recording must be told of the time before it, such as a running trial."""
        self._opening, self._fixation_so_far = opening, fixation_so_far
        self.recorder: Recorder | None = None
        self._left_behind: Recorder | None = None
        stream.listen(self._add)

    def start(self, path: Path) -> Recorder:
        if self.recorder and not self.recorder.problem:
            raise FovealError(f"A recording to {self.recorder.path} is going on. Stop it first.")
        self.recorder = Recorder(path, start_notice(time.perf_counter(), time.time()))
        for message in self._opening():
            self.recorder.add(message)
        return self.recorder

    def leave_behind(self, recorder: Recorder | None) -> None:
        """Its client has gone. It goes on, but a crashed experiment must not hold up the next one."""
        if recorder is self.recorder:
            self._left_behind = recorder

    async def stop_if_left_behind(self) -> None:
        left_behind, self._left_behind = self._left_behind, None
        if left_behind and left_behind is self.recorder:
            await self.stop()

    async def stop(self, timeout_s: float = 4.0) -> Recorder | None:
        fixation = await self._fixation_so_far()
        recorder, self.recorder = self.recorder, None
        if recorder is None:
            return None
        # A fixation is written only when it ends, and for everyone else this one goes on.
        for message in filter(None, (fixation, end_notice(time.perf_counter()))):
            recorder.add(message)
        await asyncio.to_thread(recorder.close, timeout_s)
        return recorder

    def _add(self, message: Message) -> None:
        if self.recorder:
            self.recorder.add(message)
