"""A blocking client for `foveal run`. Every wait has a timeout. docs/clients.md is its manual."""

import itertools
import json
import os
import queue
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect

from ..common.errors import FovealError
from .stream.messages import DEFAULT_PORT, Gaze, Message, Notice, from_dict

# Five minutes at 30 a second. A program that only asks for `latest` must not grow for ever.
_MAX_UNREAD = 10_000
_CLOCK_ROUNDS = 16


class NoDaemonError(FovealError):
    """Nothing is listening at the address, or the daemon has gone."""


class Client:
    """Use it in a `with` block. A thread receives, so a busy program still gets every message, in order.

    Args:
        url: As `foveal run` printed it, with its token if it has one. By default, FOVEAL_URL or this machine.
    """

    def __init__(self, url: str | None = None, timeout_s: float = 5.0) -> None:
        parts = urlsplit(url or os.environ.get("FOVEAL_URL") or f"http://127.0.0.1:{DEFAULT_PORT}")
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise FovealError(f"The daemon's address must be like http://127.0.0.1:{DEFAULT_PORT}.")
        self._place, self._timeout_s = parts.netloc, timeout_s
        socket_url = parts._replace(scheme=parts.scheme.replace("http", "ws"), path="/api/gaze", fragment="")
        self._cleanup = ExitStack()
        try:
            # No proxy: gaze must not take a way round that the environment happens to name.
            opening = connect(
                socket_url.geturl(), proxy=None, open_timeout=timeout_s, close_timeout=1, ping_interval=None
            )
            self._socket = self._cleanup.enter_context(opening)
        except InvalidStatus as error:
            said = bytes(error.response.body).decode(errors="replace")[:200]
            raise FovealError(f"{self._place} refused the connection: {said}") from error
        except OSError as error:
            raise NoDaemonError(
                f"No daemon answers at {self._place}. Start one with `foveal run`."
            ) from error
        except (WebSocketException, ValueError) as error:
            raise FovealError(f"{self._place} is not the address of a Foveal daemon.") from error
        self._unread: deque[Message] = deque(maxlen=_MAX_UNREAD)
        self._latest: Gaze | None = None
        self._latest_s = 0.0
        self._closed = False
        self._news = threading.Condition()
        self._ids = itertools.count()
        self._replies: dict[int, dict[str, Any]] = {}
        self._calibration_news: queue.SimpleQueue[Notice] | None = None
        self._receiver = threading.Thread(target=self._receive, name="foveal-client", daemon=True)
        self._receiver.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()
        self._receiver.join(self._timeout_s)

    def messages(self) -> Iterator[Message]:
        """Everything since connecting: samples, fixations, blinks, markers and notices."""
        while True:
            with self._news:
                self._wait_for(lambda: self._unread)
                message = self._unread.popleft()
            yield message

    def samples(self) -> Iterator[Gaze]:
        return (message for message in self.messages() if isinstance(message, Gaze))

    def latest(self) -> Gaze:
        """The newest sample, for a program that draws at its own rate. It waits if none is fresh."""
        with self._news:
            self._wait_for(
                lambda: not self._closed and self._latest and time.perf_counter() - self._latest_s < 0.5
            )
            assert self._latest is not None
            return self._latest

    def mark(self, text: str, time_s: float | None = None) -> float:
        """Put a marker in the stream, now or at a time on the daemon's clock. Returns that time."""
        return self.request("marker", text=text, time_s=time_s)["time_s"]

    def start_trial(self, **fields: Any) -> dict[str, Any]:
        """docs/api.md lists the fields. What is wrong with the profile comes as a Python warning."""
        reply = self.request("start_trial", **fields)
        for warning in reply["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return reply

    def move_areas(self, areas: Mapping[str, Sequence[float] | None], **fields: Any) -> None:
        """Each area that has moved, as left, top, right and bottom, or None once it is not on show."""
        self.request("move_areas", areas=areas, **fields)

    def end_trial(self, **fields: Any) -> None:
        self.request("end_trial", **fields)

    @contextmanager
    def trial(self, **fields: Any) -> Iterator[dict[str, Any]]:
        """A trial that lasts as long as the block. Put its results, such as a response, in what it gives."""
        results: dict[str, Any] = {}
        self.start_trial(**fields)
        try:
            yield results
        except BaseException:
            with suppress(FovealError):
                self.end_trial(completed=False)
            raise
        self.end_trial(results=results)

    def clock_offset_s(self, clock: Callable[[], float] = time.perf_counter) -> float:
        """What to add to `clock` to get the daemon's time, good to half of the quickest round trip."""
        rounds = []
        for _ in range(_CLOCK_ROUNDS):
            sent_s, daemon_s, received_s = clock(), self.request("clock")["time_s"], clock()
            rounds.append((received_s - sent_s, daemon_s - (sent_s + received_s) / 2))
        return min(rounds)[1]

    def calibrate(self, show: Callable[[dict[str, Any]], None], **choices: Any) -> dict[str, Any]:
        """Run the routine, calling `show` with each target that it should draw. Returns the result."""
        notices = self._calibration_news = queue.SimpleQueue()
        run = self.request("calibrate", **choices)["run"]
        try:
            while True:
                try:
                    notice = notices.get(timeout=self._timeout_s)
                except queue.Empty:
                    self.request("clock")  # A target may rightly last long, but only if the daemon is there.
                    continue
                if notice.body["run"] == run and notice.type == "calibration":
                    return notice.body
                if notice.body["run"] == run:
                    show(notice.body)
        except BaseException:
            with suppress(FovealError):
                self.request("cancel", run=run)
            raise
        finally:
            self._calibration_news = None

    def request(self, kind: str, /, **fields: Any) -> dict[str, Any]:
        """Any request of the API. Raises FovealError with the daemon's words if it is refused."""
        request_id = next(self._ids)
        with suppress(ConnectionClosed):  # The wait reports it.
            self._socket.send(json.dumps({**fields, "type": kind, "id": request_id}, default=_plain))
        with self._news:
            self._wait_for(lambda: request_id in self._replies)
            reply = self._replies.pop(request_id)
        if reply.pop("type") == "error":
            raise FovealError(reply["message"])
        del reply["id"]
        return reply

    def _wait_for(self, ready: Callable[[], object]) -> None:
        if not self._news.wait_for(lambda: ready() or self._closed, self._timeout_s):
            raise NoDaemonError(f"The daemon at {self._place} has been silent for {self._timeout_s:g} s.")
        if self._closed and not ready():
            raise NoDaemonError(
                f"The connection to {self._place} has closed. {self._socket.close_reason or ''}".strip()
            )

    def _receive(self) -> None:
        with suppress(ConnectionClosed):
            for text in self._socket:
                with self._news:
                    self._file(json.loads(text))
                    self._news.notify_all()
        with self._news:
            self._closed = True
            self._news.notify_all()

    def _file(self, content: dict[str, Any]) -> None:
        if content["type"] in ("reply", "error"):
            self._replies[content["id"]] = content
            return
        message = from_dict(content)
        self._unread.append(message)
        if isinstance(message, Gaze):
            self._latest, self._latest_s = message, time.perf_counter()
        elif isinstance(message, Notice) and "run" in message.body and (notices := self._calibration_news):
            notices.put(message)


def _plain(value: Any) -> Any:
    """Experiments hold places and codes in NumPy's types, and name their stimuli by paths."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()
