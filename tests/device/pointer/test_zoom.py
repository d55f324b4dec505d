import pytest
from pointer_rig import ELSEWHERE, PLACE, Rig
from scripted_user import TAB

from foveal.device.pointer.actions import Button, Click, Learn, Scroll
from foveal.device.pointer.box import Box
from foveal.device.pointer.desk import Desk
from foveal.device.pointer.logic.pages import Command
from foveal.device.pointer.scene import Magnified


@pytest.mark.parametrize("place", [PLACE, 2 + 2j, 318 + 178j])
@pytest.mark.parametrize("error_mm", [15 - 10j, -20 + 45j])
def test_the_zoom_divides_the_error_by_sixteen(place, error_mm):
    user = Rig(mode="zoom")
    user.look(PLACE, 3)
    assert user.shapes(Magnified) == []
    user.look(TAB + error_mm, 1.5)
    user.pick(0)
    began_s = user.time_s
    user.zoom_to(place, error_mm)
    assert user.did(Click) == [Click("left")]
    assert abs(user.cursor - place) <= abs(error_mm) / 16 + 0.5
    # Only the first look was at the place itself.
    assert began_s < user.did(Learn)[0].time_s < began_s + 1.6


@pytest.mark.parametrize("screen_mm", [(160, 90), (320, 180), (640, 360)])
@pytest.mark.parametrize("fractions", [(0.5, 0.5), (0.3, 0.55), (0.98, 0.03)])
def test_a_perfect_gaze_ends_the_zoom_within_six_looks(screen_mm, fractions):
    user = Rig(Desk((Box(0, 0, 1280, 720),), screen_mm), mode="zoom", clicks=())
    place = user.desk.screens[0].at(*fractions)
    user.zoom_to(place, press=True, looks=6)
    assert user.cursor == pytest.approx(place, abs=1)


@pytest.mark.parametrize("place", [100 + 10j, 250 + 150j, 30 + 175j])
def test_the_zoom_finds_its_target_though_the_gaze_makes_a_third_of_each_look_up_or_down(place):
    user = Rig(mode="zoom", clicks=())
    user.zoom_to(place, press=True, gain_down=1 / 3)
    assert user.cursor == pytest.approx(place, abs=4)


@pytest.mark.parametrize("looks", [1, 3, 4])
@pytest.mark.parametrize("second", [ELSEWHERE, PLACE + 12j, PLACE - 25])
def test_the_zoom_follows_a_change_of_mind(looks, second):
    user = Rig(mode="zoom", clicks=())
    user.zoom_to(PLACE, press=True, looks=looks)
    user.zoom_to(second, press=True)
    assert len(user.did(Click)) == 1
    assert user.cursor == pytest.approx(second, abs=2.5)


def test_the_error_at_the_tab_corrects_the_zoom():
    def first_picture(tab_error_mm, error_mm):
        user = Rig(mode="zoom")
        user.look(TAB + tab_error_mm, 1.5)
        user.pick(0)
        user.look(PLACE + error_mm, 1.5)
        return user.shapes(Magnified)[0].source

    assert first_picture(50j, 50j) == pytest.approx(first_picture(0j, 20j), abs=0.1)


def test_a_look_far_above_the_tab_opens_the_panel_slowly():
    user = Rig(mode="zoom")
    user.look(TAB - 110j, 2.5)
    assert user.texts == ["Menu"]
    user.wait(0.8)
    assert user.texts == ["Click", "More", "Close"]


def test_a_reader_who_pauses_beside_the_tab_opens_no_panel():
    user = Rig(mode="zoom")
    for word in range(-14, 0):
        user.look(TAB + 15 * word, 0.25)
    user.wait(1.5)
    assert user.texts == ["Menu"]


def test_a_look_at_the_bottom_right_scrolls_on():
    user = Rig()
    user.choose(Command.SCROLL)
    user.point_at(150 + 90j)
    user.look(TAB + 80j, 4)
    user.actions.clear()
    user.wait(1)
    assert user.did(Scroll)


def test_a_switch_zooms_with_no_visit_to_the_panel():
    user = Rig(mode="zoom", clicks=())
    user.zoom_to(PLACE, 12, press=True)
    assert user.cursor == pytest.approx(PLACE + 12 / 16, abs=0.5)
    assert len(user.did(Click)) == 1


def test_looking_away_cancels_a_zoom_and_its_drag():
    user = Rig(mode="zoom")
    user.look(TAB, 1.5)
    user.pick(1, 3)
    user.zoom_to(PLACE)
    user.look(ELSEWHERE, 1.5)
    assert user.shapes(Magnified)
    user.look(-200, 1)
    assert user.did(Button, Click) == [Button("left", True), Button("left", False)]
    assert user.texts == ["Menu"]
