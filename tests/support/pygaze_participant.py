"""Runs examples/pygaze_experiment.py on SDL's dummy screen, presses its keys, and prints where it draws dots.

Usage: pygaze_participant.py PORT HASTE KEY..., with the keys in the order in which the experiment waits for
them. PyGaze's own calibration takes 23 s, most of it for an animation, so its clock runs HASTE times as fast.
"""

import os
import runpy
import sys
import time
from pathlib import Path

os.environ |= {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
experiment = runpy.run_path(str(Path(__file__).parents[2] / "examples/pygaze_experiment.py"))

from pygaze._eyetracker import libopengaze  # noqa: E402  The experiment has chosen the display by now.

port, haste, keys = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]


class Connection(libopengaze.OpenGaze):
    def __init__(self, **options):
        super().__init__(**options | {"port": port})

    def calibrate_delay(self, duration):
        return super().calibrate_delay(duration / haste)

    def calibrate_timeout(self, duration):
        return super().calibrate_timeout(2.4 * duration / haste)


class Keyboard:
    def __init__(self, **_):
        pass

    def get_key(self, keylist=None, timeout=None, flush=False):
        if keylist == ["q"]:
            time.sleep(0.02)
            return None, 0
        time.sleep(0.5)
        # At the drift check, Space is pressed until it passes.
        return keys.pop(0) if keylist else "space", 0


def watched(draw):
    def draw_and_tell(screen, **options):
        # The results of a calibration are drawn as coloured dots, and are not for looking at.
        if options.get("r") == 3 or options.get("diameter") == 12:
            print("Look at", *options["pos"], flush=True)
        draw(screen, **options)

    return draw_and_tell


def wait_and_tell(tracker):
    time_ms, place = wait_for_fixation(tracker)
    print("Waited for", *place, flush=True)
    time.sleep(0.1)
    return time_ms, place


wait_for_fixation = libopengaze.OpenGazeTracker.wait_for_fixation_start
libopengaze.OpenGazeTracker.wait_for_fixation_start = wait_and_tell
screen_class = type(libopengaze.Screen())
screen_class.draw_circle = watched(screen_class.draw_circle)
screen_class.draw_fixation = watched(screen_class.draw_fixation)
libopengaze.OpenGaze, libopengaze.Keyboard = Connection, Keyboard
libopengaze.clock.get_time = lambda: haste * 1000 * time.perf_counter()
experiment["main"]()
