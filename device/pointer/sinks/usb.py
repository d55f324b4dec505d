"""This machine as an absolute USB mouse of another, through Linux's HID gadget."""

import os
import select
import struct
from contextlib import suppress
from pathlib import Path

from ....common.errors import FovealError
from ..actions import ButtonName, Modifier
from ..box import Box
from .sink import FULL_SCALE, Sink

GADGET_PATH = Path("/dev/hidg0")
REPORT_DESCRIPTOR = bytes.fromhex(
    "05 01  09 02  a1 01  09 01  a1 00"  # A mouse, and in it a pointer.
    "05 09  19 01  29 03  15 00  25 01  95 03  75 01  81 02"  # Three buttons of one bit.
    "95 01  75 05  81 03"  # Five bits of padding.
    "05 01  09 30  09 31  15 00  26 ff 7f  95 02  75 10  81 02"  # Absolute X and Y, up to FULL_SCALE.
    "09 38  15 81  25 7f  95 01  75 08  81 06"  # A relative wheel.
    "c0  c0"
)
_REPORT = struct.Struct("<BHHb")
REPORT_LENGTH = _REPORT.size
_BITS = {"left": 1, "right": 2}
# The gadget holds one report until the host fetches it, which a waking host does within some milliseconds.
_HOST_PATIENCE_S = 0.1


class UsbSink(Sink):
    def __init__(self, desktop: Box) -> None:
        super().__init__(desktop)
        try:
            self._gadget = os.open(GADGET_PATH, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            raise FovealError(
                f"Cannot open {GADGET_PATH}: {error.strerror}. `foveal flash --usb-mouse` sets it up."
            ) from error
        self._buttons, self._place = 0, (FULL_SCALE // 2, FULL_SCALE // 2)
        self._host_awake = True

    def move(self, x: int, y: int) -> None:
        self._place = self._absolute(x, y)
        self._report()

    def button(self, button: ButtonName, down: bool) -> None:
        self._buttons = self._buttons | _BITS[button] if down else self._buttons & ~_BITS[button]
        self._report()

    def scroll(self, notches_up: int) -> None:
        self._report(notches_up)

    def key(self, name: str, held: tuple[Modifier, ...]) -> None:
        raise FovealError("The USB mouse has no keys.")

    def _report(self, wheel: int = 0) -> None:
        """A host that sleeps or is unplugged misses it, and so gets no stale clicks when it is back."""
        patience_s = _HOST_PATIENCE_S if self._host_awake else 0
        self._host_awake = bool(select.select([], [self._gadget], [], patience_s)[1])
        # ESHUTDOWN, which says that no host is there, is a BrokenPipeError.
        with suppress(BlockingIOError, BrokenPipeError):
            os.write(self._gadget, _REPORT.pack(self._buttons, *self._place, wheel))
