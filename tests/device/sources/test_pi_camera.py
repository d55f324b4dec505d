import ast
import importlib
import inspect
import itertools
import sys
from pathlib import Path

import fake_picamera2
import numpy as np
import psutil
import pytest
from waiting import PATIENCE_S, first, until

from foveal.device import FovealError, Tracker
from foveal.device.client import Client
from foveal.device.daemon.core import Daemon
from foveal.device.daemon.settings import Settings
from foveal.device.daemon.web.server import serving_in_background
from foveal.device.doctor.system import check_picamera2
from foveal.device.host.video_nodes import VideoNode
from foveal.device.sources import cameras, open_source
from foveal.device.sources.webcam import CameraMode

ISP = VideoNode(20, "pispbe-output0", "pispbe", True, False)
WEBCAM = VideoNode(8, "C920", "uvcvideo", True, False)
# `make test` puts it there.
REAL_SOURCE = Path(sys.prefix) / "picamera2-source/picamera2"


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr(fake_picamera2, "board", fake_picamera2.new_board())
    monkeypatch.setitem(sys.modules, "picamera2", fake_picamera2)
    monkeypatch.setattr(cameras, "pi_model", lambda: "Raspberry Pi 5")
    monkeypatch.setattr(cameras, "is_usb_camera", lambda number: False)
    monkeypatch.setattr(cameras, "video_nodes", lambda: [ISP, WEBCAM])
    monkeypatch.setenv("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    return fake_picamera2.board


@pytest.mark.skipif(not REAL_SOURCE.is_dir(), reason="picamera2's source comes with `make test`")
@pytest.mark.parametrize(
    ("file", "name"),
    [("picamera2.py", "Picamera2"), ("request.py", "CompletedRequest"), ("request.py", "MappedArray")],
)
def test_fake_has_the_real_signatures(file, name):
    def methods(source):
        found = next(node for node in ast.parse(source).body if getattr(node, "name", "") == name)
        # The last of a name is the one behind its overloads.
        return {node.name: node for node in found.body if isinstance(node, ast.FunctionDef)}

    real = methods((REAL_SOURCE / file).read_text(encoding="utf-8"))
    for method, fake in methods(inspect.getsource(fake_picamera2)).items():
        ours, theirs = ([each.arg for each in node.args.args] for node in (fake, real[method]))
        required = theirs[: len(theirs) - len(real[method].args.defaults)]
        assert ours == [each for each in theirs if each in ours], method
        assert ours[: len(required)] == required, method
        assert [*map(ast.unparse, fake.decorator_list)] == [*map(ast.unparse, real[method].decorator_list)]


@pytest.mark.parametrize(
    ("model", "wanted", "sensor_px", "frame_px", "rate_hz", "fov_deg"),
    [
        ("imx219", None, (1640, 1232), (1640, 1232), 30, 74.2),
        ("imx219", CameraMode(640, 480), (1640, 1232), (640, 480), 30, 74.1),
        ("imx219", CameraMode(1280, 720), (1640, 1232), (1280, 720), 30, 69.5),
        ("imx219", CameraMode(3280, 2464, 15), (3280, 2464), (3280, 2464), 15, 74.2),
        ("imx708", None, (2304, 1296), (2304, 1296), 30, 76.0),
        ("imx708", CameraMode(4608, 2592, 120), (2304, 1296), (2304, 1296), 56.03, 76.0),
        ("imx708_noir", None, (2304, 1296), (2304, 1296), 30, 76.0),
        ("imx708_wide", None, (2304, 1296), (2304, 1296), 30, 106.8),
        ("imx708_wide_noir", None, (2304, 1296), (2304, 1296), 30, 106.8),
        ("imx477", None, (2028, 1520), (2028, 1520), 30, None),
    ],
)
def test_whole_view_at_a_fixed_rate(board, model, wanted, sensor_px, frame_px, rate_hz, fov_deg):
    board.model = model
    with open_source("0", wanted) as source:
        assert next(iter(source)).image.shape == frame_px[::-1]
    assert (source.name, source.rate_hz, source.fov_deg) == (model, rate_hz, fov_deg)
    configuration = board.cameras[0].camera_config
    assert configuration["sensor"] == {"output_size": sensor_px, "bit_depth": 10}
    assert configuration["controls"]["FrameDurationLimits"] == (round(1e6 / rate_hz),) * 2
    assert ("LensPosition" in configuration["controls"]) == model.startswith("imx708")


def test_frames_are_the_luminance_alone_with_the_sensors_time(board, monkeypatch):
    monkeypatch.setattr("foveal.device.sources.webcam._MAX_DRIVER_DELAY_S", PATIENCE_S)
    with open_source("0") as source:
        for frame in itertools.islice(source, 12):
            assert frame.image.max() < 255
            assert frame.time_s == board.requests[-1].stamp_ns / 1e9
    assert {request.release_count for request in board.requests} == {1}


def test_module_with_its_cable_upwards_can_be_turned(board):
    with open_source("camera:imx219", rotate=180) as source:
        image = next(iter(source)).image
    assert (image[-1, -1], image[0, 0]) == (0, 1)


def test_kept_pictures_neither_change_nor_starve_the_camera(board):
    with open_source("0") as source:
        corners = [frame.image[:2, :2] for frame in itertools.islice(source, 20)]
    assert [int(corner.max()) for corner in corners] == list(range(1, 21))
    assert {request.release_count for request in board.requests} == {1}


def test_tracker_takes_a_read_only_luminance_plane_with_padding(demo_frames):
    grey = demo_frames["test"][0][0][..., 1].copy()
    plane = np.pad(grey, ((0, 240), (0, 24)))[: len(grey), :-24]
    plane.flags.writeable = False
    samples = [Tracker((344, 194)).process(frame) for frame in (plane, grey)]
    assert samples[0].valid
    assert samples[0] == samples[1]


def test_busy_camera_is_named_and_leaks_nothing(board):
    board.busy, before = True, psutil.Process().num_fds()
    for _ in range(20):
        with pytest.raises(FovealError, match="Another program"):
            open_source("0")
    assert psutil.Process().num_fds() <= before


def test_camera_that_never_sends_is_closed(board):
    board.hangs = True
    with pytest.raises(FovealError, match="reseat its cable"):
        open_source("0")
    assert not board.cameras[0].is_open


def test_usb_cameras_are_left_to_opencv(board):
    assert [(camera.name, camera.module) for camera in cameras.list_cameras()] == [
        ("imx219", True),
        ("C920", False),
    ]


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (ModuleNotFoundError("No module named 'libcamera'"), "--system-site-packages"),
        (ValueError("numpy.dtype size changed, may indicate binary incompatibility"), "pip uninstall numpy"),
        (ImportError("numpy.core.multiarray failed to import"), "pip uninstall numpy"),
    ],
)
def test_broken_picamera2_comes_with_advice_and_spares_a_webcam(board, monkeypatch, error, advice):
    def fail(name):
        raise error

    monkeypatch.setattr(importlib, "import_module", fail)
    with pytest.raises(FovealError, match=advice):
        open_source("0")
    assert advice in check_picamera2().fix
    monkeypatch.setattr(cameras, "is_usb_camera", lambda number: True)
    assert cameras.find_camera("8").name == "C920"


@pytest.mark.parametrize(("setup", "fov_deg"), [({}, 74.1), ({"fov_deg": 60.0}, 60)])
def test_daemon_takes_the_lens_and_outlives_a_hang(board, setup, fov_deg):
    settings = Settings(port=0, camera_mode=CameraMode(640, 480), setup=setup)
    with serving_in_background(Daemon(settings)) as address, Client(address.url(), PATIENCE_S) as client:
        first(client.samples(), lambda sample: sample.reason != "no_camera")
        board.hangs = True
        until(lambda: "cable" in (client.request("status")["camera"]["problem"] or ""))
        board.hangs = False
        until(lambda: client.request("status")["camera"]["state"] == "running")
        until(lambda: client.request("status")["setup"]["fov_deg"] == fov_deg)
    until(lambda: not any(each.is_open for each in board.cameras))
    until(lambda: {request.release_count for request in board.requests} == {1})
