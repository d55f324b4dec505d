"""What the network's outputs are taken to mean, with a stand-in that gives exact ones."""

import math

import numpy as np
import pytest

from foveal.calibration.geometry import Lens, rotation_about
from foveal.device.vision import columns
from foveal.device.vision.backends import RunNetwork
from foveal.device.vision.network_pass import EYE_SEPARATION_MM, NetworkPass

LENS = Lens(600, 319.5, 239.5)
FRAME = np.zeros((480, 640), np.uint8)


def seen(rows, head_yaw_deg=0.0):
    half_mm = rotation_about(1, head_yaw_deg) @ (EYE_SEPARATION_MM / 2, 0, 0)
    eyes_px = LENS.project(np.array([0, 0, 500]) + np.array([-half_mm, half_mm]))
    return NetworkPass.run(RunNetwork(lambda *_: rows), FRAME, eyes_px, LENS)


def blank_rows():
    rows = np.zeros((2, columns.SUPERVISED_COUNT + 4))
    rows[:, columns.PRESENCE_LOGIT] = rows[:, columns.OPENNESS] = 1
    return rows


@pytest.mark.parametrize("head_yaw_deg", [0, 20, -35])
def test_turning_the_head_does_not_change_its_distance(head_yaw_deg):
    rows = blank_rows()
    rows[:, columns.HEAD_DEG.start] = head_yaw_deg, -head_yaw_deg
    assert math.hypot(*seen(rows, head_yaw_deg).features.origin_mm) == pytest.approx(500, abs=2)


@pytest.mark.parametrize(("side", "towards_nose"), [(0, -1), (1, 1)])
def test_one_eye_alone_looks_towards_the_nose_from_its_optical_axis(side, towards_nose):
    """Side 0 is the user's right eye, whose nose lies to their left: a negative yaw."""
    rows = blank_rows()
    rows[1 - side, columns.AXIS_LOG_SIGMA] = rows[1 - side, columns.GAZE_LOG_SIGMA] = 4
    assert seen(rows).features.uncalibrated_deg == pytest.approx((3.8 * towards_nose, 3.5), abs=0.1)
