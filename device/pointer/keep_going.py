"""Starts the pointer again after a failure, because its user could not."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from ...common.errors import FovealError
from ..client import Client, NoDaemonError

_RETRY_S = 1.0
# A desktop that refuses this often in a row has ended, and the camera must not be kept from the next one.
_DESKTOP_TRIES = 30


def keep_going(
    connect: Callable[[bool], AbstractContextManager[Client]],
    work: Callable[[Client, Callable[[], None]], None],
    say: Callable[[str], None],
) -> None:
    """Until it is interrupted. An error at the first start is raised, since a helper is there to read it.

    Args:
        connect: Is told whether the pointer has worked before.
        work: Calls its second argument once it is ready.
    """
    has_worked, refusals, said = False, 0, ""

    def on_ready() -> None:
        nonlocal has_worked, refusals, said
        has_worked, refusals, said = True, 0, ""
        say("The pointer is ready. Ctrl-C stops it.")

    while True:
        connected = False
        try:
            with connect(has_worked) as client:
                connected = True
                work(client, on_ready)
        except Exception as error:
            refusals += connected and not isinstance(error, NoDaemonError)
            if not has_worked or refusals > _DESKTOP_TRIES:
                raise
            if (cause := str(error) if isinstance(error, FovealError) else repr(error)) != said:
                say(f"{cause} Trying again.")
                said = cause
        time.sleep(_RETRY_S)
