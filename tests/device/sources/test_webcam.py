import time

import cv2
import numpy as np
import pytest

from foveal.device import FovealError
from foveal.device.sources import open_source


class Driver:
    """Grants any size but only 15 frames a second, and stamps each frame `age_s` ago."""

    def __init__(self, age_s=0.0, sends=True):
        self.age_s, self.sends, self.asked = age_s, sends, {}

    def isOpened(self):  # noqa: N802
        return True

    def set(self, name, value):
        self.asked[name] = value

    def get(self, name):
        return 15.0 if name == cv2.CAP_PROP_FPS else 1000 * self.stamp_s

    def read(self):
        self.stamp_s = time.perf_counter() - self.age_s
        return self.sends, np.zeros((4, 4, 3), np.uint8)

    def release(self):
        self.sends = False


def first_frame(monkeypatch, driver):
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: driver)
    with open_source("0") as source:
        return source, next(iter(source))


def test_camera_is_asked_for_compressed_720p_and_reports_its_own_rate(monkeypatch):
    source, _ = first_frame(monkeypatch, driver := Driver())
    assert list(driver.asked.values()) == [cv2.VideoWriter.fourcc(*"MJPG"), 1280, 720, 30]
    assert source.rate_hz == 15


@pytest.mark.parametrize(("age_s", "believed"), [(0.02, True), (500, False), (-500, False)])
def test_drivers_timestamp_is_used_only_if_it_is_on_our_clock(monkeypatch, age_s, believed):
    _, frame = first_frame(monkeypatch, driver := Driver(age_s))
    assert (frame.time_s == pytest.approx(driver.stamp_s, abs=1e-6)) == believed


def test_busy_camera_is_named_as_such(monkeypatch):
    with pytest.raises(FovealError, match="Another program"):
        first_frame(monkeypatch, Driver(sends=False))
