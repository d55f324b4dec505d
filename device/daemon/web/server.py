"""Serves a daemon: its page at /, /api/status, and the WebSocket /api/gaze."""

import asyncio
import ipaddress
import logging
import socket
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlunsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ....common.errors import FovealError
from ..core import Daemon
from ..outputs.open_gaze.port import serving_open_gaze
from ..outputs.udp import sending_datagrams
from .access import Gate
from .connections import MAX_CLIENTS, Connections
from .event_loop import run_event_loop

_PAGE_FOLDER = Path(__file__).parent / "page"
_JSPSYCH_FOLDER = Path(__file__).parents[3] / "clients/js/src"
# Not `mimetypes`: on Windows it asks the registry, which may call JavaScript plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_SHUTDOWN_TIMEOUT_S = 0.1
# Each takes a file descriptor, and with none left no profile could be saved. macOS allows 256.
MAX_SOCKETS = MAX_CLIENTS + 64
_MAX_HEADERS = 40

_log = logging.getLogger(__name__)
# Whoever sends a malformed request gets a 400. A traceback for each would let them fill the log.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    token: str | None = None
    open_gaze_port: int | None = None

    def url(self, from_elsewhere: bool = False, **query: str) -> str:
        """The page's address, as this machine or another can reach it."""
        host = self.host
        if ipaddress.ip_address(host).is_unspecified:
            loopback = "::1" if ":" in host else "127.0.0.1"
            host = f"{socket.gethostname().partition('.')[0]}.local" if from_elsewhere else loopback
        token = {"token": self.token} if self.token else {}
        place = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        return urlunsplit(("http", place, "/", urlencode(query | token), ""))


@asynccontextmanager
async def serving(daemon: Daemon) -> AsyncIterator[Address]:
    """Run the daemon and its server for as long as the block lasts."""
    settings = daemon.settings
    gate, connections = Gate(settings), Connections(daemon)
    runner = web.AppRunner(
        _application(daemon, gate, connections),
        logger=_log,
        access_log=None,
        max_headers=_MAX_HEADERS,
        shutdown_timeout=_SHUTDOWN_TIMEOUT_S,
    )
    async with AsyncExitStack() as stack:
        # Ports first, so that a second daemon neither takes the camera nor leaves an empty recording.
        listener = stack.enter_context(_listen(settings.host, settings.port, "--port or --host"))
        port, open_gaze = listener.getsockname()[1], None
        if settings.open_gaze is not None:
            open_gaze = stack.enter_context(
                _listen(settings.open_gaze_host, settings.open_gaze, "--open-gaze")
            )
        if settings.lsl or settings.lsl_network:
            from ..outputs.lsl import streaming_to_lsl  # It needs the extra.

            stack.enter_context(streaming_to_lsl(daemon.stream, port, settings.lsl_network))
        stack.enter_context(sending_datagrams(daemon.stream, settings))

        await stack.enter_async_context(daemon.running())
        if open_gaze:
            await stack.enter_async_context(serving_open_gaze(daemon, open_gaze))
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(connections.close_all)
        accepting = await asyncio.get_running_loop().create_server(
            lambda: _admit(runner, connections), sock=listener
        )
        stack.callback(accepting.close)
        yield Address(settings.host, port, gate.token, open_gaze.getsockname()[1] if open_gaze else None)


@contextmanager
def serving_in_background(daemon: Daemon) -> Iterator[Address]:
    """The same for a program that has no event loop."""
    started: Future[Address] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            async with serving(daemon) as address:
                started.set_result(address)
                await asyncio.wrap_future(stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=lambda: run_event_loop(serve()), name="server")
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()


def _listen(host: str, port: int, flags: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        # Without the address, which Python appends. `os.strerror` does not know Windows's socket errors.
        cause = str(error.strerror).partition(" (while")[0]
        raise FovealError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            f"If Foveal is not already running there, choose another {flags}."
        ) from error


def _admit(runner: web.AppRunner, connections: Connections) -> web.RequestHandler:
    """Make room for a new connection by dropping the oldest that are not WebSockets."""
    assert runner.server is not None
    clients = connections.handlers
    others = [h.transport for h in runner.server.connections if h.transport and h not in clients]
    for transport in others[: max(len(clients) + len(others) + 1 - MAX_SOCKETS, 0)]:
        transport.abort()
    return runner.server()


def _application(daemon: Daemon, gate: Gate, connections: Connections) -> web.Application:
    # Read once, so that no request ever reaches the file system.
    files = {path.name: path.read_bytes() for path in _PAGE_FOLDER.iterdir() if path.suffix in _MEDIA_TYPES}
    files |= {f"jspsych/{path.name}": path.read_bytes() for path in _JSPSYCH_FOLDER.glob("*.js")}

    async def page_file(request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in files:
            raise web.HTTPNotFound
        media_type = _MEDIA_TYPES[Path(name).suffix]
        return web.Response(body=files[name], content_type=media_type, charset="utf-8", headers=_HEADERS)

    async def status(_: web.Request) -> web.Response:
        return web.json_response(daemon.status(), headers=_HEADERS)

    application = web.Application(middlewares=[gate.guard])
    application.add_routes(
        [
            web.get("/", page_file),
            web.get("/{name}", page_file),
            web.get("/{name:jspsych/[^/]+}", page_file),
            web.get("/api/status", status),
            web.get("/api/gaze", connections.serve),
        ]
    )
    return application
