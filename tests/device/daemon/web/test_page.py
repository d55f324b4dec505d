"""The page with a real daemon. The rendered person looks wherever the page really draws its target.

The runs go at the manual pace, so that each target waits for its onlooker however loaded the machine is.
"""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
import scripted_page
from browser import STEP, follow_the_run, look
from click.testing import CliRunner
from firefox import ENTER, firefox, firefox_path
from playwright.sync_api import expect
from waiting import PATIENCE_S, until

from foveal.cli.main import main
from foveal.device import Profile
from foveal.device.client import Client


def assert_has_the_fields(real, scripted):
    for name, value in scripted.items():
        assert name in real
        if isinstance(value, dict) and real[name] is not None:
            assert_has_the_fields(real[name], value)


def test_calibrate_command_opens_the_page_and_ends_when_gaze_closes_it(kiosk, camera, monkeypatch, tmp_path):
    urls = []
    # It returns None, as if there were no browser and the user had to open the address.
    monkeypatch.setattr("webbrowser.open", urls.append)
    monkeypatch.setattr("foveal.device.daemon.core.open_source", lambda *_, **__: camera.open())
    (tmp_path / "settings.toml").write_text('record = "gaze.csv"')
    flags = "--port 0 --screen-mm 344x194 --profile desk --targets 5 --pace manual --save-frames"
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with ThreadPoolExecutor() as pool:
        command = pool.submit(
            CliRunner().invoke, main, ["calibrate", "--config", tmp_path / "settings.toml", *flags.split()]
        )
        url = until(lambda: urls)[0]
        with Client(url, PATIENCE_S) as client:
            page = kiosk(url, size_px=(1024, 576), scaling=1.25)
            try:
                result = follow_the_run(page, page.keyboard.press, camera.person, client)
                assert result["passed"], result["failure"]
                camera.person.see(0.36, 0.2, 0)
                expect(page.locator(".looked-at")).to_have_text("B")
                shown = page.text_content("#measures")
                loaded = page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
                camera.person.see(0.94, 0.92, 0)
                expect(page.locator("#asked")).to_have_text("Finished")
            except BaseException:
                page.close()
                raise
        ended = command.result(PATIENCE_S)

    before_deg, after_deg = (result[when]["mean"]["accuracy_deg"] for when in ("before", "after"))
    assert after_deg < 0.6 * before_deg
    assert f"{after_deg:.1f}°" in shown
    assert result["frames_folder"]
    assert all(each.startswith(url.partition("?")[0]) for each in loaded)
    assert_has_the_fields(result, scripted_page.PASSED)
    assert ended.exit_code == 0, ended.output
    assert not (tmp_path / "gaze.csv").exists(), "that recording is for `foveal run`"
    assert "Open that address yourself" in ended.output
    assert "run `foveal calibrate`" not in ended.output
    assert re.search(r"Saved the profile desk\. Accuracy: \d", ended.output)
    assert Profile.load("desk").hardware.screen_px == (1024, 576)


@pytest.mark.skipif(not firefox_path(), reason="Firefox is not installed")
def test_main_path_in_firefox_by_keyboard(serve, camera, tmp_path):
    address = serve(setup={}, token="a-token-of-the-tests")
    with Client(address.url(), 2 * PATIENCE_S) as client, firefox(tmp_path) as tab:
        tab.goto(address.url(targets="1", pace="manual"))
        until(lambda: tab.evaluate("document.activeElement.ariaDisabled === 'false'"))
        tab.press(ENTER)
        until(lambda: tab.evaluate(STEP) == "size")
        assert tab.evaluate("Boolean(document.fullscreenElement)")
        tab.press(ENTER)
        result = follow_the_run(tab, tab.press, camera.person, client)
        assert result["passed"], result["failure"]
        until(lambda: tab.evaluate("document.getElementById('verdict').textContent") == "Calibrated")
        tab.press(ENTER)
        camera.person.see(0.36, 0.2, 0)
        until(lambda: tab.evaluate("document.querySelector('.looked-at')?.textContent") == "B")


@pytest.fixture
def anna(client, profile_folder):
    """The file of the profile in use."""
    result = client.calibrate(lambda _: None, targets=1, validation_targets=[], pace="slow", profile="anna")
    assert result["passed"], result["failure"]
    return profile_folder / "anna.foveal"


def test_profiles_are_used_deleted_brought_back_and_erased(kiosk, address, client, anna):
    page = kiosk(address.url())
    copy = shutil.copy(anna, anna.with_stem("Anna (copy)"))
    page.click("#open-profiles")

    def press(*labels):
        for label in labels:
            page.get_by_role("button", name=label, exact=True).click()

    press("Use: Anna (copy)")
    expect(page.locator("#in-use")).to_have_text("Profile “Anna (copy)”")
    page.get_by_role("button", name="Delete…: Anna (copy)").dblclick()
    press("Keep it")
    assert copy.exists()
    press("Delete…: Anna (copy)", "Delete")
    expect(page.locator("#in-use")).to_contain_text("not calibrated")
    press("Bring back: Anna (copy)")
    expect(page.locator("#in-use")).to_have_text("Profile “Anna (copy)”")
    press("Delete…: Anna (copy)", "Erase for good…", "Erase for good")
    expect(page.locator("#profile-list b")).to_have_text(["anna"])
    assert not list(anna.parent.glob("*copy*"))

    client.request("use_profile", name="anna")
    assert_has_the_fields(client.request("status"), scripted_page.STATUS)
    assert_has_the_fields(client.request("profiles")["profiles"][0], scripted_page.saved("anna"))
    assert_has_the_fields(asdict(next(client.samples())), scripted_page.SAMPLE)
    anna.unlink()
    expect(page.locator("#profile-list li")).to_have_count(0)


def test_refusals_come_before_the_countdown_and_names_stay_text(kiosk, serve, camera, profile_folder):
    markup = "<img src=x id=injected>"
    camera.name = markup
    profile_folder.mkdir()
    (profile_folder / f"{markup}.foveal").write_bytes(b"damaged")
    address = serve()
    page = kiosk(address.url(start="true", targets="7"))
    expect(page.locator("#explanation")).to_contain_text("Targets must be 1, 5")
    page.keyboard.press("Enter")
    page.select_option("[name=targets]", "pursuit")
    page.fill("[name=profile]", "a/b")
    page.click("#start")
    expect(page.locator("#home-problem")).to_contain_text("cannot name a profile")
    assert not page.text_content("#countdown")

    page.fill("[name=profile]", "")
    page.click("#start")
    until(lambda: (look(page) or [0])[0] > 0.6)  # The moving dot moves.
    page.keyboard.press("Escape")
    expect(page.locator("#explanation")).to_have_text("You pressed Esc. No profile has changed.")
    page.keyboard.press("Escape")
    expect(page.locator("#camera")).to_contain_text(markup)
    page.click("#open-profiles")
    expect(page.locator("#profile-list b")).to_have_text(markup)
    assert page.locator("#injected").count() == 0
    camera.plugged_in.clear()
    expect(page.locator("#warnings")).to_contain_text("fake camera")
