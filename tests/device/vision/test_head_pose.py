"""The head and the eyes are told apart, on the rendered person."""

import cv2
import numpy as np
import pytest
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


def test_head_angles_are_positive_to_the_users_right_and_up_also_in_a_blink():
    tracker = Tracker(setup=SETUP)
    for frame in (0, OPEN_FRAMES):
        seen = {turn: tracker.process(pictures()[place][frame]) for turn, place in HEAD_TURNS.items()}
        assert seen["right"].head_yaw_deg > seen["left"].head_yaw_deg + 10
        assert seen["up"].head_pitch_deg > seen["down"].head_pitch_deg + 5
    assert (seen["up"].valid, seen["up"].left_openness < 0.3) == (False, True)


def test_lean_towards_the_right_shoulder_is_a_positive_roll():
    tracker, frame = Tracker(setup=SETUP), pictures()[0.5, 0.5][0]
    # The user's right is the picture's left, so that is an anticlockwise turn of the picture.
    leaning = cv2.warpAffine(frame, cv2.getRotationMatrix2D((320, 240), 15, 1), (640, 480))
    change_deg = tracker.process(leaning).head_roll_deg - tracker.process(frame).head_roll_deg
    assert change_deg == pytest.approx(15, abs=1.5)
