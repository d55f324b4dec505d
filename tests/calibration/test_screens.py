"""A camera on its side, and screens beside the calibrated one."""

import numpy as np
import pytest
from simulated_eyes import EYES_MM, SETUP

from foveal.calibration.geometry import Setup, unit
from foveal.calibration.screens import OtherScreen, nearest_screen


def test_turned_screen_stands_where_it_was_measured_to_be():
    main = Setup((344, 194), camera_tilt_deg=10, camera_pan_deg=5)
    other = OtherScreen((500, 300), (360, -50, 0), turn_deg=30).beside(main)
    corners_mm = (other.point_mm([(0, 0), (1, 1)]) - main.top_left_mm) @ main.screen_axes.T
    assert corners_mm == pytest.approx(np.array([(360, -50, 0), (360 + 500 * 0.866, 250, 250)]), abs=0.1)


@pytest.mark.parametrize(
    ("screen", "point"), [(0, (0.9, 0.5)), (1, (0.1, 0.5)), (1, (0.6, -0.3)), (0, (-1, 0.5))]
)
def test_gaze_belongs_to_the_screen_that_it_meets_or_is_nearest(screen, point):
    screens = [SETUP, OtherScreen((500, 300), (360, -50, 0), turn_deg=30).beside(SETUP)]
    assert nearest_screen(screens, EYES_MM, unit(screens[screen].point_mm(point) - EYES_MM)) == screen


def test_camera_that_leans_to_the_right_has_the_screens_right_at_its_top():
    right, down, _ = Setup((344, 194), camera_roll_deg=90).screen_axes
    # The top of the picture is -y. The screen's bottom is then on the user's right, the picture's left.
    assert np.array([right, down]) == pytest.approx(np.array([(0, -1, 0), (-1, 0, 0)]), abs=1e-9)
