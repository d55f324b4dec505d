import cv2
import numpy as np
import pytest

from foveal.calibration.geometry import Lens, unit
from foveal.device.normalise import VIEW_CENTRE_PX, VIEW_EYES_PX, VirtualCamera, eye_patches, network_inputs

LENS = Lens.from_fov(72, 640, 480)
EYES_PX = np.array([(410.0, 150), (472, 171)])


def test_it_is_the_published_warp():
    """W = Cn S R C^-1, for a head that is off centre and rolled."""
    centre_mm = np.array([120.0, -60, 480])
    z = unit(centre_mm)
    y = unit(np.cross(z, (1, 0.3, 0)))
    rotation = np.array([np.cross(y, z), y, z])
    camera = VirtualCamera.aimed_at(LENS.project(centre_mm + np.outer((-31.5, 31.5), rotation[0])), LENS)

    distance_mm = 600
    focal_px = 80 * distance_mm / 63
    virtual = np.array([(focal_px, 0, VIEW_CENTRE_PX[0]), (0, focal_px, VIEW_CENTRE_PX[1]), (0, 0, 1)])
    real = np.array([(LENS.focal_px, 0, 319.5), (0, LENS.focal_px, 239.5), (0, 0, 1)])
    warp = virtual @ np.diag([1, 1, distance_mm / np.linalg.norm(centre_mm)]) @ rotation @ np.linalg.inv(real)
    round_trip = warp @ camera.view_to_frame
    assert camera.rotation == pytest.approx(rotation)
    assert round_trip / round_trip[2, 2] == pytest.approx(np.eye(3), abs=1e-9)


@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "BGR"])
def test_each_eye_lands_in_the_middle_of_its_patch(channels):
    frame = np.zeros((480, 640, *channels), np.uint8)
    for eye_px in EYES_PX.astype(int).tolist():
        cv2.circle(frame, eye_px, 5, (255, 255, 255), -1)
    camera = VirtualCamera.aimed_at(EYES_PX, LENS)
    assert camera.to_view(EYES_PX) == pytest.approx(VIEW_EYES_PX)
    for patch in eye_patches(camera.view(frame)):
        moments = cv2.moments(patch)
        assert (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) == pytest.approx(
            (27.5, 15.5), abs=0.1
        )


def test_mirrored_view_swaps_the_sides():
    view = np.random.default_rng(0).integers(0, 256, (112, 176), np.uint8)
    for plain, mirrored in zip(network_inputs(view), network_inputs(view[:, ::-1].copy()), strict=True):
        assert mirrored == pytest.approx(plain[::-1], abs=1e-5)


def test_flat_view_stays_flat():
    for patches in network_inputs(np.full((112, 176), 200, np.uint8)):
        assert np.abs(patches).max() < 1e-4


@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "BGR"])
def test_a_large_face_gives_less_noise_and_leaves_the_frame_alone(channels):
    grey = np.random.default_rng(0).normal(128, 20, (720, 1280)).astype(np.uint8)
    frame = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if channels else grey
    before = frame.copy()

    def noise(separation_px):
        eyes_px = np.array([(400.3, 300), (400.3 + separation_px, 310)])
        return np.std(eye_patches(VirtualCamera.aimed_at(eyes_px, Lens.from_fov(72, 1280, 720)).view(frame)))

    # Four times the pixels halve the noise, and sixteen times halve it again.
    assert noise(160) < noise(80) / 2
    assert noise(320) < noise(80) / 4
    assert np.array_equal(frame, before)


@pytest.mark.parametrize("shift_px", [(-2000, 0), (0, -170), (200, 0), (0, 2000)])
def test_a_large_face_beyond_the_edge_still_gives_a_view(shift_px):
    camera = VirtualCamera.aimed_at(np.array([(400.0, 150), (600, 150)]) + shift_px, LENS)
    assert (camera.view(np.full((480, 640), 90, np.uint8)) == 90).all()
