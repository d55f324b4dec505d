"""What the page says and does in each state, in Chromium with a scripted daemon and simulated time."""

import pytest
from scripted_page import (
    EYES,
    OVER_LIMIT,
    PLUGGED_IN,
    SMALL_DISPLAYS,
    UNPLUGGED,
    WORSE,
    listed_screen,
    saved,
    tour,
)

UNKNOWN_SCREEN = {"origin": "assumed"}
_HIDE = """() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}"""
# What must be wholly on the screen, and not covered, as a step opens.
_OUT_OF_VIEW = """() => {
    const wanted = "h1, .said, .primary, .going-on, #map, #in-use, #recording, #warnings p, .doubt";
    return [...document.querySelectorAll(wanted)].filter((element) => {
        const { left, top, right, bottom, width, height } = element.getBoundingClientRect();
        if (!width || !height) return false;
        const points = [top + 2, bottom - 2].map((y) => document.elementFromPoint((left + right) / 2, y));
        return left < 0 || right > innerWidth || !points.every((found) => element.contains(found));
    }).map((element) => element.outerHTML);
}"""


@pytest.mark.parametrize("display", SMALL_DISPLAYS.values(), ids=SMALL_DISPLAYS)
def test_every_step_opens_on_its_verdict_is_announced_and_has_the_keyboard(scripted, display):
    page = scripted("Ben", screen=listed_screen(display), display=display)
    last_step = None
    for state in tour(page):
        assert not page.page.evaluate(_OUT_OF_VIEW), state
        if page.step not in (last_step, "targets") and state != "seat":
            assert page.text(".step:visible h1") in page.said, state
            assert page.step == "ready" or page.focused == page.text(".step:visible .primary"), state
        last_step = page.step


def test_keyboard_alone_names_sizes_calibrates_and_leaves(scripted):
    page = scripted(screen=UNKNOWN_SCREEN, start="true")
    page.press("Tab", "Tab")
    page.wait(15)
    assert page.step == "home", "a run must not start under somebody who is tabbing"
    page.page.keyboard.type("anna\n")
    page.wait_for("size", 0)
    page.press("Escape", "Enter")
    page.wait_for("size", 0)
    page.press("Enter")
    page.wait_for("targets")
    assert (page.runs[0]["profile"], page.runs[0]["screen_mm"]) == ("anna", [344, 194])
    page.daemon("finish")
    assert "Saved as “anna”" in page.said
    page.press("Tab")
    page.wait(15)
    assert (page.step, page.text("#result .going-on"), page.focused) == ("result", "", "Back")
    page.press("Enter")
    assert (page.step, page.focused) == ("home", "Calibrate")


@pytest.mark.parametrize("step", ["ready", "targets"])
def test_a_run_that_is_stopped_says_why_and_does_not_start_again(scripted, step):
    page = scripted(start="true")
    ways = {
        "You pressed Esc.": lambda: page.press("Escape"),
        "Ctrl-C was pressed.": lambda: page.daemon(
            "send", {"type": "cancel", "because": "Ctrl-C was pressed"}
        ),
        "The page was reloaded.": page.page.reload,
        "The page went out of sight.": lambda: page.page.evaluate(_HIDE),
    }
    for why, stop in ways.items():
        page.wait_for(step)
        stop()
        page.wait(8)
        assert (page.step, page.text("#explanation")) == ("result", f"{why} No profile has changed.")
        assert page.page.evaluate("daemon.running") is None
        page.press("Enter")


def test_leaving_full_screen_stops_a_run_unless_it_is_already_being_saved(scripted):
    page = scripted(start="true")
    page.wait_for("targets")
    page.set(isSaving=True)
    page.page.evaluate("window.outerHeight = 600; dispatchEvent(new Event('resize'))")
    assert page.requests("cancel")[0]["because"] == "the page left full screen"
    assert page.step == "targets"
    page.daemon("finish")
    assert page.text("#verdict") == "Calibrated"


@pytest.mark.parametrize(("was_saved", "truth"), [(False, "No profile has changed"), (True, "was saved")])
def test_a_lost_daemon_leaves_the_outcome_open_until_it_is_back(scripted, was_saved, truth):
    page = scripted("Ben", start="true", profile="Ben")
    page.wait_for("targets")
    page.daemon("stop")
    assert "unless the run was already being saved" in page.text("#explanation")
    if was_saved:
        page.daemon("save", "Ben")
    page.set(state="up")
    page.wait(2)
    assert truth in page.text("#explanation")
    assert truth in page.said
    assert not page.text("#warnings")


