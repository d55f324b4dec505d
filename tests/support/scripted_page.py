"""The page in Chromium with a scripted daemon and a clock that moves only when it is told to."""

import json
import random
from pathlib import Path
from urllib.parse import urlencode

from browser import STEP, new_kiosk

from foveal.calibration.routine.plan import VALIDATION_TARGETS
from foveal.device.daemon import web

PAGE_FOLDER = Path(web.__file__).with_name("page")
_DAEMON = Path(__file__).with_name("scripted_daemon.js").read_text("utf-8")

SUMMARY = {
    "time_unix_s": 1_790_000_000,
    "eye": "both",
    "hardware": {"screen_px": None},
    "validation": {"accuracy_deg": 1.2},
}
STATUS = {
    "problem": None,
    "camera": {"state": "running", "problem": None, "name": "Scripted camera", "frame_px": [640, 480]},
    "profile": {"name": "default", "calibrated": False, "fits": True, "warnings": []},
    "screen": {"size_mm": [344, 194], "origin": "settings", "listed_mm": []},
    "recording": None,
    "calibrating": False,
    "profiles_stamp": 1,
}
SAMPLE = {"reason": None, "smooth_x": 0.4, "smooth_y": 0.45, "error_mm": 20, "screen": 0}
SEATING = {
    "distance_mm": 550,
    "frame_px": [640, 480],
    "eyes_px": [[290, 240], [350, 240]],
    "advice": {"position": None, "light": None, "glare": None},
}


def quality(accuracy_deg):
    mean = {"accuracy_deg": accuracy_deg, "rms_s2s_deg": 0.4, "std_deg": 0.5, "data_loss": 0.02}
    noise = random.Random(0)
    targets = [
        {
            "target": target,
            "points": [[noise.gauss(side + accuracy_deg / 50, 0.01) for side in target] for _ in range(8)],
            "measures": mean,
        }
        for target in VALIDATION_TARGETS
    ]
    return {"mean": mean, "targets": targets}


PASSED = {
    "failure": None,
    "cause": None,
    "before": quality(4.0),
    "after": quality(1.2),
    "screen_mm": [344, 194],
    "distance_mm": 550,
    "drift_deg": 1.5,
    "limit_deg": 4,
    "suggested_eye": None,
    "frames_folder": None,
    "frames_problem": None,
}
EYES = {"cause": "eyes", "failure": "the eyes did not follow the targets: look at each one", "after": None}
WORSE = {
    "cause": "worse",
    "failure": "the new calibration was 2.4 degrees off, and the saved one only 0.4",
    "before": quality(0.4),
    "after": quality(2.4),
}
OVER_LIMIT = {
    "cause": "limit",
    "failure": "the gaze was 5.2 degrees from the targets, over the limit of 4",
    "before": None,
    "after": quality(5.2),
}
UNPLUGGED = {"state": "unavailable", "problem": "The camera was unplugged."}
PLUGGED_IN = {"state": "running", "problem": None}
SMALL_DISPLAYS = {"zoom-200": {"size_px": (1366, 768), "zoom": 2}, "800x480": {"size_px": (800, 480)}}


def listed_screen(display):
    width, height = display["size_px"]
    return {"origin": "system", "listed_mm": [[344, 344 * height / width]]}


def saved(name, **facts):
    return SUMMARY | {"name": name, "can_undo": False} | facts


