import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foveal.calibration.geometry import Lens, Setup, angle_between_deg, angles_of, direction_of, unit
from foveal.common.errors import FovealError

SCREEN_MM = (400, 200)
SIN_30, COS_30 = 0.5, math.sqrt(3) / 2

# Each with where the screen's bottom right corner is in the camera's frame, worked out by hand.
PLACES = {
    "above": (Setup(SCREEN_MM), (-200, 208, 0)),
    "below": (Setup(SCREEN_MM, (200, 230, 0)), (-200, -30, 0)),
    "beside on the user's left": (Setup(SCREEN_MM, (-20, 100, 0)), (-420, 100, 0)),
    "in front": (Setup(SCREEN_MM, (400, 200, 50)), (0, 0, -50)),
    "above and tipped down": (
        Setup(SCREEN_MM, (400, 0, 0), camera_tilt_deg=30),
        (0, 200 * COS_30, 200 * SIN_30),
    ),
    "left and turned right": (
        Setup(SCREEN_MM, (0, 200, 0), camera_pan_deg=30),
        (-400 * COS_30, 0, 400 * SIN_30),
    ),
}


@pytest.mark.parametrize(("setup", "corner_mm"), PLACES.values(), ids=PLACES)
def test_corner_is_where_it_was_worked_out_to_be(setup, corner_mm):
    assert setup.point_mm((1, 1)) == pytest.approx(corner_mm, abs=1e-9)
    eyes_mm = np.array([30, -10, 600.0])
    assert setup.intersect(eyes_mm, unit(corner_mm - eyes_mm)) == pytest.approx((1, 1))


@pytest.mark.parametrize("setup", [setup for setup, _ in PLACES.values()], ids=PLACES)
@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(target=st.tuples(st.floats(-0.2, 1.2), st.floats(-0.2, 1.2)), sideways_mm=st.floats(-150, 150))
def test_target_to_angles_to_ray_to_screen(setup, target, sideways_mm):
    eyes_mm = np.array([sideways_mm, 40, 550])
    angles_deg = angles_of(setup.point_mm(target) - eyes_mm)
    assert setup.intersect(eyes_mm, direction_of(angles_deg)) == pytest.approx(target, abs=1e-9)


def test_positive_angles_are_the_users_right_and_up():
    setup, eyes_mm = Setup(SCREEN_MM, (200, 100, 0)), np.array([0, 0, 100.0])
    assert setup.intersect(eyes_mm, direction_of(np.array([45, 0]))) == pytest.approx((0.75, 0.5))
    assert setup.intersect(eyes_mm, direction_of(np.array([0, 45]))) == pytest.approx((0.5, 0))


@pytest.mark.parametrize("direction", [(0, 0, 1), (1, 0, 0)], ids=["away", "parallel"])
def test_ray_that_never_meets_the_screen_gives_no_point(direction):
    assert np.isnan(Setup(SCREEN_MM).intersect(np.array([0, 0, 500.0]), np.array(direction))).all()


def test_field_of_view_is_along_the_diagonal():
    lens = Lens.from_fov(90, 800, 600)
    assert lens.focal_px == pytest.approx(500)
    assert lens.project(np.array([4.0, 3, 5])) == pytest.approx((799.5, 599.5))


def test_angle_between():
    assert angle_between_deg(np.array([2.0, 0, 0]), np.array([1.0, 1, 0])) == pytest.approx(45)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"screen_mm": (13.3, 7.5)}, "width and height"),
        ({"screen_mm": (300, math.nan)}, "width and height"),
        ({"screen_mm": "300x200"}, "width and height"),
        ({"screen_mm": SCREEN_MM, "fov_deg": 1.2}, "field of view"),
        ({"screen_mm": SCREEN_MM, "camera_mm": (1, 2)}, "camera's place"),
        ({"screen_mm": SCREEN_MM, "camera_tilt_deg": 120}, "tilt"),
    ],
)
def test_impossible_setup_is_named(settings, named):
    with pytest.raises(FovealError, match=named):
        Setup(**settings)
