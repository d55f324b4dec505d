import os
import shutil
import threading

import cv2
import pytest
from click.testing import CliRunner
from fake_webcams import UNCOMPRESSED, Machine

from foveal.cli.main import main
from foveal.device import Tracker
from foveal.device.doctor import picture, system
from foveal.device.host.board import PiState
from foveal.device.model import SHIPPED_FOLDER


@pytest.fixture
def doctor(tmp_path, demo_frames):
    """Runs it on one picture of the demo's face, after a change to that picture."""

    def run(change, *flags):
        cv2.imwrite(str(tmp_path / "face.png"), change(demo_frames["test"][0][0]))
        (tmp_path / "settings.toml").write_text('source = "face.png"')
        arguments = ["doctor", "--config", tmp_path / "settings.toml", *flags]
        return CliRunner().invoke(main, [*map(str, arguments)])

    return run


@pytest.mark.parametrize(
    ("change", "status", "expected"),
    [
        (lambda face: face, 0, "ok  Eye size"),
        (lambda face: face // 50, 1, "Add light"),
        (lambda face: cv2.resize(face, None, fx=0.7, fy=0.7), 1, "larger --camera-mode"),
        (lambda face: face * 0 + 128, 1, "Sit in front"),
        (lambda face: face[::-1, ::-1], 1, "upside down. Give --rotate 180"),
    ],
    ids=["good", "dark", "few pixels", "nobody", "upside down"],
)
def test_picture_is_judged(doctor, change, status, expected):
    result = doctor(change)
    assert (result.exit_code, expected in result.output) == (status, True), result.output


def test_slow_mode_is_blamed_and_not_the_light(monkeypatch):
    Machine(monkeypatch, "linux", UNCOMPRESSED)
    monkeypatch.setattr(picture, "_OPENING_PATIENCE_S", 60)
    output = CliRunner().invoke(main, ["doctor", "--camera-mode", "1280x720", "--seconds", "1"]).output
    assert "HD Webcam, 1280x720 in YUYV" in output
    assert "--camera-mode 640x480" in output
    assert "slow down in the dark" not in output
    assert "Eye Contact" in output


def test_damaged_model_is_named(doctor, tmp_path):
    shutil.copytree(SHIPPED_FOLDER, tmp_path / "model")
    (tmp_path / "model/int8.tflite").write_bytes(b"cut")
    result = doctor(lambda face: face, "--model", tmp_path / "model")
    assert result.exit_code == 1
    assert "int8.tflite is damaged" in result.output


@pytest.mark.parametrize(
    ("frames_in_2_s", "frame_s", "problems"),
    [(60, 0.01, []), (30, 0.01, ["Frame rate"]), (60, 0.05, ["Tracking"])],
)
def test_rate_is_the_cameras_even_when_the_tracker_skips_frames(frames_in_2_s, frame_s, problems):
    camera = {"state": "running", "name": "A", "frame_px": (640, 480), "nominal_rate_hz": 30}
    camera |= {"format": "MJPG", "warnings": []}
    trial = picture.CameraTest(camera, stamps=[(5, 1.0), (5 + frames_in_2_s, 3.0)], tracking_s=[frame_s])
    trial.reasons["no_face"] = 2
    assert [finding.topic for finding in picture.judge(trial) if finding.fix] == [*problems, "Face"]


def test_hung_camera_does_not_hang_the_doctor(monkeypatch):
    monkeypatch.setattr(picture, "_OPENING_PATIENCE_S", 0.1)
    monkeypatch.setattr(picture, "_CLOSING_PATIENCE_S", 0)
    driver = threading.Event()
    trial = picture.try_camera(driver.wait, Tracker((344, 194)), 1)
    driver.set()
    assert trial.hung
    assert "does not answer" in next(picture.judge(trial)).found


def test_missing_and_forbidden_cameras(tmp_path, monkeypatch):
    assert system.check_linux_cameras(tmp_path).fix == "Connect a camera."
    (tmp_path / "video0").touch()
    assert system.check_linux_cameras(tmp_path).fix is None
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert "usermod -aG video" in system.check_linux_cameras(tmp_path).fix


@pytest.mark.parametrize(
    ("temperature_c", "since_boot", "fix"),
    [(50, ["under-voltage", "throttled"], "power supply"), (50, ["throttled"], "fan"), (82, None, "fan")],
)
def test_throttling_is_put_down_to_power_or_heat(temperature_c, since_boot, fix):
    assert fix in system.check_board(PiState("Raspberry Pi 5", temperature_c, [], since_boot)).fix
    assert system.check_board(PiState("Raspberry Pi 5", 50, [], [])).fix is None
