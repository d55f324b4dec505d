import cmath
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pointer_rig import ELSEWHERE, PLACE, Rig
from scripted_user import DESK

from foveal.calibration.geometry import Setup
from foveal.device.pointer.actions import Button, Click, Learn, Move
from foveal.device.pointer.box import Box
from foveal.device.pointer.desk import Desk
from foveal.device.pointer.logic.pages import MENU
from foveal.device.pointer.scene import Ring


@pytest.mark.parametrize("rate_hz", [15, 30, 60])
def test_gaze_jumps_the_head_refines_and_one_dwell_clicks_once(rate_hz):
    user = Rig(rate_hz=rate_hz)
    user.look(PLACE - 20)
    assert user.cursor == pytest.approx(PLACE - 20, abs=1)
    user.steer(20)
    user.wait(0.25)
    assert 0.2 < user.shapes(Ring)[0].progress < 0.9
    user.wait(5)
    assert user.did(Click) == [Click("left")]
    assert user.cursor == pytest.approx(PLACE, abs=1.5)
    (lesson,) = user.did(Learn)
    assert DESK.screens[0].at(lesson.x, lesson.y) == pytest.approx(PLACE, abs=1.5)


def test_the_dwell_is_shorter_after_a_small_correction():
    user = Rig()
    user.look(PLACE - 50)
    user.steer(40)
    user.wait(0.55)
    assert user.did(Click) == []
    user.steer(10)
    user.wait(0.55)
    assert len(user.did(Click)) == 1


def test_a_dwell_runs_through_a_blink_but_clicks_with_open_eyes():
    user = Rig()
    user.look(PLACE - 40)
    user.steer(40)
    user.wait(0.5)
    user.wait(0.35, valid=False, reason="blink", openness=0.1)
    assert user.did(Click) == []
    user.wait(0.2)
    assert len(user.did(Click)) == 1


def test_a_glance_away_holds_the_click_but_keeps_the_place():
    user = Rig()
    user.point_at(PLACE, 0.1)
    user.look(ELSEWHERE, 0.3)
    user.look(PLACE - 20, 0.2)
    assert user.did(Click) == []
    user.wait(1)
    assert len(user.did(Click)) == 1
    assert user.cursor == pytest.approx(PLACE, abs=1.5)


def test_a_stare_and_a_slow_sway_never_click():
    user = Rig()
    user.look(PLACE, 5)
    user.steer(15, seconds=10)
    user.wait(3)
    assert user.did(Click, Learn) == []


def test_a_wild_sample_neither_moves_the_pointer_nor_spoils_a_dwell():
    user = Rig()
    user.point_at(PLACE, 0.2)
    user.wait(1 / 30, x=0.9, y=0.9)
    user.wait(0.7)
    assert user.did(Click)
    assert user.cursor == pytest.approx(PLACE, abs=1.5)


def test_looking_elsewhere_cancels_a_dwell():
    user = Rig()
    user.point_at(PLACE, 0.2)
    user.look(ELSEWHERE, 3)
    assert user.did(Click) == []


def test_a_head_that_goes_along_with_the_eyes_does_not_steer():
    user = Rig()
    user.look(PLACE)
    user.look(PLACE + 150, 0)
    user.steer(30, 0.7)
    user.wait(3)
    assert user.did(Click) == []
    assert user.cursor == pytest.approx(PLACE + 150, abs=2)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_reader_must_dwell_for_longer_until_the_eyes_leave_the_text(direction):
    user = Rig()
    for word in [*range(-6, 6), -6]:
        user.look(160 + 40j + 15 * word * direction, 0.25)
    user.wait(1)
    user.steer(15)
    user.wait(2.2)
    assert user.did(Click) == []
    user.wait(1)
    assert len(user.did(Click)) == 1
    user.point_at(160 + 170j)
    assert len(user.did(Click)) == 2


def test_a_reader_who_shifts_in_the_chair_and_reads_on_does_not_click():
    user = Rig()
    for word in range(12):
        user.look(40 + 40j + 15 * word, 0.25)
    user.look(100 + 150j, 0.9)
    user.steer(15)
    for word in range(1, 5):
        user.look(100 + 150j + 15 * word, 0.25)
    assert user.did(Click) == []


def test_the_leap_of_the_eyes_place_in_a_blink_does_not_steer():
    user = Rig()
    user.look(PLACE, 1)
    user.wait(0.2, openness=0.6, head_y_mm=3.0)
    user.wait(2)
    assert user.did(Click) == []
    assert user.cursor == pytest.approx(PLACE, abs=0.5)


