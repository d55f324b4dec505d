import re
import socket
import struct
import time
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from pythonosc.osc_message import OscMessage
from waiting import PATIENCE_S, first

from foveal.common.errors import FovealError
from foveal.device.client import Client
from foveal.device.daemon.outputs.opentrack import Opentrack
from foveal.device.daemon.outputs.optikey import OptiKey
from foveal.device.daemon.outputs.osc import Osc
from foveal.device.daemon.settings import load_settings
from foveal.device.host.screens import Monitor
from foveal.device.stream.events import BlinkEvent
from foveal.device.stream.messages import Gaze, Marker, Notice

HEAD = {"head_x_mm": 10.0, "head_y_mm": 20.0, "head_z_mm": 500.0}
SAMPLE = Gaze(0.0, True, x=0.25, y=0.5, head_yaw_deg=3.0, head_pitch_deg=-8.0, head_roll_deg=1.0, **HEAD)


def test_opentrack_gets_centimetres_and_degrees_from_a_centre_that_can_be_moved():
    sent = []
    output = Opentrack(sent.append)
    output(SAMPLE)
    # To the user's left, up and back; turned right and up; leaning to the right shoulder.
    moved = replace(SAMPLE, time_s=1, head_x_mm=30, head_y_mm=10, head_z_mm=550)
    moved = replace(moved, head_yaw_deg=13, head_pitch_deg=-3, head_roll_deg=8, valid=False, reason="blink")
    for message in (moved, Gaze(2, False, "no_face"), Notice("recentre", {}), replace(moved, time_s=3)):
        output(message)
    assert [struct.unpack("<6d", each) for each in sent] == [(0,) * 6, (2, 1, 5, 10, 5, -7), (0,) * 6]


def test_osc_follows_the_specification_and_leaves_out_what_is_unknown():
    sent = []
    for message in (SAMPLE, Gaze(1, False, "no_face"), BlinkEvent(1, 0.25), Marker(1, "é")):
        Osc(sent.append)(message)
    assert sent[1] == b"/foveal/gaze\0\0\0\0,ff\0" + struct.pack(">ff", 0.25, 0.5)
    assert [(each.address.removeprefix("/foveal/"), *each) for each in map(OscMessage, sent)] == [
        *(("valid", 1), ("gaze", 0.25, 0.5), ("head/position", 10, 20, 500), ("head/rotation", 3, -8, 1)),
        *(("valid", 0), ("blink", 0.25), ("marker", "é")),
    ]


@pytest.fixture
def monitors(monkeypatch):
    listed = [
        Monitor("a", (0, 0), (1920, 1080), (344, 194), True),
        Monitor("b", (-2560, 0), (2560, 1440), (597, 336), False),
    ]
    monkeypatch.setattr("foveal.device.daemon.outputs.optikey.list_monitors", lambda: listed)
    return listed


def as_optikey_reads(datagram):
    """Its point, and that point's age."""
    count_ms, x, y = map(int, re.fullmatch(r"STREAM_DATA (\d+) (-?\d+) (-?\d+)", datagram.decode()).groups())
    return (x, y), datetime.now() - (datetime.min + timedelta(milliseconds=count_ms))


def test_optikey_gets_fresh_whole_pixels_in_local_time_that_never_repeat(monitors, monkeypatch):
    sent = []
    output = OptiKey(sent.append)
    output(Notice("status", {"screen": {"size_mm": (344, 194), "others_mm": [(597, 336)]}}))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-9")
        time.tzset()
        for x, y, screen in ((0.5, 0.25, 0), (0.5, 0.25, 0), (0, 0, 0), (None, None, None), (0.5, 0.5, 1)):
            output(Gaze(time.perf_counter() - 100, True, smooth_x=x, smooth_y=y, screen=screen))
        points, ages = zip(*map(as_optikey_reads, sent), strict=True)
    time.tzset()
    assert points == ((960, 270), (961, 270), (1, 0), (-1280, 720))
    assert all(99.9 < age.total_seconds() < 100 + PATIENCE_S for age in ages)


def test_optikey_with_no_desktop_is_refused(monitors):
    monitors.clear()
    with pytest.raises(FovealError, match="lists no screen"):
        OptiKey(print)


def test_a_daemon_feeds_all_three_and_recentres(serve, monitors):
    with (
        socket.socket(type=socket.SOCK_DGRAM) as opentrack,
        socket.socket(type=socket.SOCK_DGRAM) as osc,
        socket.socket(type=socket.SOCK_DGRAM) as optikey,
    ):
        for each in (opentrack, osc, optikey):
            each.bind(("127.0.0.1", 0))
            each.settimeout(PATIENCE_S)
        places = {"opentrack": opentrack.getsockname(), "osc": osc.getsockname()}
        address = serve(**places, optikey=optikey.getsockname()[1], attention=True)
        poses = (struct.unpack("<6d", opentrack.recv(99)) for _ in range(10_000))
        first(poses, any)
        with Client(address.url(), PATIENCE_S) as client:
            client.request("recentre")
            first(poses, lambda pose: not any(pose))
            messages = (OscMessage(osc.recv(999)) for _ in range(10_000))
            assert first(messages, lambda each: "attention" in each.address).params == ["arrived"]
            assert client.request("status")["attention"] in ("arrived", "looking")
        assert as_optikey_reads(optikey.recv(99))[0] == pytest.approx((960, 540), abs=500)


def test_without_the_settings_there_is_nothing_to_recentre_and_no_attention(client):
    with pytest.raises(FovealError, match="--opentrack"):
        client.request("recentre")
    assert client.request("status")["attention"] is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("localhost:4242", ("localhost", 4242)),
        (" 10.0.0.2 : 9000", ("10.0.0.2", 9000)),
        ("[::1]:1", ("::1", 1)),
    ],
)
def test_destinations_are_read(typed, meant):
    assert load_settings(None, {"osc": typed}).osc == meant


@pytest.mark.parametrize("typed", ["4242", "host", "host:0", "host:65536", "udp://host:1", "::1:5", 4242])
def test_bad_destinations_are_refused(typed):
    with pytest.raises(FovealError, match="--opentrack must be like"):
        load_settings(None, {"opentrack": typed})
