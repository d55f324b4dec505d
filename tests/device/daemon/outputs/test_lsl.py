"""Real inlets, with discovery kept to this machine."""

import math
import os
import socket
import subprocess
import sys
from pathlib import Path

import pylsl
import pytest
from waiting import PATIENCE_S, first

from foveal.device.daemon.outputs.lsl import CHANNELS, THIS_MACHINE_ONLY, open_to_network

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
    sample = first(client.samples(), lambda sample: sample.frame == values[-1])
    assert values[:2] == [sample.x, sample.y]
    assert 0 < pylsl.local_clock() - lsl_time_s < PATIENCE_S

    client.mark("Zoë <b>", sample.time_s)
    assert markers.pull_sample(PATIENCE_S) == (["Zoë <b>"], pytest.approx(lsl_time_s, abs=1e-5))

    camera.plugged_in.clear()
    assert math.isnan(pull_until(gaze, lambda values: values[2] == 0)[0][0])


def test_every_port_is_tied_to_loopback(serve):
    others = open_to_network()
    serve(lsl=True)
    devices = []
    for descriptor in open_to_network() - others:
        with socket.socket(fileno=socket.dup(descriptor)) as copy:
            devices.append(copy.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
    assert set(devices) == {b"lo\0"}


def test_example_prints_gaze(address, tmp_path):
    (tmp_path / "lsl_api.cfg").write_text(THIS_MACHINE_ONLY)
    environment = os.environ | {"LSLAPICFG": str(tmp_path / "lsl_api.cfg")}
    output = subprocess.check_output([sys.executable, EXAMPLE], env=environment, text=True)
    assert output.count("s ago") == 30