class ScriptedPage:
    """The first of `names` is the profile in use. `query` goes into the address."""

    def __init__(self, browser, origin, names=(), screen=None, display=None, **query):
        status = STATUS | {"screen": STATUS["screen"] | (screen or {})}
        if names:
            status["profile"] = STATUS["profile"] | SUMMARY | {"name": names[0], "calibrated": True}
        start = {"status": status, "profiles": [saved(name) for name in names], "deleted": []}
        start |= {"sample": SAMPLE, "seating": SEATING, "summary": saved(""), "passedResult": PASSED}
        self.page = new_kiosk(browser, **display or {})
        self.page.clock.install(time=0)
        self.page.clock.pause_at(3600)
        self.page.add_init_script(f"{{ const START = {json.dumps(start)};\n{_DAEMON} }}")
        self.page.goto(f"{origin}/?{urlencode(query)}")
        self.wait(0.25)

    def wait(self, seconds):
        self.page.clock.run_for(round(1000 * seconds))

    def wait_for(self, step, most_s=20):
        for _ in range(most_s + 1):
            if self.step == step:
                return
            self.wait(1)
        raise AssertionError(f"there was no step {step}: {self.text()}")

    def daemon(self, method, *arguments):
        self.page.evaluate("([method, given]) => daemon[method](...given)", [method, list(arguments)])

    def set(self, **fields):
        self.page.evaluate("(fields) => void Object.assign(daemon, fields)", fields)

    def look(self, **fields):
        self.set(sample=SAMPLE | fields)

    def look_at(self, label):
        box = self.button(label).bounding_box()
        width, height = self.page.evaluate("[innerWidth, innerHeight]")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.look(smooth_x=x / width, smooth_y=y / height)

    def button(self, label):
        return self.page.get_by_role("button", name=label).first

    def click(self, label):
        self.button(label).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def text(self, selector="body"):
        return self.page.inner_text(selector)

    def requests(self, kind):
        return [each for each in self.page.evaluate("daemon.requests") if each["type"] == kind]

    @property
    def runs(self):
        return [each for each in self.requests("calibrate") if not each.get("dry_run")]

    @property
    def step(self):
        return self.page.evaluate(STEP)

    @property
    def said(self):
        """What a screen reader has lately been given to say."""
        return self.page.text_content("#announcer")

    @property
    def focused(self):
        return self.page.evaluate("document.activeElement.innerText")


def tour(page):
    """Leads a page that has the profile Ben through every state, and gives each one's name while it shows."""

    def run(label, outcome):
        page.click(label)
        if page.step == "question":
            page.click("Replace")
        page.wait_for("targets")
        page.daemon("finish", outcome)

    yield "seat"
    page.click("Change")
    yield "screen"
    page.page.fill("[name=height]", "149")
    yield "screen-doubted"
    page.click("Back")
    page.click("Calibrate")
    yield "replace"
    page.click("Replace")
    yield "ready"
    page.wait_for("targets")
    yield "target"
    page.press("Escape")
    yield "stopped"
    run("Try again", EYES | {"suggested_eye": "left"})
    yield "failed"
    run("Try again", WORSE)
    yield "worse"
    page.click("Use the new one")
    yield "result"
    page.click("Try it")
    page.wait(0.25)
    yield "live"
    page.look(reason="blink")
    page.wait(1)
    yield "live-eyes-closed"
    page.look()
    page.click("Done")
    run("Check", OVER_LIMIT)
    yield "check-failed"
    page.click("Back")
    others = [saved("Anna (copy)", eye="left", can_undo=True), {"name": "old", "error": "it is damaged"}]
    page.daemon("setProfiles", [saved("Ben"), *others, *(saved(f"p0{n}") for n in range(4))], ["guest"])
    page.click("Saved profiles")
    yield "profiles"
    page.click("Delete…: Ben")
    yield "delete"
    page.press("Escape", "Escape")
    warning = "The profile was made with the camera Integrated Camera, not Scripted camera."
    recording = {"path": "/recordings/session-1.csv", "problem": None}
    page.daemon("change", {"profile": {"fits": False, "warnings": [warning]}, "recording": recording})
    run("Touch up", EYES)
    yield "failed-with-warning"
    page.click("Back")
    page.daemon("change", {"camera": UNPLUGGED})
    page.wait(1)
    yield "no-camera"
    page.daemon("stop")
    page.wait(2)
    yield "no-daemon"
