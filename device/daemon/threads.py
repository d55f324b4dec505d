"""The engine's thread and the worker's, as the event loop uses them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


class Threads:
    """Each does one thing at a time, in the order that it was given."""

    def __init__(self) -> None:
        self.engine, self.worker = ThreadPoolExecutor(1, "engine"), ThreadPoolExecutor(1, "worker")

    async def in_engine(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.wrap_future(self.engine.submit(work))

    async def in_worker(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.wrap_future(self.worker.submit(work))
