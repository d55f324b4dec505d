import cmath
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_user import DESK, TAB, ScriptedUser, tile

from foveal.calibration.geometry import Setup
from foveal.device.pointer.actions import Button, Calibrate, Click, Key, Learn, Move, Scroll
from foveal.device.pointer.box import Box
from foveal.device.pointer.choices import Choices
from foveal.device.pointer.desk import Desk
from foveal.device.pointer.logic.machine import Pointer
from foveal.device.pointer.logic.pages import KEYBOARD, MENU, Command, Page
from foveal.device.pointer.logic.senses import UPRIGHT
from foveal.device.pointer.scene import Dot, Magnified, Ring, Tile
from foveal.device.pointer.sinks.keys import CHARACTERS, NAMED_KEYS
from foveal.device.stream.messages import Notice

PLACE, ELSEWHERE = 100 + 60j, 220 + 130j


class Rig(ScriptedUser):
    def __init__(self, desk=DESK, axes=UPRIGHT, rate_hz=30, roll=1, **choices):
        self.pointer, self.actions, self.desk = Pointer(desk, Choices(**choices), axes), [], desk
        super().__init__(lambda sample: self.actions.extend(self.pointer.hear(sample)), desk, rate_hz, roll)
        self.wait(0.5)

    def did(self, *kinds):
        return [action for action in self.actions if isinstance(action, kinds)]

    def shapes(self, kind):
        return [shape for shape in self.pointer.scene() if isinstance(shape, kind)]

    @property
    def texts(self):
        return [shape.text for shape in self.shapes(Tile)]

    @property
    def cursor(self):
        move = self.did(Move)[-1]
        return complex(move.x, move.y) * self.desk.mm_per_px

    def tell(self, kind, **body):
        self.actions += self.pointer.hear(Notice(kind, body))

    def pick(self, *numbers):
        for number in numbers:
            self.look(tile(number), 1.35)

    def choose(self, command):
        self.point_at(TAB)
        self.pick(MENU.entries.index(command))

    def zoom_to(self, place, error_mm=0j, press=False, gain_down=1.0, looks=13):
        """Look at the place wherever it is shown, or past the edge, until the zoom has ended."""
        for _ in range(looks):
            shown = place
            for picture in self.shapes(Magnified):
                shown = picture.box.grown(40).nearest(picture.box.at(*picture.source.fractions(place)))
            shown -= 1j * (1 - gain_down) * (shown - self.desk.screens[0].centre).imag
            self.look(shown + error_mm, 0.7 if press else 1.5)
            if press:
                self.pointer.press_switch()
                self.wait(0.1)
            if not self.shapes(Magnified):
                return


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
