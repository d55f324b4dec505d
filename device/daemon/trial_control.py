"""A study's trials in the daemon: they go into the stream, and each participant gets their own profile."""

import time
from dataclasses import replace

from ..stream.messages import Notice
from ..stream.trials import AreaMove, TrialEnd, TrialKeeper, TrialStart
from .broadcast import Broadcast
from .profile_control import ProfileControl


class TrialControl:
    """It lives on the event loop."""

    def __init__(self, stream: Broadcast, profiles: ProfileControl) -> None:
        self._stream, self._profiles, self._keeper = stream, profiles, TrialKeeper()

    @property
    def number(self) -> int | None:
        """Of the trial that is going on."""
        return self._keeper.number

    def so_far(self) -> list[Notice]:
        return self._keeper.so_far()

    async def start(self, start: TrialStart, on_arrival: bool) -> float:
        """A participant is tracked with the profile of their own name, or with none. Never with another's.

        With `on_arrival` the client gave no time, so the trial can wait for that profile. Returns its time.
        """
        if start.participant not in (None, self._profiles.name_in_use):
            if self.number:
                self.end(TrialEnd(start.time_s))
            await self._profiles.use(str(start.participant), missing_ok=True)
            start = replace(start, time_s=round(time.perf_counter(), 6)) if on_arrival else start
        self._publish(self._keeper.start(start))
        return start.time_s

    def move_areas(self, move: AreaMove) -> None:
        self._publish(self._keeper.move(move))

    def end(self, end: TrialEnd) -> None:
        self._publish(self._keeper.end(end))

    def _publish(self, notices: list[Notice]) -> None:
        for notice in notices:
            self._stream.publish(notice)
