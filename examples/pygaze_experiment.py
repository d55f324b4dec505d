"""A PyGaze experiment: a calibration, a drift check, and a wait for a fixation on a dot.

pip install python-pygaze pygame-ce lxml setuptools
foveal run --open-gaze 4242
python examples/pygaze_experiment.py
"""

import statistics

import setuptools  # noqa: F401  PyGaze imports distutils, which only this provides from Python 3.12 on.
from pygaze import settings

# PyGaze reads these as it is imported. An experiment usually keeps them in constants.py.
settings.DISPTYPE = "pygame"
settings.DISPSIZE, settings.SCREENSIZE, settings.SCREENDIST = (1920, 1080), (34.4, 19.4), 55.0

from pygaze._eyetracker.libopengaze import OpenGazeTracker, deg2pix  # noqa: E402
from pygaze.display import Display  # noqa: E402

# PyGaze's own limits, 2 degrees for drift and 1.5 for a fixation, are finer than a webcam's error.
DRIFT_DEG, FIXATION_DEG = 5.0, 3.0


class WebcamTracker(OpenGazeTracker):
    """PyGaze's Gazepoint tracker, with three things mended. Copy it into your experiment."""

    def __init__(self, display: Display, **options: object) -> None:
        super().__init__(display, **options)
        self.errdist, self.fixtresh = DRIFT_DEG, FIXATION_DEG
        # PyGaze sets these only at the end of a calibration, so they are missing after one that is skipped.
        pixels_per_cm = self.dispsize[0] / self.screensize[0]
        self.pxerrdist, self.pxfixtresh, self.pxspdtresh, self.pxacctresh, noise_px = (
            deg2pix(settings.SCREENDIST, angle_deg, pixels_per_cm)
            for angle_deg in (DRIFT_DEG, FIXATION_DEG, self.spdtresh / 1000, self.accthresh / 1000, 1.0)
        )
        self.pxdsttresh = (noise_px, noise_px)

    def calibrate(self) -> bool:
        try:
            return super().calibrate()
        except statistics.StatisticsError:  # No target was valid, and PyGaze took their mean.
            return False

    def sample(self) -> tuple[float, float]:
        # PyGaze scales "no gaze" to pixels, and then fails to know it.
        x, y = super().sample()
        return (-1, -1) if (-x, -y) == tuple(self.dispsize) else (x, y)


def run_trial(tracker: WebcamTracker) -> None:
    print("Drift check passed:", tracker.drift_correction(), flush=True)
    tracker.start_recording()
    tracker.log("trial 1")
    tracker.draw_drift_correction_target(1574, 389)
    while (fixation := tracker.wait_for_fixation_start()[1])[0] < 1270:
        pass
    print("Fixation at {:.0f} {:.0f}".format(*fixation), flush=True)
    tracker.stop_recording()


def main() -> None:
    display = Display()
    tracker = WebcamTracker(display, logfile="gaze")
    try:
        if tracker.calibrate():
            run_trial(tracker)
        else:
            print("Not calibrated.")
    finally:
        tracker.close()
        display.close()


if __name__ == "__main__":
    main()
