"""The one stream that every output listens to."""

import logging
from collections.abc import Callable

from ..stream.messages import Message

Listener = Callable[[Message], None]

_log = logging.getLogger(__name__)


class Broadcast:
    """Lives on the event loop. A listener must return at once: slow work belongs behind its own queue."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []
        self._failed: list[Listener] = []

    def listen(self, listener: Listener) -> Callable[[], None]:
        """Returns the function that ends the listening."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def publish(self, message: Message) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(message)
            except Exception:  # One output, such as a log on a full disk, must not stop the others.
                if listener not in self._failed:
                    self._failed.append(listener)
                    _log.exception("An output failed.")
