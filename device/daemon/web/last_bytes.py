"""Keeps what a client sent just before its connection was reset.

A client that closes with answers unread resets the connection. asyncio then drops the socket at the first
write that fails, with the client's last markers still waiting in it.
"""

import asyncio
from contextlib import suppress
from typing import Any

_CHUNK_BYTES = 2**16


def read_to_the_end(transport: asyncio.BaseTransport) -> None:
    transport.set_protocol(_ReadsToTheEnd(transport.get_protocol(), transport.get_extra_info("socket")))


class _ReadsToTheEnd(asyncio.Protocol):
    """Hands the protocol that it wraps the rest of the bytes, and then an ordinary end."""

    def __init__(self, protocol: Any, socket: Any) -> None:
        self._protocol, self._socket = protocol, socket
        self.data_received, self.eof_received = protocol.data_received, protocol.eof_received
        self.pause_writing, self.resume_writing = protocol.pause_writing, protocol.resume_writing

    def connection_lost(self, exc: Exception | None) -> None:
        if exc is not None:
            # asyncio closes the socket only after this call.
            with suppress(OSError), self._socket.dup() as socket:
                while chunk := socket.recv(_CHUNK_BYTES):
                    self._protocol.data_received(chunk)
        self._protocol.connection_lost(None)
