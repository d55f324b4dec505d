"""A USB webcam that films the rendered person, for the kernel's own `uvcvideo` driver.

It speaks USB/IP to the virtual host controller over a socket pair, and USB Video Class 1.0 over that. So it
has a metadata node, agrees on modes and can be pulled out while in use, as a real one.
"""

import errno
import math
import pickle
import select
import socket
import struct
import threading
import time
from collections import deque
from pathlib import Path

import rendered_person
from harness import output

NAME = "Rendered Person Cam"
# Each format's sizes and rates. As over real USB 2, uncompressed 720p is slow.
MODES = {"YUY2": [(640, 480, 30), (1280, 720, 10)], "MJPG": [(640, 480, 30), (1280, 720, 30)]}

_JPEGS = pickle.loads(Path(__file__).with_name("jpegs.pickle").read_bytes())
_NATURAL_BLINK_S = rendered_person._BLINK_S
_CONTROLLER = Path("/sys/devices/platform/vhci_hcd.0")
_HIGH_SPEED, _PAYLOAD_BYTES, _TICKS_PER_S = 3, 2**14, 10**7
_SUBMIT, _SUBMITTED, _UNLINKED = 1, 3, 4
_GET_DESCRIPTOR, _CLEAR_FEATURE, _SET_CURRENT, _COMMIT = 6, 1, 1, 2
_YUY2_GUID = b"YUY2" + bytes.fromhex("00001000800000aa00389b71")


def _descriptor(kind, layout, *values):
    body = struct.pack(f"<{layout}", *values)
    return bytes([len(body) + 2, kind]) + body


