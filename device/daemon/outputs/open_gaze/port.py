"""The TCP port. It has no token, so it limits what a stranger's connection can cost."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ....stream.events import FixationEvent
from ....stream.messages import Gaze, Message, Notice
from ...core import Daemon
from .conversation import Conversation
from .lines import Attributes, format_element, parse_request
from .records import Records

MAX_CLIENTS = 8
MAX_LINE_BYTES = 4096
# Some 15 s of records. A client that is further behind misses records, as their counter shows.
_MAX_UNSENT_BYTES = 256 * 2**10


@asynccontextmanager
async def serving_open_gaze(daemon: Daemon, listener: socket.socket) -> AsyncIterator[None]:
    port = _Port(daemon)
    stop_listening = daemon.stream.listen(port.hear)
    server = await asyncio.start_server(port.serve, sock=listener, limit=MAX_LINE_BYTES)
    try:
        yield
    finally:
        stop_listening()
        server.close()
        await port.close_all()


class _Port:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._records = Records(time.perf_counter())
        self._open: dict[asyncio.StreamWriter, Conversation] = {}

    def hear(self, message: Message) -> None:
        if isinstance(message, FixationEvent):
            self._records.note(message)
        elif isinstance(message, Gaze):
            fields_by_group = self._records.fields_by_group(message)
            for writer, conversation in self._open.items():
                if writer.transport.get_write_buffer_size() < _MAX_UNSENT_BYTES:
                    conversation.send_record(fields_by_group)
        elif isinstance(message, Notice):
            for conversation in self._open.values():
                conversation.calibrating.hear(message)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._open) >= MAX_CLIENTS:
            writer.close()
            return

        def send(tag: str, attributes: Attributes) -> None:
            if not writer.is_closing():
                writer.write(format_element(tag, attributes))

        conversation = self._open[writer] = Conversation(self._daemon, send)
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                # Records would otherwise wait for each other. asyncio sets this only on its own sockets.
                writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await self._answer_requests(reader, writer, conversation)
            await conversation.calibrating.stop("the client that started it has left")
        finally:
            del self._open[writer]
            writer.transport.abort()

    async def close_all(self) -> None:
        for writer in self._open:
            writer.transport.abort()
        while self._open:
            await asyncio.sleep(0.01)

    @staticmethod
    async def _answer_requests(
        reader: asyncio.StreamReader, writer: asyncio.StreamWriter, conversation: Conversation
    ) -> None:
        line = await reader.readuntil()
        # Any web page can post lines to loopback, but cannot choose the first.
        if parse_request(line) is None:
            return
        while not writer.is_closing():
            if request := parse_request(line):
                await conversation.answer(request)
            elif line.strip():
                writer.write(format_element("NACK", {"ID": "UNREADABLE"}))
            await writer.drain()
            # Buffered requests would otherwise be answered without a pause for anyone else.
            await asyncio.sleep(0)
            line = await reader.readuntil()
