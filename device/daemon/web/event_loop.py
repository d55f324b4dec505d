"""The daemon's event loop, which is of the same kind on every system."""

import asyncio
from collections.abc import Coroutine
from typing import Any


def run_event_loop(main: Coroutine[Any, Any, None]) -> None:
    # Windows' default loop closes a listening socket for good if a client resets while it is being accepted.
    # This one can watch 512 sockets there, which is more than the daemon admits.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(main)
