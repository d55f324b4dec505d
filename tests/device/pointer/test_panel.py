import pytest
from pointer_rig import ELSEWHERE, PLACE, Rig
from scripted_user import TAB, tile

from foveal.device.pointer.actions import Button, Calibrate, Click, Key, Learn, Scroll
from foveal.device.pointer.logic.pages import KEYBOARD, Command, Page
from foveal.device.pointer.scene import Tile
from foveal.device.pointer.sinks.keys import CHARACTERS, NAMED_KEYS


@pytest.mark.parametrize(
    ("command", "click"), [(Command.RIGHT, Click("right")), (Command.DOUBLE, Click("left", 2))]
)
def test_the_panel_changes_only_the_next_click(command, click):
    user = Rig()
    user.choose(command)
    user.point_at(ELSEWHERE)
    user.point_at(PLACE)
    assert user.did(Click) == [click, Click("left")]


def test_what_lies_under_the_tab_is_clicked_by_way_of_the_panel():
    user = Rig()
    user.choose(Command.LEFT)
    assert user.texts == ["Click: choose a place"]
    user.point_at(TAB)
    assert (user.did(Click), user.texts) == ([Click("left")], ["Menu"])
    assert user.cursor == pytest.approx(TAB, abs=1.5)


def test_a_stare_that_opened_the_panel_chooses_nothing_and_it_closes():
    user = Rig(mode="zoom")
    user.look(TAB, 5)
    assert user.texts == ["Click", "More", "Close"]
    user.wait(11.5)
    assert (user.texts, user.actions) == (["Menu"], [])


def dragging(**choices):
    user = Rig(**choices)
    user.choose(Command.DRAG)
    user.point_at(PLACE)
    assert user.did(Button) == [Button("left", True)]
    return user


def test_a_drag_holds_the_button_through_a_blink_until_the_next_dwell():
    user = dragging()
    user.shut(0.2)
    user.leave(0.3)
    assert len(user.did(Button)) == 1
    user.point_at(ELSEWHERE)
    assert user.did(Button, Click)[1:] == [Button("left", False)]
    assert user.cursor == pytest.approx(ELSEWHERE, abs=1.5)


@pytest.mark.parametrize(
    "interrupt",
    [
        lambda user: user.leave(0.7),
        lambda user: user.wait(3.2, valid=False, reason="blink", openness=0.1),
        lambda user: user.tell("status", calibrating=True, profile={"calibrated": True}),
    ],
    ids=["face lost", "asleep", "calibration"],
)
def test_the_button_is_released(interrupt):
    user = dragging()
    interrupt(user)
    assert user.did(Button)[1:] == [Button("left", False)]


def test_scrolling_follows_the_gaze_until_the_tab_stops_it():
    user = Rig()
    user.choose(Command.SCROLL)
    user.point_at(150 + 90j)
    user.wait(2)
    assert user.did(Scroll) == []
    user.look(150 + 170j, 1.5)
    assert set(user.did(Scroll)) == {Scroll(-1)}
    user.look(150 + 10j, 1.5)
    assert user.did(Scroll)[-1] == Scroll(1)
    user.look(TAB, 1.5)
    user.actions.clear()
    user.look(150 + 170j, 1.5)
    assert user.did(Scroll, Click) == []


@pytest.mark.parametrize("pause", [lambda user: user.choose(Command.PAUSE), lambda user: user.shut(3.5)])
def test_pause_and_resume_by_gaze(pause):
    user = Rig()
    pause(user)
    user.look(100 + 20j)
    user.look(160 + 90j, 1.3)
    user.actions.clear()
    user.point_at(PLACE)
    user.pointer.press_switch()
    user.wait(0.1)
    assert (user.texts, user.actions) == (["Paused"], [])
    user.look(TAB, 1.5)
    user.look(260 + 40j, 1.5)
    user.point_at(PLACE)
    assert user.did(Click) == [Click("left")]


@pytest.mark.parametrize("mode", ["gaze-head", "zoom"])
def test_a_gaze_that_misses_the_screen_can_still_ask_to_calibrate(mode):
    user = Rig(mode=mode)
    user.tell("status", calibrating=False, profile={"calibrated": True})
    user.look(-500)
    for seconds in (4, 20):  # The second is a rest.
        user.shut(seconds)
        user.wait(4)
    assert user.did(Calibrate) == []
    user.shut(4)
    user.wait(3.1)
    user.tell("calibration", passed=False, failure="asleep")
    user.wait(10)
    assert (len(user.did(Calibrate)), user.texts) == (1, ["Paused"])


def test_typing_takes_two_looks_a_letter():
    user = Rig()
    user.choose(Command.TYPE)
    user.pick(6, 0, 1, 0, 1, 1, 4, 0, 0, 5)
    assert [key.name for key in user.did(Key)] == ["H", "i", "space", "a", "backspace"]
    assert user.texts[-1] == "Hi _"
    user.pick(6, 6)
    assert user.texts[-1] == "\N{BULLET}" * 3 + "_"
    user.pick(7)
    assert (user.texts, user.did(Click, Learn)) == (["Menu"], [])


def test_control_alt_and_shift_are_held_for_one_key():
    user = Rig()
    user.choose(Command.TYPE)
    user.pick(6, 5)
    *tiles, strip = user.shapes(Tile)
    assert all(strip.box.distance(each.box.centre) for each in tiles)
    user.pick(0, 6, 0)
    assert user.texts[-1] == "Control + Shift + _"
    user.pick(2, 5, 2, 5, 6, 5, 1, 6, 4, 6, 0, 6, 4)
    assert user.did(Key) == [
        Key("t", ("ctrl", "shift")),
        Key("t"),
        Key("tab", ("alt",)),
        Key("tab", ("shift",)),
    ]


def test_a_typed_key_does_not_press_the_switch():
    user = Rig(clicks=())
    for place in (TAB, tile(5), tile(4)):
        user.look(place)
        user.pointer.press_switch()
        user.wait(0.1)
    user.pointer.press_switch()
    user.wait(1)
    assert user.did(Key) == [Key("space")]


def test_the_keyboard_has_every_key_that_the_sinks_have():
    def keys(page):
        assert len(page.entries) <= 8
        for entry in page.entries:
            yield from keys(entry) if isinstance(entry, Page) else [entry] * isinstance(entry, Key)

    assert sorted(key.name for key in keys(KEYBOARD)) == sorted({*CHARACTERS.lower(), *NAMED_KEYS})
