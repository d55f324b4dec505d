"""Clients that send markers and never read, over the WebSocket and over Open Gaze."""

import json
import socket
import struct

import pytest
from waiting import PATIENCE_S, first, until
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from foveal.device.client import Client
from foveal.device.daemon.outputs.open_gaze.lines import format_element
from foveal.device.stream.messages import Marker

UPGRADE = (
    "GET /api/gaze HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


@pytest.fixture
def address(serve, camera):
    camera.plugged_in.clear()
    return serve(open_gaze=0)


def deaf_socket(port):
    raw = socket.socket()
    raw.settimeout(PATIENCE_S)
    raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    raw.connect(("127.0.0.1", port))
    return raw


def over_websocket(address):
    raw = deaf_socket(address.port)
    raw.sendall(UPGRADE.format(address.port).encode())
    assert b" 101 " in raw.recv(4096)

    def packed(text):
        request = json.dumps({"type": "marker", "text": text, "id": text}).encode()
        return Frame(Opcode.PING, b"").serialize(mask=True) + Frame(Opcode.TEXT, request).serialize(mask=True)

    return raw, packed


def over_open_gaze(address):
    raw = deaf_socket(address.open_gaze_port)
    return raw, lambda text: format_element("SET", {"ID": "USER_DATA", "VALUE": text})


@pytest.fixture
def heard(monkeypatch):
    texts = []
    monkeypatch.setattr(
        "foveal.device.daemon.web.requests.Marker", lambda *given: texts.append(given[1]) or Marker(*given)
    )
    return texts


@pytest.mark.parametrize("over", [over_websocket, over_open_gaze])
def test_every_marker_is_heard_though_megabytes_of_answers_are_not_read(address, heard, over):
    raw, packed = over(address)
    texts = [f"{index:01000}" for index in range(5000)]
    with raw:
        raw.sendall(b"".join(map(packed, texts)))
        until(lambda: len(heard) == len(texts))
    assert heard == texts


@pytest.mark.skipif(not hasattr(socket, "TCP_CORK"), reason="Other systems drop what is unread at a reset")
@pytest.mark.parametrize("over", [over_websocket, over_open_gaze])
def test_markers_just_before_a_reset_are_heard(address, heard, over, monkeypatch):
    raw, packed = over(address)

    def leave_while_the_daemon_is_busy(time_s, text):
        heard.append(text)
        if text == "first":
            raw.sendall(packed("second") + packed("last"))
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raw.close()
        return Marker(time_s, text)

    monkeypatch.setattr("foveal.device.daemon.web.requests.Marker", leave_while_the_daemon_is_busy)
    raw.sendall(packed("first"))
    assert until(lambda: heard == ["first", "second", "last"])


def test_client_that_reads_at_last_is_told_of_lost_replies_and_gets_the_newest(address):
    url = f"ws://127.0.0.1:{address.port}/api/gaze"
    with connect(url, sock=deaf_socket(address.port), max_queue=1, close_timeout=0.1) as late:
        for index in range(200):
            late.send(json.dumps({"type": "clock", "id": f"{index:010000}"}))
        with Client(address.url(), PATIENCE_S) as other:
            late.send(json.dumps({"type": "marker", "text": "done", "id": "last"}))
            first(other.messages(), lambda message: isinstance(message, Marker))
        messages = map(json.loads, late)
        assert first(messages, lambda message: message["type"] == "lost")["count"] > 100
        assert first(messages, lambda message: message.get("id") == "last")["type"] == "reply"


def test_ping_is_answered(address):
    with connect(f"ws://127.0.0.1:{address.port}/api/gaze", proxy=None, max_queue=None) as websocket:
        assert websocket.ping().wait(PATIENCE_S)
