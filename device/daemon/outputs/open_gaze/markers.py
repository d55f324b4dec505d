"""The `USER` field. As with Gazepoint's own server, a marker from one client is in every client's records."""

from collections import deque

_NO_MARKER = "0"
_MAX_WAITING = 1000


class Markers:
    def __init__(self) -> None:
        self._lasting = _NO_MARKER
        # Markers may come faster than frames, and each must get a record.
        self._waiting: dict[object, deque[str]] = {}

    def follow(self, client: object, wanted: bool) -> None:
        """While a client's records are off, no marker waits for it."""
        if wanted:
            self._waiting.setdefault(client, deque(maxlen=_MAX_WAITING))
        else:
            self._waiting.pop(client, None)

    def add(self, text: str, once: bool) -> None:
        if text:
            for waiting in self._waiting.values():
                waiting.append(text)
        self._lasting = _NO_MARKER if once or not text else text

    def newest(self, client: object) -> str:
        return waiting[-1] if (waiting := self._waiting.get(client)) else self._lasting

    def take(self, client: object) -> str:
        """For the client's next record."""
        return waiting.popleft() if (waiting := self._waiting.get(client)) else self._lasting
