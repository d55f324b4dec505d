import pytest
from browser import chromium, chromium_path, open_kiosk, serving_folder
from playwright.sync_api import expect
from scripted_page import PAGE_FOLDER, ScriptedPage
from waiting import PATIENCE_S

# Shortens the pauses that are there for reading. The targets keep the routine's own pace.
_HURRY = """{
    const real = setInterval;
    window.setInterval = (action, ms) => real(action, ms === 1000 ? 200 : ms);
}"""

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def errors(browser):
    """An exception in a page fails the test."""
    errors = []
    yield errors
    for context in browser.contexts:
        context.close()
    assert not errors


@pytest.fixture
def kiosk(browser, errors):
    """Opens a page that fills its screen."""

    def open_page(url, **display):
        page = open_kiosk(browser, url, _HURRY, **display)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    return open_page


@pytest.fixture(scope="module")
def page_origin():
    with serving_folder(PAGE_FOLDER) as origin:
        yield origin


@pytest.fixture
def scripted(browser, page_origin, errors):
    """Opens the page with a scripted daemon, in simulated time."""

    def open_page(*names, **options):
        page = ScriptedPage(browser, page_origin, names, **options)
        page.page.on("pageerror", lambda error: errors.append(error))
        return page

    return open_page
