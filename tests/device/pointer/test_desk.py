import pytest

from foveal.common.errors import FovealError
from foveal.device.host.screens import Monitor
from foveal.device.pointer.actions import Move
from foveal.device.pointer.desk import Desk

WIDE = Monitor("DP-1", (0, 0), (2560, 1440), (597, 336), True)
LAPTOP = Monitor("eDP-1", (2560, 360), (1920, 1080), (344, 194), False)
LEFT = Monitor("DP-2", (-1920, 0), (1920, 1080), None, False)


def places(size_mm, others_mm=(), name=None, monitors=(WIDE, LAPTOP, LEFT)):
    desk = Desk.of(monitors, {"size_mm": size_mm, "others_mm": others_mm}, name)
    return [screen.x for screen in desk.screens_px], desk.known_count


def test_screens_are_paired_by_name_then_size_then_from_the_left():
    assert places((345, 195)) == ([2560, 0, -1920], 1)
    assert places((300, 200)) == ([0, 2560, -1920], 1)
    assert places((344, 194), name="DP-2") == ([-1920, 0, 2560], 1)
    assert places((344, 194), [(600, 340), (520, 290)]) == ([2560, 0, -1920], 3)
    assert places((344, 194), [(520, 290), (520, 290), (520, 290)]) == ([2560, -1920, 0], 3)
    assert places((597, 336), monitors=(WIDE, WIDE)) == ([0], 1)


def test_a_wrong_name_lists_the_right_ones():
    with pytest.raises(FovealError, match="DP-1, eDP-1, DP-2"):
        places((344, 194), name="HDMI")


def test_a_point_in_a_gap_goes_to_the_nearest_pixel_of_a_screen():
    desk = Desk.of((WIDE, LAPTOP), {"size_mm": (597, 336), "others_mm": []})
    assert desk.move_to((4000 + 10j) * desk.mm_per_px + 0.01) == Move(4000, 360)
    assert desk.move_to(9000 + 9000j) == Move(4479, 1439)
