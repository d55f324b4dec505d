"""Photographs the page: python tests/support/make_screenshots.py FOLDER [--every-state]

The docs' pictures are of a real run with the rendered person. With --every-state it takes each scripted state
instead, at each size that the page must suit.
"""

import io
import os
import sys
import tempfile
from pathlib import Path

from browser import chromium, follow_the_run, open_kiosk, serving_folder
from PIL import Image
from rendered_person import SETUP, FakeCamera
from scripted_page import PAGE_FOLDER, SMALL_DISPLAYS, ScriptedPage, listed_screen, tour
from waiting import PATIENCE_S

from foveal.device.client import Client
from foveal.device.daemon.core import Daemon
from foveal.device.daemon.settings import Settings
from foveal.device.daemon.web.server import serving_in_background


def save(page, path):
    picture = Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
    picture.quantize(192, dither=Image.Dither.NONE).save(path, optimize=True)


def photograph_a_run(browser, folder):
    camera = FakeCamera()
    camera.name = "Rendered person"
    with tempfile.TemporaryDirectory() as profiles:
        os.environ["FOVEAL_PROFILES"] = profiles
        daemon = Daemon(Settings(port=0, setup={"screen_mm": SETUP.screen_mm}), camera.open)
        with serving_in_background(daemon) as address, Client(address.url(), PATIENCE_S) as client:
            page = open_kiosk(browser, address.url(profile="desk"))
            page.wait_for_selector(".foveal-seating .fine")
            page.wait_for_selector('.eye[ry="0.13"]')
            save(page, folder / "calibration-seat.png")
            page.select_option("[name=pace]", "manual")
            page.click("#start")
            follow_the_run(page, page.keyboard.press, camera.person, client)
            page.wait_for_selector("#result")
            save(page, folder / "calibration-result.png")
            page.keyboard.press("Enter")
            camera.person.see(0.36, 0.2, 0)
            page.wait_for_timeout(1500)
            save(page, folder / "calibration-live.png")


def photograph_every_state(browser, folder):
    with serving_folder(PAGE_FOLDER) as origin:
        for name, display in ({"laptop": {"size_px": (1366, 768)}} | SMALL_DISPLAYS).items():
            page = ScriptedPage(browser, origin, ["Ben"], listed_screen(display), display)
            for state in tour(page):
                save(page.page, folder / f"{name}-{state}.png")


if __name__ == "__main__":
    with chromium() as browser:
        photograph = photograph_every_state if "--every-state" in sys.argv else photograph_a_run
        photograph(browser, Path(sys.argv[1]))
