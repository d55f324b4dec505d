"""What a client may do to the profiles. It lives on the event loop, and leaves the work to the worker."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from ...calibration.profile import list_profiles
from ...calibration.store import delete_profile, purge_profile, undo_profile
from ...common.errors import FovealError
from ...common.plane import Point
from .engine import Engine
from .profiles import ProfileKeeper
from .threads import Threads

_Result = TypeVar("_Result")


class ProfileControl:
    """
    Attributes:
        turn: Held by whoever changes a profile or prepares a calibration, so that neither is under the other.
    """

    def __init__(
        self,
        keeper: ProfileKeeper,
        engine: Engine,
        threads: Threads,
        refresh: Callable[[], None],
        spread_news: Callable[[], None],
    ) -> None:
        """Each change is followed by `refresh`, on the worker's thread, and by `spread_news`."""
        self._keeper, self._engine, self._threads = keeper, engine, threads
        self._refresh, self._spread_news = refresh, spread_news
        self.turn, self._listing = asyncio.Lock(), asyncio.Lock()

    @property
    def name_in_use(self) -> str:
        return self._keeper.in_use.name

    async def summaries(self) -> list[dict[str, Any]]:
        # Each profile is read whole, so clients take turns.
        async with self._listing:
            return await asyncio.to_thread(list_profiles)

    async def use(self, name: str, missing_ok: bool = False) -> None:
        await self._change(lambda: self._keeper.use(name, missing_ok))

    async def delete(self, name: str) -> None:
        await self._change(lambda: delete_profile(name))

    async def purge(self, name: str) -> None:
        await self._change(lambda: purge_profile(name))
        # A run that may yet be kept holds pictures too.
        await self._threads.in_engine(self._engine.forget_refused_run)

    async def undo(self, name: str) -> None:
        await self._change(lambda: undo_profile(name))

    async def keep(self, run: int) -> dict[str, Any]:
        """Save the last run, which was refused because the saved profile did better. Returns its result."""

        def keep_once() -> dict[str, Any]:
            refused = self._engine.refused_as_worse
            if refused is None or refused.number != run or not refused.can_be_kept:
                raise FovealError(f"run {run} is not one that can still be kept")
            return refused.keep()

        return await self._change(keep_once)

    async def learn(self, point: Point, screen: int, time_s: float) -> bool:
        """Whether the eyes were steady before that moment, so that a click at `point` could teach."""
        async with self.turn:
            self._engine.refuse_if_calibrating()
            look = await self._threads.in_engine(lambda: self._engine.look_before(time_s))
            return await self._threads.in_worker(lambda: self._keeper.learn(look, point, screen))

    async def forget_clicks(self) -> None:
        await self._change(self._keeper.forget_clicks)

    async def _change(self, change: Callable[[], _Result]) -> _Result:
        async with self.turn:
            self._engine.refuse_if_calibrating()
            result = await self._threads.in_worker(change)
            await self._threads.in_worker(self._refresh)
        self._spread_news()
        return result
