import pytest
import screeninfo

from foveal.device.host import screens
from foveal.device.host.screens import Monitor

LAPTOP = screeninfo.Monitor(-1920, 200, 1920, 1080, 344, 194, "built in", False)
DESK = screeninfo.Monitor(0, 0, 2560, 1440, 597, 336, "desk", True)


def plug_in(monkeypatch, *monitors):
    monkeypatch.setattr(screeninfo, "get_monitors", lambda: list(monitors))


def test_monitors_have_a_place_pixels_and_millimetres(monkeypatch):
    plug_in(monkeypatch, LAPTOP, DESK, screeninfo.Monitor(2560, 0, 1080, 1920, 531, 299))
    assert screens.list_monitors() == [
        Monitor("desk", (0, 0), (2560, 1440), (597, 336), True),
        Monitor("built in", (-1920, 200), (1920, 1080), (344, 194), False),
        Monitor("monitor 3", (2560, 0), (1080, 1920), (299, 531), False),
    ]


def test_no_desktop_means_no_monitors(monkeypatch):
    def fail():
        raise screeninfo.ScreenInfoError("No enumerators available")

    monkeypatch.setattr(screeninfo, "get_monitors", fail)
    assert screens.list_monitors() == []


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_two_screens_of_one_shape_are_both_listed(monkeypatch, platform):
    plug_in(monkeypatch, LAPTOP, DESK)
    monkeypatch.setattr("sys.platform", platform)
    assert screens.listed_screens_mm() == [(597, 336), (344, 194)]


@pytest.mark.parametrize(("size_px", "listed"), [((1920, 1080), []), ((1024, 768), [(344, 194)])])
def test_projector_with_no_size_is_not_taken_for_the_laptop(monkeypatch, size_px, listed):
    plug_in(monkeypatch, LAPTOP, screeninfo.Monitor(0, 0, *size_px, 0, 0))
    monkeypatch.setattr("sys.platform", "darwin")
    assert screens.listed_screens_mm() == listed


def test_linux_screens_come_from_their_edid(tmp_path, monkeypatch):
    def connect(port, width_mm, height_mm):
        edid = bytearray(b"\x00\xff\xff\xff\xff\xff\xff\x00".ljust(128, b"\0"))
        edid[21:23] = round(width_mm / 10), round(height_mm / 10)
        edid[66:69] = width_mm % 256, height_mm % 256, width_mm // 256 * 16 + height_mm // 256
        (tmp_path / port).mkdir()
        (tmp_path / port / "edid").write_bytes(edid if width_mm else b"")

    connect("card0-DP-1", 531, 299)
    connect("card0-DP-2", 0, 0)
    connect("card0-eDP-1", 302, 189)
    monkeypatch.setattr(screens, "_DRM_FOLDER", tmp_path)
    monkeypatch.setattr("sys.platform", "linux")
    assert screens.listed_screens_mm() == [(302, 189), (531, 299)]
    connect("card0-HDMI-A-1", 160, 90)
    assert screens.listed_screens_mm() == [(302, 189)]
