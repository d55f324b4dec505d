"""Starts the outputs that send datagrams to another program. docs/other-programs.md is their manual."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ....common.errors import FovealError
from ..broadcast import Broadcast
from ..settings import Settings
from .opentrack import Opentrack
from .optikey import OptiKey
from .osc import Osc


@contextmanager
def sending_datagrams(stream: Broadcast, settings: Settings) -> Iterator[None]:
    # OptiKey listens on loopback alone.
    optikey = ("127.0.0.1", settings.optikey) if settings.optikey else None
    outputs = ((Opentrack, settings.opentrack), (Osc, settings.osc), (OptiKey, optikey))
    with ExitStack() as stack:
        for output, destination in outputs:
            if destination:
                stack.callback(stream.listen(output(stack.enter_context(_sender(*destination)))))
        yield


@contextmanager
def _sender(host: str, port: int) -> Iterator[Callable[[bytes], None]]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError) as error:
        raise FovealError(f"Cannot send to {host}: no machine of that name was found.") from error
    # `localhost` is often ::1 first, and most receivers listen only on IPv4.
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    with socket.socket(family, socket.SOCK_DGRAM) as outlet:
        outlet.setblocking(False)

        def send(datagram: bytes) -> None:
            with suppress(OSError):  # The receiver or the network may come later.
                outlet.sendto(datagram, address)

        yield send