def test_with_no_hands_it_waits_for_the_camera_and_a_face_and_closes_by_gaze(scripted):
    page = scripted(start="true")
    page.wait_for("targets")
    page.daemon("change", {"camera": UNPLUGGED})
    assert page.text("#targets-note") == "Waiting for the camera."
    page.wait_for("result", 3)
    assert page.text("#explanation") == "The camera stopped sending pictures. No profile has changed."
    page.wait(15)
    assert (page.step, page.text("#warnings")) == ("home", UNPLUGGED["problem"])

    page.look(reason="no_face")
    page.daemon("change", {"camera": PLUGGED_IN})
    page.wait(12)
    assert (page.step, page.text("#warnings"), len(page.runs)) == ("home", "", 1)
    assert "No face is in view" in page.said
    page.look()
    page.wait_for("ready")
    page.look(reason="no_face")
    page.wait_for("home", 4)
    page.look()
    page.wait_for("targets")
    page.daemon("finish")
    page.wait_for("live")
    page.wait(0.25)

    page.look_at("Touch up")
    page.wait(1)
    page.look()
    page.wait(2)
    assert page.step == "live", "a glance presses nothing"
    page.look_at("Touch up")
    page.wait_for("targets")
    assert [run["mode"] for run in page.runs] == ["replace", "replace", "touch-up"]
    page.daemon("finish")
    page.wait_for("live")
    page.wait(3)
    assert page.step == "live", "a gaze that was there from the start presses nothing"
    page.look()
    page.wait(0.25)
    page.look_at("Close")
    page.wait(3)
    assert page.page.evaluate("daemon.pageHasClosed && !daemon.socket")


def test_a_run_starts_for_eyes_that_seem_closed_but_not_for_a_frozen_picture(scripted):
    page = scripted(start="true")
    page.look(reason="frozen")
    page.wait(12)
    assert (page.step, page.text(".poor span")) == ("home", "The camera's picture has frozen.")
    page.look(reason="blink")
    page.wait(5)
    assert (page.step, page.text(".poor span")) == ("home", "Your eyes seem closed.")
    page.wait_for("targets")


def test_with_no_hands_it_tries_the_suggested_eye_and_closes_after_three_failures(scripted):
    page = scripted(start="true")
    for suggested in ("left", None, None):
        page.wait_for("targets")
        page.daemon("finish", EYES | {"suggested_eye": suggested})
    page.wait(61)
    assert [run["eye"] for run in page.runs] == [None, "left", "left"]
    assert page.page.evaluate("daemon.pageHasClosed")
    assert "No profile has changed" in page.text("#question")


def test_with_no_hands_a_profile_is_named_before_it_is_replaced_and_a_reload_starts_nothing(scripted):
    page = scripted("Ben", start="true")
    page.wait_for("question")
    assert "Replace the profile “Ben”?" in page.said
    page.wait_for("targets")
    page.daemon("finish")
    page.wait_for("live")
    page.wait(61)
    assert page.page.evaluate("daemon.pageHasClosed"), "gaze may be too poor to press a button"
    page.page.reload()
    page.wait(15)
    assert (page.step, page.runs) == ("home", [])


def test_ctrl_c_stops_whatever_would_start_by_itself(scripted):
    for step in ("home", "question"):
        page = scripted("Ben", start="true")
        page.wait_for(step)
        page.daemon("send", {"type": "cancel", "because": "Ctrl-C was pressed"})
        assert "Ctrl-C was pressed" in page.said
        page.wait(15)
        assert (page.step, page.runs) == (step, [])


def test_ctrl_c_between_two_steps_is_not_missed(scripted):
    page = scripted(start="true")
    page.page.evaluate("""() => {
        const answer = daemon.answer.bind(daemon);
        daemon.answer = (request) => {
            if (request.dry_run) daemon.send({ type: "cancel", because: "Ctrl-C was pressed" });
            return answer(request);
        };
    }""")
    page.wait(8)
    assert (page.text("#explanation"), page.runs) == ("Ctrl-C was pressed. No profile has changed.", [])


