"""MPIIGaze itself was never at hand: these files are written in the layout that its readme gives."""

import numpy as np
import pytest
from scipy.io import savemat

from foveal.benchmarks.studies import leave_one_out, mpiigaze, pretraining
from foveal.benchmarks.studies.subjects import read_ut_multiview
from foveal.common.errors import FovealError


def write_day(root, person, day, numbers):
    """Picture `n` looks at pixel (4n, 2n). Its right eye is filled with n, and its left with 255 - n."""
    numbers = np.array(numbers)

    def side(levels):
        return {
            "image": np.tile(levels.astype(np.uint8)[:, None, None], (1, 36, 60)),
            "gaze": np.tile([0.0, 0, -1], (len(numbers), 1)),
            "pose": np.tile([0.0, 0.3, 0], (len(numbers), 1)),
        }

    normalised, original = root / "Data/Normalized" / person, root / "Data/Original" / person
    for folder in (normalised, original / day, original / "Calibration"):
        folder.mkdir(parents=True, exist_ok=True)
    names = np.array([[f"{number:04}.jpg"] for number in numbers], object)
    sides = {"right": side(numbers), "left": side(255 - numbers)}
    savemat(normalised / f"{day}.mat", {"data": sides, "filenames": names})
    rows = np.zeros((numbers.max(), 41))
    rows[:, 24:26] = np.outer(np.arange(len(rows)) + 1, (4, 2))
    rows[:, 26:29], rows[:, 35:41] = (0, 300, 0), (-30, 0, 400, 30, 0, 400)
    np.savetxt(original / day / "annotation.txt", rows)
    size = {"width_pixel": 1280, "height_pixel": 800, "width_mm": 286.5, "height_mm": 179.0}
    savemat(original / "Calibration/screenSize.mat", size)


@pytest.fixture
def archive(tmp_path):
    write_day(tmp_path, "p00", "day01", [1, 2, 5])
    write_day(tmp_path, "p00", "day02", [7])
    write_day(tmp_path, "p01", "day01", range(1, 201))
    return tmp_path


def test_mpiigaze_pairs_each_picture_with_its_annotation(archive):
    first, second = mpiigaze.read_mpiigaze(archive)
    assert (first.name, second.name, first.screen_mm) == ("p00", "p01", (286.5, 179.0))
    assert first.eyes[:, :, 0, 0].tolist() == [[1, 254], [2, 253], [5, 250], [7, 248]]
    assert first.targets * (1280, 800) == pytest.approx(np.outer([1, 2, 5, 7], (4, 2)))
    assert first.distances_mm == pytest.approx(500)
    assert first.poses[0] == pytest.approx(np.array([[-0.3, 0], [0.3, 0]]), abs=1e-6)


def test_mpiigaze_gives_no_person_more_than_their_share(archive, monkeypatch):
    monkeypatch.setattr(mpiigaze, "PICTURES_PER_PERSON", 50)
    few, many = mpiigaze.read_mpiigaze(archive)
    assert (len(few.eyes), len(set(many.target_ids))) == (4, 50)
    assert many.targets[:, 0] * 320 == pytest.approx(many.eyes[:, 0, 0, 0])


@pytest.mark.parametrize(
    "name",
    [
        "Normalized/p00/day02.mat",
        "Original/p00/day01/annotation.txt",
        "Original/p01/Calibration/screenSize.mat",
    ],
)
def test_a_damaged_file_of_mpiigaze_is_named(archive, name):
    (archive / "Data" / name).write_text("1 2 3")
    with pytest.raises(FovealError, match=f"{name.split('/')[-1]} is damaged"):
        mpiigaze.read_mpiigaze(archive)


def test_ut_multiview_has_the_right_eye_first_and_the_camera_as_its_pose(patches):
    person = read_ut_multiview(patches)[0]
    assert person.screen_mm == pytest.approx((480, 300))
    assert person.eyes[0].min((1, 2)).tolist() == [21, 20]
    assert person.poses[:4].argmax(-1).tolist() == [[0, 1], [2, 3], [4, 5], [0, 1]]


def test_a_mirrored_eye_has_a_mirrored_target(patches):
    views = leave_one_out.single_eyes(read_ut_multiview(patches)[:1])
    dark = views.inputs[0] < 100
    disc_x_px = dark.sum(1) @ np.arange(60) / dark.sum((1, 2))
    assert np.corrcoef(disc_x_px, views.targets[:, 0])[0, 1] < -0.99


def places(subject):
    return set(map(tuple, subject.targets))


def test_the_tenths_part_the_targets_and_none_is_tested_on_its_own(patches):
    person = read_ut_multiview(patches)[0]
    splits = [leave_one_out.split(person, partition) for partition in range(10)]
    for shown, tested in splits:
        assert (len(shown.eyes), len(tested.eyes)) == (27, 243)
        assert not places(shown) & places(tested)
    assert set().union(*(places(shown) for shown, _ in splits)) == places(person)


def test_34_calibration_pictures_span_the_screen_apart_from_130_test_pictures(patches, archive):
    for person in read_ut_multiview(patches, pretraining.CAMERAS)[0], mpiigaze.read_mpiigaze(archive)[1]:
        shown, tested = pretraining.split(person)
        assert (len(shown.eyes), len(tested.eyes)) == (34, 130)
        assert not places(shown) & places(tested)
        assert np.ptp(shown.targets, axis=0) == pytest.approx(np.ptp(person.targets, axis=0))