def _frames(subtype, modes):
    return b"".join(
        _descriptor(
            0x24, "3B2H4IBI", subtype, index, 0, w, h, *[16 * w * h * hz] * 2, 2 * w * h, ticks, 1, ticks
        )
        for index, (w, h, hz) in enumerate(modes, 1)
        for ticks in [_TICKS_PER_S // hz]
    )


def _configuration():
    terminals = _descriptor(0x24, "2BH2B3HB3x", 2, 1, 0x0201, 0, 0, 0, 0, 0, 3)
    terminals += _descriptor(0x24, "2BH3B", 3, 2, 0x0101, 0, 1, 0)
    formats = _descriptor(0x24, "3B16s2B4x", 4, 1, 2, _YUY2_GUID, 16, 1) + _frames(5, MODES["YUY2"])
    formats += _descriptor(0x24, "5B4x", 6, 2, 2, 0, 1) + _frames(7, MODES["MJPG"])
    interfaces = b"".join([
        _descriptor(0x0B, "6B", 0, 2, 0x0E, 3, 0, 0),  # The two interfaces are one function.
        _descriptor(0x04, "7B", 0, 0, 0, 0x0E, 1, 0, 0),  # Control: a sensor that feeds a stream.
        _descriptor(0x24, "B2HI2B", 1, 0x0100, 13 + len(terminals), 48_000_000, 1, 1) + terminals,
        _descriptor(0x04, "7B", 1, 0, 1, 0x0E, 2, 0, 0),  # Streaming: the formats, over a bulk endpoint.
        _descriptor(0x24, "2BH7B2x", 1, 2, 15 + len(formats), 0x81, 0, 2, 0, 0, 0, 1) + formats,
        _descriptor(0x05, "2BHB", 0x81, 2, 512, 0),
    ])  # fmt: skip
    return _descriptor(0x02, "H5B", 9 + len(interfaces), 2, 1, 0, 0x80, 250) + interfaces


# By type and index. The vendor and product are those that Linux gives to its own webcam gadget.
_DESCRIPTORS = {
    0x0100: _descriptor(0x01, "H4B3H4B", 0x0200, 0xEF, 2, 1, 64, 0x1D6B, 0x0102, 0x0100, 0, 1, 0, 1),
    0x0200: _configuration(),
    0x0300: _descriptor(0x03, "H", 0x0409),
    0x0301: _descriptor(0x03, f"{2 * len(NAME)}s", NAME.encode("utf-16-le")),
}


class UsbCamera:
    """
    Attributes:
        streaming: The format, width, height and rate that the driver has chosen, or None.
    """

    def __init__(self):
        output("modprobe", "--all", "vhci-hcd", "uvcvideo")
        self.person = rendered_person.RenderedPerson()
        self.streaming = None
        self._shut_until_s = 0.0

    def shut_eyes(self, seconds):
        self._shut_until_s = time.perf_counter() + seconds

    def plug_in(self):
        self._socket, kernel_end = socket.socketpair()
        self._probed, self._reads, self._payloads = (1, 1), deque(), deque()
        self._frame_count, self._plugged_in = 0, True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        with kernel_end:
            (_CONTROLLER / "attach").write_text(f"0 {kernel_end.fileno()} 1 {_HIGH_SPEED}")

    def pull_out(self):
        self._plugged_in = False
        self._thread.join()
        self._socket.close()
        self.streaming = None

    def _serve(self):
        due_s = 0.0
        while self._plugged_in:
            if select.select([self._socket], [], [], max(due_s - time.perf_counter(), 0))[0]:
                self._hear()
            if (now_s := time.perf_counter()) >= due_s:
                due_s = now_s + -now_s % (1 / 30)
                if self.streaming and self.streaming[0] == "MJPG" and not self._payloads:
                    self._film(now_s)
            while self._reads and self._payloads:
                self._answer(_SUBMITTED, self._reads.popleft(), data=self._payloads.popleft())

    def _film(self, time_s):
        rendered_person.pictures = lambda: _JPEGS[self.streaming[1:3]]
        rendered_person._BLINK_S = math.inf if time_s < self._shut_until_s else _NATURAL_BLINK_S
        jpeg, step = self.person.picture(time_s), _PAYLOAD_BYTES - 2
        self._frame_count += 1
        for start in range(0, len(jpeg), step):
            # A bit that flips with each frame, and one that marks its end.
            flags = 0x80 | self._frame_count % 2 | 2 * (start + step >= len(jpeg))
            self._payloads.append(bytes([2, flags]) + jpeg[start : start + step])

    def _hear(self):
        header = self._socket.recv(48, socket.MSG_WAITALL)
        command, number, _, to_host, endpoint, unlinked, length = struct.unpack_from(">7I", header)
        if command != _SUBMIT:
            waiting = unlinked in self._reads
            if waiting:
                self._reads.remove(unlinked)
            self._answer(_UNLINKED, number, -errno.ECONNRESET * waiting)
        elif endpoint:
            self._reads.append(number)
        else:
            sent = self._socket.recv(length, socket.MSG_WAITALL) if length and not to_host else b""
            data = self._control(*struct.unpack_from("<2B2H", header, 40), sent)
            if data is None:
                self._answer(_SUBMITTED, number, -errno.EPIPE)
            else:
                self._answer(_SUBMITTED, number, data=data[:length], taken_bytes=len(sent))

    def _control(self, kind, request, value, index, sent):
        """The answer to a control transfer. None stalls it."""
        if not kind & 0x20:
            if request == _CLEAR_FEATURE:  # How a bulk camera is told to stop.
                self.streaming = None
                self._payloads.clear()
            return _DESCRIPTORS.get(value) if request == _GET_DESCRIPTOR else bytes(2 * (kind >> 7))
        if index != 1:
            return None
        if request == _SET_CURRENT:
            self._probed = tuple(sent[2:4])
        name = list(MODES)[self._probed[0] - 1]
        width, height, rate_hz = MODES[name][self._probed[1] - 1]
        if request != _SET_CURRENT:
            ticks = _TICKS_PER_S // rate_hz
            return struct.pack("<H2BI10x2I", 0, *self._probed, ticks, 2 * width * height, _PAYLOAD_BYTES)
        if value >> 8 == _COMMIT:
            self.streaming = (name, width, height, rate_hz)
        return b""

    def _answer(self, command, number, status=0, data=b"", taken_bytes=0):
        self._socket.sendall(
            struct.pack(">2I12x2i20x", command, number, status, len(data) + taken_bytes) + data
        )
