"""Writes the rendered person's pictures as the routine saves them, and in MPIIFaceGaze's layout."""

import math

import cv2
import numpy as np
from rendered_person import FRAME_PX, SETUP, pictures
from scipy.io import savemat

from foveal.calibration.geometry import Lens
from foveal.calibration.routine.plan import LAYOUTS
from foveal.device.daemon.saved_frames import compress, save_frames

SCREEN_PX = (1440, 900)


def frames(take):
    return [(compress(pictures()[place][take]), place) for place in LAYOUTS[13]]


def write_session(folder, take=0, move=lambda x, y: (x, y)):
    save_frames(folder, [(jpeg, move(*place)) for jpeg, place in frames(take)], [], SETUP.screen_mm)
    return folder


def write_mpii_person(folder, days=2, turn=(0, math.pi, 0), corner_mm=(172, 8, 0)):
    """`turn` and `corner_mm` put the screen in the camera's frame. The defaults are where it was rendered."""
    calibration = folder / "Calibration"
    calibration.mkdir(parents=True)
    lens, (width_mm, height_mm) = Lens.from_fov(SETUP.fov_deg, *FRAME_PX), SETUP.screen_mm
    matrix = [[lens.focal_px, 0, lens.centre_x_px], [0, lens.focal_px, lens.centre_y_px], [0, 0, 1]]
    savemat(calibration / "Camera.mat", {"cameraMatrix": matrix, "distCoeffs": np.zeros((1, 5))})
    savemat(calibration / "monitorPose.mat", {"rvects": np.c_[list(turn)], "tvecs": np.c_[list(corner_mm)]})
    pixels = dict(zip(("width_pixel", "height_pixel"), np.uint16(SCREEN_PX), strict=True))
    savemat(calibration / "screenSize.mat", pixels | {"width_mm": width_mm, "height_mm": height_mm})

    lines = []
    for day in range(days):
        (folder / f"day{day + 1:02}").mkdir()
        for index, (jpeg, place) in enumerate(frames(day)):
            name = f"day{day + 1:02}/{index:04}.jpg"
            (folder / name).write_bytes(jpeg)
            target_px = np.multiply(place, SCREEN_PX).round().astype(int)
            on_screen_mm = [*(target_px / SCREEN_PX * SETUP.screen_mm), 0]
            target_mm = cv2.Rodrigues(np.array(turn, float))[0] @ on_screen_mm + corner_mm
            # The zeros stand for landmarks, head pose and face centre.
            lines.append(" ".join(map(str, [name, *target_px, *[0] * 21, *target_mm, "left"])))
    (folder / f"{folder.name}.txt").write_text("\n".join(lines) + "\n")
    return folder
