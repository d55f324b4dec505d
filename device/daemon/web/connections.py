"""The WebSocket output: each client has its own queue, so that a slow one delays no other."""

import asyncio
import json
import socket
from collections import deque
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web

from ...stream.messages import Message, Notice, encode
from ..core import Daemon
from .last_bytes import read_to_the_end
from .requests import Requests

MAX_CLIENTS = 128
MAX_REQUEST_BYTES = 16 * 2**10
# Some 15 s of a camera. A client that is further behind loses its oldest messages, and is told so.
MAX_WAITING_MESSAGES = 512
# The answers to some 4,000 markers. They too are lost oldest first.
MAX_WAITING_REPLY_BYTES = 256 * 2**10
# Left alone, the kernel would hold megabytes of stale gaze for a client that has stalled.
_SEND_BUFFER_BYTES = 32 * 2**10
_CLOSE_TIMEOUT_S = 0.3


class _Connection:
    """Nothing that reads requests waits for it, so the markers of a client that never reads are all heard."""

    def __init__(
        self, websocket: web.WebSocketResponse, handler: web.RequestHandler, requests: Requests
    ) -> None:
        self.websocket, self.handler, self.requests = websocket, handler, requests
        self._waiting: deque[str] = deque(maxlen=MAX_WAITING_MESSAGES)
        self._replies: deque[str] = deque()
        self._reply_bytes = self._lost_count = 0
        self._ping: bytes | None = None
        self._has_mail = asyncio.Event()

    def post(self, text: str) -> None:
        self._lost_count += len(self._waiting) == MAX_WAITING_MESSAGES
        self._waiting.append(text)
        self._has_mail.set()

    def post_reply(self, text: str) -> None:
        while self._reply_bytes > MAX_WAITING_REPLY_BYTES:
            self._take_reply()
            self._lost_count += 1
        self._replies.append(text)
        self._reply_bytes += len(text)
        self._has_mail.set()

    def post_pong(self, ping: bytes) -> None:
        self._ping = ping  # RFC 6455 asks for an answer only to the latest.
        self._has_mail.set()

    async def keep_sending(self) -> None:
        with suppress(ConnectionError):
            while await self._has_mail.wait():
                self._has_mail.clear()
                while self._ping is not None or self._replies or self._waiting:
                    await self._send_next()

    async def _send_next(self) -> None:
        if self._ping is not None:
            ping, self._ping = self._ping, None
            await self.websocket.pong(ping)
        elif self._lost_count:
            lost_count, self._lost_count = self._lost_count, 0
            await self.websocket.send_str(encode(Notice("lost", {"count": lost_count})))
        else:
            # Replies first, so that a clock's reading never waits behind the stream.
            await self.websocket.send_str(self._take_reply() if self._replies else self._waiting.popleft())

    def _take_reply(self) -> str:
        self._reply_bytes -= len(self._replies[0])
        return self._replies.popleft()


class Connections:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._open: set[_Connection] = set()
        daemon.stream.listen(self._broadcast)

    @property
    def handlers(self) -> set[web.RequestHandler]:
        return {connection.handler for connection in self._open}

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._open) >= MAX_CLIENTS:
            raise web.HTTPServiceUnavailable(text=f"The daemon already has its {MAX_CLIENTS} clients.")
        websocket = web.WebSocketResponse(
            autoping=False, compress=False, max_msg_size=MAX_REQUEST_BYTES, timeout=_CLOSE_TIMEOUT_S
        )
        await websocket.prepare(request)
        with suppress(OSError):  # It may have left already.
            if transport := request.transport:
                read_to_the_end(transport)
                transport.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES
                )

        connection = _Connection(websocket, request.protocol, Requests(self._daemon))
        self._open.add(connection)
        self._recount()
        sending = asyncio.create_task(connection.keep_sending())
        try:
            with suppress(ConnectionError):
                await self._answer_requests(connection)
        finally:
            sending.cancel()
            self._open.remove(connection)
            self._recount()
        await connection.requests.leave()
        return websocket

    async def close_all(self) -> None:
        closings = [connection.websocket.close(code=WSCloseCode.GOING_AWAY) for connection in self._open]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closings), _CLOSE_TIMEOUT_S)

    async def _answer_requests(self, connection: _Connection) -> None:
        async for request in connection.websocket:
            if request.type == WSMsgType.ERROR:
                return
            if request.type == WSMsgType.PING:
                connection.post_pong(request.data)
            elif request.type != WSMsgType.PONG:
                connection.post_reply(json.dumps(await connection.requests.answer(request.data)))
                self._recount()
            # Buffered requests would otherwise be answered without a pause for anyone else.
            await asyncio.sleep(0)

    def _recount(self) -> None:
        self._daemon.client_count = len(self._open)
        self._daemon.set_advising(any(connection.requests.wants_seating for connection in self._open))

    def _broadcast(self, message: Message) -> None:
        if not self._open:
            return
        text, is_seating = encode(message), isinstance(message, Notice) and message.type == "seating"
        for connection in self._open:
            if connection.requests.wants_seating or not is_seating:
                connection.post(text)
