import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from foveal.common.errors import FovealError
from foveal.device.sources import open_source, read_image
from foveal.device.vision.face import MODEL_FOLDER, FaceBox, FaceFinder

PORTRAIT_EYES_PX = np.array([(222, 192), (307, 187)])


@pytest.fixture(scope="module")
def finder():
    return FaceFinder()


@pytest.fixture(scope="module")
def portrait():
    """The public-domain photograph that comes with Matplotlib."""
    return read_image(Path(pytest.importorskip("matplotlib").get_data_path(), "sample_data/grace_hopper.jpg"))


def place(portrait, size_px, centre_px, separation_px, roll_deg=0.0):
    """A frame that shows the portrait, and where its eyes are."""
    middle_px = PORTRAIT_EYES_PX.mean(0)
    scale = separation_px / math.dist(*PORTRAIT_EYES_PX)
    to_frame = cv2.getRotationMatrix2D(middle_px, -roll_deg, scale)
    to_frame[:, 2] += centre_px - middle_px
    frame = cv2.warpAffine(portrait, to_frame, size_px, borderValue=(110, 110, 110))
    return frame, PORTRAIT_EYES_PX @ to_frame[:, :2].T + to_frame[:, 2]


@pytest.mark.parametrize("grey", [False, True], ids=["colour", "grey"])
@pytest.mark.parametrize(
    ("size_px", "centre_px", "separation_px", "roll_deg"),
    [
        pytest.param((640, 480), (320, 200), 70, 0, id="vga"),
        pytest.param((640, 480), (250, 220), 70, 25, id="rolled"),
        pytest.param((320, 240), (160, 100), 35, 0, id="qvga"),
        pytest.param((720, 1280), (360, 800), 130, 0, id="upright phone"),
        pytest.param((1280, 720), (1000, 450), 45, 0, id="far away in 16:9"),
        pytest.param((3840, 2160), (1500, 900), 350, -10, id="4k"),
    ],
)
def test_eyes_are_found_where_they_were_put(
    finder, portrait, size_px, centre_px, separation_px, roll_deg, grey
):
    frame, eyes_px = place(portrait, size_px, centre_px, separation_px, roll_deg)
    frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if grey else frame
    box = finder.detect(frame)[0]
    # A weak detection can be badly rolled, which a second run of the mesh puts right.
    face = finder.mesh(frame, FaceBox.around_eyes(finder.mesh(frame, box).eyes_px))
    assert box.eyes_px == pytest.approx(eyes_px, abs=0.5 * separation_px)
    assert face.landmarks_px.shape == (468, 3)
    assert face.eyes_px == pytest.approx(eyes_px, abs=0.07 * separation_px)


def test_mesh_runs_again_without_the_detector(finder, portrait):
    frame, eyes_px = place(portrait, (640, 480), (300, 200), 70, roll_deg=-20)
    face = finder.mesh(frame, FaceBox.around_eyes(eyes_px))
    assert face.eyes_px == pytest.approx(eyes_px, abs=4)
    box = FaceBox.around_eyes(face.eyes_px)
    assert math.degrees(box.roll_rad) == pytest.approx(-23, abs=3)


def test_two_faces_give_two_boxes_with_the_surest_first(finder, portrait):
    frame = np.hstack([place(portrait, (320, 480), (160, 200), separation)[0] for separation in (60, 70)])
    boxes = finder.detect(frame)
    assert sorted(box.centre_px[0] for box in boxes) == pytest.approx([160, 480], abs=15)
    assert boxes[0].score >= boxes[1].score


@pytest.mark.parametrize("shape", [(480, 640, 3), (480, 640), (1, 1), (2, 900, 3)])
def test_blank_frame_has_no_face(finder, shape):
    frame = np.full(shape, 120, np.uint8)
    assert finder.detect(frame) == []
    assert finder.mesh(frame, FaceBox.around_eyes(np.array([(280.0, 200), (350, 200)]))) is None


@pytest.mark.parametrize(("kept_bytes", "state"), [(None, "missing"), (0, "damaged"), (50_000, "damaged")])
def test_bad_model_file_is_named(tmp_path, kept_bytes, state):
    model = shutil.copytree(MODEL_FOLDER, tmp_path / "models") / "face_landmark.tflite"
    if kept_bytes is None:
        model.unlink()
    else:
        model.write_bytes(model.read_bytes()[:kept_bytes])
    with pytest.raises(FovealError, match=f"face_landmark.tflite is {state}"):
        FaceFinder(model_folder=model.parent)


def test_every_webcam_frame_has_a_face(finder, real_data):
    paths = sorted(real_data.glob("webcam/*/*/*.jpg"))
    assert paths
    for path in paths:
        frame = read_image(path)
        assert finder.mesh(frame, finder.detect(frame)[0]), path


@pytest.mark.parametrize(("clip", "face_count"), [("desk-720p.mp4", 1), ("two-faces-270p.mp4", 2)])
def test_every_face_of_a_clip_is_found(finder, real_data, clip, face_count):
    with open_source(real_data / "clips" / clip) as source:
        counts = {
            sum(finder.mesh(frame.image, box) is not None for box in finder.detect(frame.image))
            for frame in source
        }
    assert counts == {face_count}
