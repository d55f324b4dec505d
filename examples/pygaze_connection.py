"""Calibrates twice and records two trials, with PyGaze's Gazepoint connection and no window.

pip install python-pygaze lxml setuptools
foveal run --open-gaze 4242
python examples/pygaze_connection.py gaze.tsv
"""

import os
import sys
import time

import setuptools  # noqa: F401  PyGaze imports distutils, which only this provides from Python 3.12 on.
from pygaze._eyetracker.opengaze import OpenGazeTracker

TARGETS = [(0.5, 0.5), (0.06, 0.08), (0.94, 0.92), (0.06, 0.92), (0.94, 0.08)]


def draw(x: float, y: float) -> None:
    """A real program moves its dot here, on a window that fills the screen."""
    print(f"Look at {x} {y}", flush=True)


def calibrate(tracker: OpenGazeTracker) -> None:
    tracker.clear_calibration_result()
    tracker.calibrate_start(True)
    while (result := tracker.get_calibration_result()) is None:
        _, target = tracker.wait_for_calibration_point_start(timeout=0.1)
        if target:
            draw(*target)
    print(f"Calibrated on {sum(point['LV'] for point in result)} of {len(result)} targets")


tracker = OpenGazeTracker(port=int(os.environ.get("OPEN_GAZE_PORT", 4242)), logfile=sys.argv[1])
try:
    tracker.calibrate_delay(0.3)
    tracker.calibrate_timeout(0.6)
    tracker.calibrate_clear()
    for target in TARGETS:
        tracker.calibrate_addpoint(*target)

    for trial in (1, 2):
        calibrate(tracker)
        tracker.start_recording()
        tracker.log(f'trial {trial}: "a < b" & Zoë')
        time.sleep(0.3)
        print(f"Gaze {tracker.sample()}, pupil {tracker.pupil_size()}")
        tracker.stop_recording()
finally:
    tracker.close()
