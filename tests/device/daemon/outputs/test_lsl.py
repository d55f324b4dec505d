"""Real inlets, with discovery kept to this machine."""

import math
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pylsl
import pytest
from waiting import PATIENCE_S, first

from foveal.device.client import Client
from foveal.device.daemon.outputs.lsl import CHANNELS, THIS_MACHINE_ONLY, _ClockOffset, open_to_network

EXAMPLE = Path(__file__).parents[4] / "examples/lsl_inlet.py"


@pytest.fixture
def address(serve):
    return serve(lsl=True)


def open_inlet(address, kind):
    query = f"type='{kind}' and contains(source_id, '-{address.port}-')"
    inlet = pylsl.StreamInlet(pylsl.resolve_bypred(query, timeout=PATIENCE_S)[0], recover=False)
    inlet.open_stream(PATIENCE_S)
    return inlet


def pull_until(inlet, condition):
    return first(iter(lambda: inlet.pull_sample(PATIENCE_S), (None, None)), lambda got: condition(got[0]))


def test_inlets_get_described_gaze_and_markers_at_their_own_times(address, client, camera):
    gaze, markers = open_inlet(address, "Gaze"), open_inlet(address, "Markers")
    info = gaze.info(PATIENCE_S)
    assert info.get_channel_labels() == list(CHANNELS)
    assert info.get_channel_types()[:3] == ["ScreenX", "ScreenY", "Confidence"]

    values, lsl_time_s = pull_until(gaze, lambda values: values[2] == 1)
    sample = first(client.samples(), lambda sample: sample.frame == values[list(CHANNELS).index("frame")])
    assert values[:2] == [sample.x, sample.y]
    assert 0 < pylsl.local_clock() - lsl_time_s < PATIENCE_S

    client.mark("Zoë <b>", sample.time_s)
    assert markers.pull_sample(PATIENCE_S) == (["Zoë <b>"], pytest.approx(lsl_time_s, abs=1e-5))

    camera.plugged_in.clear()
    assert math.isnan(pull_until(gaze, lambda values: values[2] == 0)[0][0])


def test_timestamps_follow_a_clock_that_counts_sleep(serve, monkeypatch):
    slept_s, real_clock = 0, pylsl.local_clock
    monkeypatch.setattr(pylsl, "local_clock", lambda: real_clock() + slept_s)
    address = serve(lsl=True)
    markers = open_inlet(address, "Markers")
    with Client(address.url(), PATIENCE_S) as client:
        time_s = client.mark("before")
        before_s = markers.pull_sample(PATIENCE_S)[1]
        slept_s = 3600
        client.mark("after", time_s)
        assert markers.pull_sample(PATIENCE_S)[1] - before_s == pytest.approx(3600, abs=1)


def test_pause_between_the_clocks_readings_moves_no_timestamp():
    pause_s = 0

    def lsl_clock():
        time.sleep(pause_s)
        return time.perf_counter() + 100

    offset = _ClockOffset(lsl_clock)
    steady_s, pause_s = offset.add_to(0), 0.05
    assert offset.add_to(0) == pytest.approx(steady_s, abs=0.005)


def bound_devices(sockets):
    for descriptor, _ in sockets:
        with socket.socket(fileno=socket.dup(descriptor)) as copy:
            yield copy.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16)


def test_every_port_of_lsl_is_tied_to_loopback_and_no_other_outputs(serve):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(PATIENCE_S)
        others = open_to_network()
        serve(lsl=True, osc=receiver.getsockname())
        osc_port = receiver.recvfrom(4096)[1][1]
    ours = open_to_network() - others
    osc = {(descriptor, port) for descriptor, port in ours if port == osc_port}
    assert set(bound_devices(ours - osc)) == {b"lo\0"}
    assert set(bound_devices(osc)) == {b""}


def test_example_prints_gaze(address, tmp_path):
    (tmp_path / "lsl_api.cfg").write_text(THIS_MACHINE_ONLY)
    environment = os.environ | {"LSLAPICFG": str(tmp_path / "lsl_api.cfg")}
    output = subprocess.check_output([sys.executable, EXAMPLE], env=environment, text=True)
    assert output.count("s ago") == 30