def test_replacing_takes_a_second_choice_and_can_be_undone(scripted):
    page = scripted("Ben", "anna")
    assert "replaces “Ben”" in page.text("#profile-note")
    page.press("Enter", "Enter")
    assert (page.step, page.runs) == ("home", [])
    page.page.fill("[name=profile]", "anna")
    page.click("Calibrate")
    page.click("Replace “anna”")
    page.wait_for("targets")
    page.daemon("finish")
    assert "Saved as “anna”, in place of" in page.text("#explanation")
    page.click("Undo")
    assert page.requests("undo_profile") == [{"type": "undo_profile", "name": "anna"}]


def test_a_run_keeps_to_the_profile_that_it_named(scripted):
    page = scripted("anna", "default")
    page.page.fill("[name=profile]", "default")
    page.click("Touch up")
    assert "Touching up “default”" in page.said
    page.wait_for("targets")
    page.press("Escape", "Escape")
    page.page.fill("[name=profile]", "")
    page.click("Touch up")
    page.daemon("change", {"profile": {"name": "default"}})
    page.wait_for("targets")
    assert [run["profile"] for run in page.runs] == ["default", "anna"]


def test_a_touch_up_keeps_what_its_address_asks_for(scripted):
    page = scripted("Ben", start="true", mode="touch-up", targets="5", save_frames="true")
    page.wait_for("targets")
    assert page.runs[0].items() >= {"mode": "touch-up", "targets": 5, "save_frames": True}.items()


def test_choices_follow_the_folder(scripted):
    page = scripted("Ben")
    page.daemon("setProfiles", [saved("Ben", eye="left")])
    assert (page.page.input_value("[name=eye]"), page.text("#in-use")) == ("left", "Profile “Ben”, left eye")
    page.page.check("[name=add]")
    page.daemon("setProfiles", [], ["Ben"])
    assert not page.page.is_visible("#touch-up")
    page.page.select_option("[name=eye]", "right")
    page.click("Calibrate")
    page.wait_for("targets")
    assert (page.runs[0]["mode"], page.runs[0]["eye"]) == ("replace", "right")


def test_a_worse_run_is_not_kept_unless_somebody_says_so(scripted):
    page = scripted("Ben", start="true", profile="Ben")
    page.wait_for("targets", 6)
    page.daemon("finish", WORSE)
    page.wait_for("live")
    assert not page.requests("keep_calibration")


@pytest.mark.parametrize(("outcome", "verdict"), [({}, "The check passed"), (OVER_LIMIT, "failed the check")])
def test_a_check_leads_to_no_other_run(scripted, outcome, verdict):
    page = scripted("Ben", start="true", mode="check", limit_deg="4.0")
    page.wait_for("targets")
    page.daemon("finish", outcome | {"before": None})
    assert verdict in page.said
    page.wait(61)
    assert [(run["mode"], run["limit_deg"]) for run in page.runs] == [("check", 4)]
    assert page.page.evaluate("daemon.pageHasClosed")


@pytest.mark.parametrize(("size_px", "size_mm"), [((800, 480), [154, 86]), ((1440, 900), [344, 194])])
def test_a_given_size_of_a_slightly_other_shape_is_used_with_a_word(scripted, size_px, size_mm):
    page = scripted(screen={"size_mm": size_mm}, display={"size_px": size_px}, start="true")
    page.wait_for("ready")
    assert "is not the shape of this screen" in page.said
    page.wait_for("targets")
    assert page.runs[0]["screen_mm"] == size_mm


@pytest.mark.parametrize(("given", "doubt"), [("344x149", "not the shape"), ("73x41", "in millimetres?")])
def test_a_given_size_that_must_be_wrong_is_questioned(scripted, given, doubt):
    page = scripted(screen=UNKNOWN_SCREEN, start="true", screen_mm=given)
    page.wait(15)
    assert doubt in page.text("#result:visible")
    assert "Closing in" in page.text("#result .going-on")
    page.press("Enter")
    assert doubt in page.text("#question:visible")
    page.click("It is right")
    page.wait_for("targets")


