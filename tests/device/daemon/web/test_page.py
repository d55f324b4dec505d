"""The page in real Chromium. The rendered person looks wherever it really draws its target."""

import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from browser import chromium, chromium_path, open_kiosk, watch_until
from click.testing import CliRunner
from playwright.sync_api import expect
from waiting import PATIENCE_S, first, until

from foveal.calibration.routine.plan import LAYOUTS, VALIDATION_TARGETS
from foveal.cli.main import main
from foveal.device import Profile
from foveal.device.client import Client
from foveal.device.stream.messages import Marker, Notice

EXAMPLES = Path(__file__).parents[4] / "examples"
# Shortens the pauses that are there for reading. The targets keep the routine's own pace.
_HURRY = "{ const real = setInterval; window.setInterval = (action, ms) => real(action, ms / 5); }"

pytestmark = pytest.mark.skipif(not chromium_path(), reason="Chromium is not installed")
expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def kiosk(browser):
    """Opens a page. An exception in it fails the test."""
    errors = []

    def open_page(url, **options):
        page = open_kiosk(browser, url, _HURRY, **options)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not errors


def next_notice(client, kind):
    return first(client.messages(), lambda message: isinstance(message, Notice) and message.type == kind).body


def test_with_no_hands_ignoring_the_targets_fails_and_then_following_them_passes(
    kiosk, address, client, camera
):
    page = kiosk(address.url(start="true", targets="5"), size_px=(1024, 576), scaling=1.25)
    watch_until(page, None, "targets")
    page.evaluate("document.forms.choices.targets.value = 9")  # For the second try.
    assert not next_notice(client, "calibration")["passed"]
    expect(page.locator("#explanation")).to_contain_text("No profile has changed")
    assert not client.request("status")["profile"]["calibrated"]

    drawn = []
    watch_until(page, camera.person, "live", lambda step, *place: drawn.append(place))
    result = next_notice(client, "calibration")
    assert result["passed"], result["failure"]
    before_deg, after_deg = (result[when]["mean"]["accuracy_deg"] for when in ("before", "after"))
    assert after_deg < 0.6 * before_deg
    assert f"{after_deg:.1f}°" in page.text_content("#measures")
    for target in (*LAYOUTS[9], *VALIDATION_TARGETS):
        assert min(math.dist(target, place) for place in drawn) < 0.002

    camera.person.see(0.64, 0.8, 0)
    expect(page.locator("#tiles .looked-at")).to_have_text("K")
    loaded = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert all(url.startswith(address.url()) for url in loaded)


def test_unknown_screen_is_asked_for_and_escape_abandons_a_run(kiosk, serve):
    page = kiosk(serve(setup={}, token="a-token-of-the-tests").url(targets="pursuit"))
    page.click("#start")
    page.fill("[name=diagonal]", "24")
    assert [page.input_value(f"[name={side}]") for side in ("width", "height")] == ["531", "299"]
    page.locator("#card-slider").fill("0.5")
    card_share = page.locator("#card").bounding_box()["width"] / 1280
    assert 85.6 / card_share == pytest.approx(float(page.input_value("[name=width]")), abs=1)

    page.click("text=Use this size")
    watch_until(page, None, "targets")
    until(lambda: page.locator("#target").bounding_box()["x"] > 750)
    page.keyboard.press("Escape")
    expect(page.locator("#home")).to_be_visible()
    expect(page.locator("#saved")).to_be_hidden()


def test_names_and_messages_stay_text(kiosk, serve, camera, profile_folder):
    markup = "<img src=x id=injected>"
    camera.name = markup
    profile_folder.mkdir()
    (profile_folder / f"{markup}.foveal").write_bytes(b"damaged")
    page = kiosk(serve().url())
    expect(page.locator("#profiles b")).to_have_text(markup)
    expect(page.locator("#camera")).to_contain_text(markup)
    assert page.locator("#injected").count() == 0
    camera.plugged_in.clear()
    expect(page.locator("#warnings")).to_contain_text("fake camera")


def test_calibrate_command_starts_a_daemon_and_opens_the_page(kiosk, camera, monkeypatch, tmp_path):
    urls = []
    # It returns None, as if there were no browser and the user had to open the address.
    monkeypatch.setattr("webbrowser.open", urls.append)
    monkeypatch.setattr("foveal.device.daemon.core.open_source", lambda *_: camera.open())
    (tmp_path / "settings.toml").write_text('record = "gaze.csv"')
    flags = [
        "--config",
        tmp_path / "settings.toml",
        "--port",
        "0",
        "--screen-mm",
        "344x194",
        "--profile",
        "desk",
        "--targets",
        "1",
    ]
    with ThreadPoolExecutor() as pool:
        command = pool.submit(CliRunner().invoke, main, ["calibrate", *flags])
        page = kiosk(until(lambda: urls)[0], size_px=(640, 360))
        try:
            watch_until(page, camera.person, "live")
        finally:
            page.close()
        result = command.result()
    assert result.exit_code == 0, result.output
    assert not (tmp_path / "gaze.csv").exists(), "that recording is for `foveal run`"
    assert "Open that address yourself" in result.output
    assert "run `foveal calibrate`" not in result.output
    assert re.search(r"Saved the profile desk\. Accuracy: \d", result.output)
    assert Profile.load("desk").hardware.screen_px == (640, 360)


def test_example_page_and_javascript_client(kiosk, serve, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        address = serve(allow_origin=(origin,))
        example = (EXAMPLES / "gaze_dot.html").read_text().replace(":8765", f":{address.port}")
        (tmp_path / "index.html").write_text(example)
        page = kiosk(origin)
        expect(page.locator("#dot")).to_be_visible()
        site.shutdown()

    script = """async (url) => {
        const foveal = new (await import(url)).Foveal();
        const offsetS = await foveal.clockOffsetS();
        return foveal.mark("onset", performance.now() / 1000 + offsetS);
    }"""
    with Client(address.url(), PATIENCE_S) as client:
        before_s = client.request("clock")["time_s"]
        marked_s = page.evaluate(script, f"{address.url()}foveal.js")
        assert before_s - 0.1 < marked_s < client.request("clock")["time_s"] + 0.1
        assert first(client.messages(), lambda message: isinstance(message, Marker)) == Marker(
            marked_s, "onset"
        )


def test_touch_up_keeps_the_targets_and_the_saving_of_frames_that_were_asked_for(
    kiosk, address, client, camera
):
    assert client.calibrate(lambda _: None, targets=1, validation_targets=[], pace="slow")["passed"]
    next_notice(client, "calibration")
    page = kiosk(address.url(start="true", mode="touch-up", targets="5", save_frames="true"))
    watch_until(page, camera.person, "result")
    assert next_notice(client, "target")["count"] == 5
    assert next_notice(client, "calibration")["frames_folder"]


def test_javascript_client_cancels_a_run_whose_targets_it_cannot_show(kiosk, address, client):
    script = """async () => {
        globalThis.foveal = new (await import("/foveal.js")).Foveal();
        return foveal.calibrate(() => { throw new Error("no canvas"); }).catch((error) => error.message);
    }"""
    assert kiosk(address.url()).evaluate(script) == "no canvas"
    assert next_notice(client, "calibration")["cancelled"]
