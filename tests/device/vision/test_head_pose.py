"""The head and the eyes are told apart, on the rendered person."""

import numpy as np
from rendered_person import OPEN_FRAMES, SETUP, pictures

from foveal.calibration.routine.plan import HEAD_TURNS, LAYOUTS
from foveal.device import Tracker


def test_moving_only_the_eyes_does_not_move_the_head():
    tracker = Tracker(setup=SETUP)
    readings = [tracker.observe(pictures()[place][0]).features for place in LAYOUTS[9]]
    gaze_deg, head_deg, head_mm = (
        np.ptp([getattr(reading, name) for reading in readings], axis=0)
        for name in ("gaze_deg", "head_deg", "origin_mm")
    )
    assert (head_deg < 0.25 * gaze_deg).all()
    assert head_mm.max() < 10


def test_calibration_with_the_head_straight_outlasts_a_turn():
    tracker = Tracker(setup=SETUP)
    tracker.calibrate((pictures()[place][0], place) for place in LAYOUTS[9])
    for place in HEAD_TURNS.values():
        samples = map(tracker.process, pictures()[place][:OPEN_FRAMES])
        miss_mm = (np.mean([(sample.x, sample.y) for sample in samples], axis=0) - place) * SETUP.screen_mm
        assert np.hypot(*miss_mm) < 35