def test_size_form_reaches_any_screen_and_questions_a_slip(scripted):
    page = scripted(screen=UNKNOWN_SCREEN)
    page.click("Change")
    form = page.page

    def size_mm():
        return [float(form.input_value(f"[name={side}]")) for side in ("width", "height")]

    form.fill("[name=diagonal]", "24")
    assert size_mm() == [531, 299]
    for end, inches in (("0", 85), ("1", 4)):
        form.locator("[type=range]").fill(end)
        assert float(form.input_value("[name=diagonal]")) == pytest.approx(inches, abs=1)
        assert 85.6 * 1280 / form.locator(".card").bounding_box()["width"] == pytest.approx(
            size_mm()[0], abs=1
        )

    form.fill("[name=height]", "149")
    form.fill("[name=width]", "531")
    page.press("Enter")
    assert (page.step, size_mm()) == ("size", [531, 149])
    assert "suggest 531 × 299 mm" in page.text(".doubt")  # noqa: RUF001
    form.fill("[name=height]", "299")
    page.press("Enter")
    page.page.reload()
    page.wait(0.25)
    page.click("Try it")
    assert "still for a screen of 344" in page.text("#live-note")


def test_a_profile_made_on_this_screen_keeps_its_size_whatever_the_shape(scripted):
    page = scripted("Ben", screen={"origin": "profile", "size_mm": [154, 77]})
    assert "not known" in page.text("#screen-summary")
    page.daemon("change", {"profile": {"hardware": {"screen_px": [1280, 720]}}})
    assert "77 mm, from the profile" in page.text("#screen-summary")


def test_live_dot_fades_and_says_why(scripted):
    page = scripted("Ben")
    page.click("Try it")

    def seen_after(seconds):
        page.wait(seconds)
        return page.page.get_attribute("#gaze", "class"), page.text("#live-note")

    lit = seen_after(0.25)
    assert lit[0] == "lit"
    page.look(reason="blink")
    assert seen_after(0.25) == lit, "a blink is not worth a flicker"
    troubles = {
        "Your eyes seem closed.": {"reason": "blink"},
        "Your gaze is below the screen.": {"smooth_y": 1.3},
        "You are looking at another screen.": {"screen": 1},
        "The camera's picture has frozen.": {"reason": "frozen"},
        "There is no gaze (from_a_later_release).": {"reason": "from_a_later_release"},
    }
    for why, sample in troubles.items():
        page.look(**sample)
        assert seen_after(1) == ("faded", why)
        assert page.said.endswith(why)
        assert not page.page.is_visible(".looked-at")

    page.look()
    for silent_s in (2.5, 11):
        assert seen_after(0.25) == lit
        page.set(state="silent")
        assert seen_after(silent_s) == ("faded", "Waiting for Foveal.")
        assert page.text("#warnings") == "Foveal has stopped answering."
        page.set(state="up")
        assert seen_after(2) == lit
        assert (page.text("#warnings"), page.text("#in-use")) == ("", "Profile “Ben”")


def test_bar_names_the_profile_its_warnings_and_the_recording(scripted):
    page = scripted()
    page.click("Try it")

    def bar_after(**change):
        page.daemon("change", change)
        return [page.text(part) for part in ("#in-use", "#warnings", "#recording")]

    assert bar_after() == ["Profile “default”: not calibrated", "", "Not recording"]
    page.daemon("save", "anna")
    assert bar_after(profile={"fits": False, "warnings": ["Odd."]}, recording={"path": "/a/b.csv"}) == [
        "Profile “anna”: does not fit",
        "Odd.",
        "Recording b.csv",
    ]
    fits = {"fits": True, "warnings": []}
    assert bar_after(profile=fits, recording={"problem": "Full."})[1:] == ["Full.", "Recording failed: b.csv"]
    assert bar_after(recording=None)[1:] == ["", "Recording ended: b.csv"]


@pytest.mark.parametrize(
    ("device", "advice"),
    [
        ({}, "Press F11"),
        ({"user_agent": "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)"}, "Control-Command-F"),
        ({"has_touch": True, "is_mobile": True}, "in the browser's menu"),
    ],
)
def test_advice_on_filling_the_screen_suits_the_device(scripted, device, advice):
    page = scripted(display=device)
    page.page.evaluate("window.outerHeight = 600; delete Element.prototype.requestFullscreen")
    page.click("Calibrate")
    assert advice in page.text("#home-problem")