@pytest.mark.parametrize(("clicks", "moved_mm"), [(("dwell",), 20), (("blink",), 0)])
def test_a_turn_goes_on_through_a_blink_unless_blinks_click(clicks, moved_mm):
    user = Rig(clicks=clicks)
    user.look(PLACE, 1)
    user.steer(20, 0.3)
    before = user.cursor
    # Shut lids make the eyes seem lower.
    user.steer(20, 0.3, valid=False, reason="blink", openness=0.1, head_y_mm=2.5)
    assert user.cursor - before == pytest.approx(moved_mm, abs=1)


def test_head_alone_ignores_the_gaze_and_goes_further_when_quick():
    user = Rig(mode="head")
    user.look(PLACE, 1)
    assert user.did(Move) == []
    user.steer(-40, 1)
    user.wait(1.2)
    assert user.cursor == pytest.approx(120 + 90j, abs=2)
    assert len(user.did(Click)) == 1
    user.steer(40, 0.2)
    assert user.cursor.real > 180


@pytest.mark.parametrize("roll_deg", [90, -90])
def test_lying_on_one_side_the_pointer_goes_the_way_that_the_head_does(roll_deg):
    axes = Setup((320, 180), camera_roll_deg=roll_deg).screen_axes.tolist()
    # To a camera whose top leans to the user's right, the room's right is up.
    user = Rig(axes=axes, roll=cmath.rect(1, -math.radians(roll_deg)))
    user.point_at(PLACE)
    assert user.cursor == pytest.approx(PLACE, abs=1.5)


def test_a_second_screen_is_reached_and_learned_from_only_if_the_daemon_knows_it():
    screens = (Box(0, 0, 1280, 720), Box(-1920, -100, 1920, 1080))
    user = Rig(Desk(screens, (320, 180), known_count=2))
    user.point_at(-240 + 110j)
    assert user.did(Move)[-1].x == pytest.approx(-960, abs=6)
    assert [(round(each.x, 1), round(each.y, 1), each.screen) for each in user.did(Learn)] == [(0.5, 0.5, 1)]

    user = Rig(Desk(screens, (320, 180)), mode="head")
    user.steer(-250, 6)
    user.wait(1.2)
    assert user.cursor.real < 0
    assert (len(user.did(Click)), user.did(Learn)) == (1, [])


@pytest.mark.parametrize(("seconds", "count"), [(0.3, 0), (0.7, 1), (2.5, 0)])
def test_only_a_long_blink_clicks_and_unrefined_gaze_teaches_nothing(seconds, count):
    user = Rig(clicks=("blink",))
    user.look(PLACE)
    user.shut(seconds)
    assert len(user.did(Click)) == count
    assert user.did(Learn) == []


def test_a_refined_blink_teaches_the_moment_before_the_eyes_shut():
    user = Rig(clicks=("blink",))
    user.point_at(PLACE, 3)
    open_s = user.time_s
    assert user.did(Click) == []
    user.shut(0.7)
    assert [each.time_s for each in user.did(Learn)] == [open_s]


@pytest.mark.parametrize("reason", [None, "blink"])
def test_a_wink_clicks_once_and_a_blink_or_a_drooping_lid_does_not(reason):
    user = Rig(clicks=("wink", "blink"))
    user.leave(1)
    user.wait(2, left_openness=0.4)
    user.shut(0.4)
    assert user.did(Click) == []
    user.wait(1, left_openness=0.05, valid=not reason, reason=reason)
    user.wait(1, left_openness=0.4)
    assert len(user.did(Click)) == 1


def test_a_switch_clicks_but_not_with_nobody_there():
    user = Rig(clicks=())
    user.pointer.press_switch()
    user.wait(0.1)
    user.leave(1)
    user.pointer.press_switch()
    user.leave(0.1)
    user.wait(1)
    assert len(user.did(Click)) == 1


_places = st.builds(complex, st.floats(-100, 420), st.floats(-100, 280))
_deeds = st.one_of(
    st.tuples(st.sampled_from(["look", "point_at"]), _places),
    st.tuples(st.sampled_from(["shut", "leave", "wait"]), st.floats(0.1, 4)),
    st.tuples(st.just("choose"), st.sampled_from(MENU.entries)),
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["gaze-head", "zoom", "head"]), st.lists(_deeds, max_size=12))
def test_whatever_is_done_moves_stay_on_the_screen_and_no_button_is_left_held(mode, deeds):
    user = Rig(mode=mode, clicks=("dwell", "blink"))
    for name, value in deeds:
        getattr(user, name)(value)
        user.pointer.scene()
    user.leave(1)
    assert all(0 <= move.x < 1280 and 0 <= move.y < 720 for move in user.did(Move))
    downs = [button.down for button in user.did(Button)]
    assert downs == [True, False] * (len(downs) // 2)
