import cv2
import numpy as np
import pytest
from rendered_person import SETUP, pictures

from foveal.calibration.geometry import direction_of
from foveal.device import Tracker
from foveal.device.vision.eye_region import with_crop
from foveal.training.data.shards import FRAMES_PER_PERSON, LABEL, LabelledImage, write_shard


def cartoon(random) -> LabelledImage:
    """Two discs whose dark centres follow the gaze."""
    gaze_deg, eyes_px = random.uniform(-20, 20, 2), np.array([(60.0, 45), (130, 45)])
    picture = np.full((128, 192), 140, np.uint8)
    for eye_px in eyes_px:
        cv2.ellipse(picture, eye_px.astype(int).tolist(), (15, 10), 0, 0, 360, 240, -1)
        cv2.circle(picture, (eye_px - 0.35 * gaze_deg).round().astype(int).tolist(), 5, 20, -1)
    label = np.ones((), LABEL)
    label["lens"], label["eyes_px"], label["lid_gaps_mm"], label["head"] = (
        (600, 95, 45),
        eyes_px,
        10,
        (0, 0, -1),
    )
    label["gaze"] = label["optical_axes"] = direction_of(gaze_deg)
    return LabelledImage(cv2.imencode(".jpg", picture)[1].tobytes(), label)


@pytest.fixture(scope="session")
def cartoons(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("cartoons"), np.random.default_rng(0)
    write_shard(folder / "people-0.npz", [cartoon(random) for _ in range(12 * FRAMES_PER_PERSON)])
    return folder


@pytest.fixture
def face_crops():
    """The rendered person's eyes, four times at each target, with no labels."""
    tracker = Tracker(setup=SETUP)
    frames = [frame for each in pictures().values() for frame in each[:4]]
    return [LabelledImage.of_crop(*with_crop(tracker.observe(frame), frame).crop) for frame in frames]
