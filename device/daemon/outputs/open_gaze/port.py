"""The TCP port. It has no token, so it limits what a stranger's connection can cost."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from ....stream.events import BlinkEvent, FixationEvent
from ....stream.messages import Gaze, Message, Notice
from ...core import Daemon
from ...web.last_bytes import read_to_the_end
from .conversation import Conversation
from .lines import Attributes, format_element, parse_request
from .markers import Markers
from .records import Records

MAX_CLIENTS = 8
MAX_LINE_BYTES = 4096
# Some 15 s of records. A client that is further behind misses records, as their counter shows.
_MAX_UNSENT_BYTES = 256 * 2**10
# Beyond this it misses answers too. To wait for a client that only sends would lose its markers.
_MAX_UNSENT_WITH_ANSWERS_BYTES = 2 * _MAX_UNSENT_BYTES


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
        self._markers = Markers()
        self._open: dict[asyncio.StreamWriter, Conversation] = {}
        self._closing = False

    def hear(self, message: Message) -> None:
        if isinstance(message, FixationEvent):
            self._records.note(message)
        elif isinstance(message, BlinkEvent):
            self._records.note_blink(message)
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
            unsent_bytes = writer.transport.get_write_buffer_size()
            if not writer.is_closing() and unsent_bytes < _MAX_UNSENT_WITH_ANSWERS_BYTES:
                writer.write(format_element(tag, attributes))

        conversation = self._open[writer] = Conversation(self._daemon, self._markers, send)
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                # Records would otherwise wait for each other. asyncio sets this only on its own sockets.
                writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                read_to_the_end(writer.transport)
                await self._answer_requests(reader, send, conversation)
            await conversation.calibrating.stop("the client that started it has left")
        finally:
            del self._open[writer]
            self._markers.follow(conversation, False)
            if not self._open:
                self._markers = Markers()  # An experiment's last marker must not begin the next one.
            writer.transport.abort()

    async def close_all(self) -> None:
        self._closing = True
        for writer in self._open:
            writer.transport.abort()
        while self._open:
            await asyncio.sleep(0.01)

    async def _answer_requests(
        self,
        reader: asyncio.StreamReader,
        send: Callable[[str, Attributes], None],
        conversation: Conversation,
    ) -> None:
        line = await reader.readuntil()
        # Any web page can post lines to loopback, but cannot choose the first.
        if parse_request(line) is None:
            return
        while not self._closing:
            if request := parse_request(line):
                await conversation.answer(request)
            elif line.strip():
                send("NACK", {"ID": "UNREADABLE"})
            # Buffered requests would otherwise be answered without a pause for anyone else.
            await asyncio.sleep(0)
            line = await reader.readuntil()
