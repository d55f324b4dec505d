"""Drives the daemon's page in Chromium, and lets a rendered person watch it in any browser."""

import math
import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright
from waiting import until

from foveal.device.stream.messages import Notice

_QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
STEP = 'document.querySelector(".step:not([hidden])")?.id'
_TARGET = """(() => {
    const box = document.querySelector("#targets:not([hidden]) .foveal-target")?.getBoundingClientRect();
    return box ? [(box.left + box.width / 2) / innerWidth, (box.top + box.height / 2) / innerHeight] : null;
})()"""


def chromium_path():
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    return os.environ.get("FOVEAL_CHROMIUM") or next(filter(None, found), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
        yield browser
        browser.close()


def new_kiosk(browser, size_px=(1280, 720), scaling=1.0, zoom=1, **options):
    """A blank page that fills its screen. As in Chromium, `zoom` shrinks the viewport and not the screen."""
    width, height = size_px
    page = browser.new_context(
        viewport={"width": width // zoom, "height": height // zoom},
        screen={"width": width, "height": height},
        device_scale_factor=scaling * zoom,
        **options,
    ).new_page()
    page.add_init_script(f"Object.assign(window, {{ outerWidth: {width}, outerHeight: {height} }})")
    return page


def open_kiosk(browser, url, first_script="", **display):
    page = new_kiosk(browser, **display)
    page.add_init_script(first_script)
    page.goto(url)
    return page


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class _Site(ThreadingHTTPServer):
    # A browser opens more connections at once than the default lets wait.
    request_queue_size = 64


@contextmanager
def serving_folder(folder):
    """Gives the origin of a plain web server on loopback."""
    with _Site(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}"
        finally:
            site.shutdown()


def look(page):
    """Where on the screen the target is really drawn, or None."""
    return page.evaluate(_TARGET)


def follow_the_run(page, press, person, client):
    """The result of a run at the manual pace. Each target must be drawn where the daemon says."""
    for message in client.messages():
        if isinstance(message, Notice) and message.type == "calibration":
            return message.body
        if isinstance(message, Notice) and message.type == "target":
            place = message.body["x"], message.body["y"]
            until(lambda place=place: math.dist(look(page) or (-1, -1), place) < 0.002)
            person.see(*place, 0)
            press(" ")
    raise AssertionError("the daemon has gone")
