import pytest
from pointer_rig import ELSEWHERE, PLACE, Rig
from scripted_user import TAB

from foveal.device.pointer.actions import Calibrate, Click
from foveal.device.pointer.scene import Dot


def uncalibrated(**choices):
    user = Rig(**choices)
    user.tell("status", calibrating=False, profile={"calibrated": False})
    return user


def test_with_no_profile_it_calibrates_once_someone_is_there():
    user = uncalibrated()
    user.leave(10)
    assert user.did(Calibrate) == []
    user.wait(3.2)
    user.tell("target", x=0.1, y=0.9, time_s=user.time_s, travel_s=0.3)
    user.point_at(PLACE)
    assert user.shapes(Dot)[0].box.centre == pytest.approx(32 + 162j)
    assert user.cursor.real > 319  # Out of the way.
    user.tell("status", calibrating=False, profile={"calibrated": True})
    user.tell("calibration", passed=True)
    user.wait(4.1)
    assert user.did(Calibrate, Click) == [Calibrate()]
    user.point_at(ELSEWHERE)
    assert user.did(Click)


def test_a_calibration_that_keeps_failing_says_why_and_gives_the_screen_back():
    user = uncalibrated()
    for _ in range(3):
        user.wait(3.2)
        user.tell("calibration", passed=False, failure="too dark")
        assert user.texts == ["Not calibrated: too dark"]
        user.wait(4.1)
        user.tell("status", calibrating=False, profile={"calibrated": False})
    assert (len(user.did(Calibrate)), user.texts) == (3, ["Paused"])
    user.shut(3.5)
    user.look(40 + 90j, 5)
    assert len(user.did(Calibrate)) == 4


def test_with_no_overlay_the_cursor_is_the_target_and_closures_are_the_panel():
    user = Rig(overlay=False)
    user.tell("status", calibrating=False, profile={"calibrated": True})
    user.point_at(TAB)
    user.shut(4)
    user.point_at(PLACE)
    user.shut(20)
    user.point_at(ELSEWHERE)
    user.shut(4)
    user.point_at(PLACE)
    assert len(user.did(Click)) == 2
    user.shut(7)
    user.wait(3.1)
    user.tell("target", x=0.5, y=0.1, time_s=user.time_s, travel_s=0.3)
    user.wait(1)
    assert user.did(Calibrate)
    assert user.cursor == pytest.approx(160 + 18j, abs=2)
