import subprocess

import pytest

from foveal.device.host.board import PiState


def make_board(root, model, millidegrees=None):
    files = {"proc/device-tree/model": model + "\0", "sys/class/thermal/thermal_zone0/temp": millidegrees}
    for name, text in files.items():
        if text is not None:
            (root / name).parent.mkdir(parents=True)
            (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("answer", "now", "since_boot"),
    [
        ("throttled=0x0\n", [], []),
        ("throttled=0x50005\n", ["under-voltage", "throttled"], ["under-voltage", "throttled"]),
        ("throttled=0xa0000\n", [], ["frequency capped", "soft temperature limit"]),
        ("VCHI initialization failed\n", None, None),
    ],
)
def test_a_pi_reports_its_heat_and_throttling(tmp_path, monkeypatch, answer, now, since_boot):
    monkeypatch.setattr(
        subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 0, answer)
    )
    state = PiState.read(make_board(tmp_path, "Raspberry Pi 4 Model B Rev 1.4", "61835\n"))
    assert state == PiState("Raspberry Pi 4 Model B Rev 1.4", 61.835, now, since_boot)


def test_a_pi_without_sensor_or_vcgencmd_says_unknown(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    state = PiState.read(make_board(tmp_path, "Raspberry Pi 5"))
    assert str(state) == "Raspberry Pi 5, temperature unknown; throttling now: unknown; since boot: unknown"


def test_other_machines_are_not_a_pi(tmp_path):
    assert PiState.read(tmp_path) is None
    assert PiState.read(make_board(tmp_path, "NVIDIA Jetson Nano")) is None
