"""Photographs each step of the page for the docs: python tests/support/make_screenshots.py FOLDER"""

import io
import os
import sys
import tempfile
import time
from pathlib import Path

from browser import chromium, open_kiosk, watch_until
from PIL import Image
from rendered_person import FakeCamera

from foveal.device.daemon.core import Daemon
from foveal.device.daemon.settings import Settings
from foveal.device.daemon.web.server import serving_in_background


def photograph(page, camera, folder):
    def save(name):
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        picture.quantize(192, dither=Image.Dither.NONE).save(
            folder / f"calibration-{name}.png", optimize=True
        )

    page.wait_for_selector("#check-light.fine")
    page.click("#change-size")
    page.fill("[name=width]", "344")
    save("screen")
    page.click("text=Use this size")
    page.wait_for_timeout(600)
    save("seat")
    page.click("#start")
    watch_until(page, camera.person, "ready")
    save("ready")
    watch_until(page, camera.person, "targets")
    save("target")
    watch_until(page, camera.person, "result")
    save("result")
    page.click("#next")
    camera.person.see(0.64, 0.8, time.perf_counter())
    page.wait_for_timeout(1500)
    save("live")


def main(folder):
    camera = FakeCamera()
    camera.name = "Rendered person"
    with tempfile.TemporaryDirectory() as profiles, chromium() as browser:
        os.environ["FOVEAL_PROFILES"] = profiles
        with serving_in_background(Daemon(Settings(port=0), camera.open)) as address:
            photograph(open_kiosk(browser, address.url()), camera, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
