"""foveal.js and its example, in Chromium with a real daemon."""

from pathlib import Path

import pytest
from browser import serving_folder
from playwright.sync_api import expect
from waiting import first

from foveal.device.stream.messages import Marker, Notice

EXAMPLE = Path(__file__).parents[4] / "examples/gaze_dot.html"
TOKEN = "a-token-of-the-tests"


@pytest.fixture
def site(tmp_path):
    with serving_folder(tmp_path) as origin:
        yield origin


def with_client(page, script):
    return page.evaluate(
        f"async () => {{ const foveal = new (await import('/foveal.js')).Foveal(); {script} }}"
    )


def test_example_shows_a_dot_or_says_why_not(kiosk, serve, site, tmp_path):
    allowing, refusing = serve(allow_origin=(site,), token=TOKEN), serve()
    for name, address in (("allowed", allowing), ("refused", refusing)):
        (tmp_path / f"{name}.html").write_text(EXAMPLE.read_text().replace(":8765", f":{address.port}"))
    page = kiosk(f"{site}/allowed.html?token={TOKEN}")
    expect(page.locator("#dot")).to_be_visible()
    fetch = "([url, token]) => fetch(url, {headers: {Authorization: `Bearer ${token}`}}).then(({ok}) => ok)"
    assert page.evaluate(fetch, [f"http://127.0.0.1:{allowing.port}/api/status", TOKEN])

    first_sample = """async ([from, to]) => {
        const { Foveal } = await import(`http://127.0.0.1:${from}/foveal.js`);
        const foveal = new Foveal({ url: `http://127.0.0.1:${to}` });
        return new Promise((resolve) => foveal.on("close", resolve)).finally(() => foveal.close());
    }"""
    for address, problem in ((allowing, "token is missing or wrong"), (refusing, f"--allow-origin {site}")):
        told = page.evaluate(first_sample, [allowing.port, address.port])
        assert told["reason"] == "refused"
        assert problem in told["problem"]

    page.goto(f"{site}/allowed.html?token=wrong")
    expect(page.locator("#note")).to_contain_text("token is missing or wrong")
    page.goto(f"{site}/refused.html")
    expect(page.locator("#note")).to_contain_text(f"--allow-origin {site}")


def test_marker_takes_the_pages_time_and_refuses_one_that_is_no_number(kiosk, address, client):
    page = kiosk(address.url())
    refusal = with_client(page, "return foveal.mark('never', NaN).catch((error) => error.message);")
    assert refusal == "time_s must be a number, not NaN."
    before_s = client.request("clock")["time_s"]
    marking = """const offsetS = await foveal.clockOffsetS();
        return foveal.mark("onset", performance.now() / 1000 + offsetS);"""
    marked_s = with_client(page, marking)
    assert before_s - 0.1 < marked_s < client.request("clock")["time_s"] + 0.1
    assert first(client.messages(), lambda message: isinstance(message, Marker)) == Marker(marked_s, "onset")


def test_a_run_is_cancelled_by_a_signal_or_when_its_targets_cannot_be_shown(kiosk, address, client):
    page = kiosk(address.url())
    by_signal = """const stop = new AbortController();
        const show = () => stop.abort("a break is due");
        return foveal.calibrate(show, {pace: "manual"}, {signal: stop.signal});"""
    assert with_client(page, by_signal)["failure"] == "a break is due"
    by_error = """const fail = () => { throw new Error("no canvas"); };
        return foveal.calibrate(fail, {pace: "manual"}).catch((error) => error.message);"""
    assert with_client(page, by_error) == "no canvas"
    for _ in range(2):
        result = first(
            client.messages(), lambda each: isinstance(each, Notice) and each.type == "calibration"
        )
        assert result.body["cancelled"]
