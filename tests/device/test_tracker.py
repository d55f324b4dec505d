"""The shipped model on the demo clip, whose rendered person looks at known targets."""

import dataclasses
import json
import shutil
import stat
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from foveal.device import CalibrationError, FovealError, Profile, Reason, Tracker
from foveal.device.model import SHIPPED_FOLDER
from foveal.device.offline.demo import SETUP

BLINK_FRAMES = (28, 29, 30)
CENTRE, LEFT = (0.5, 0.5), (0.06, 0.5)


@pytest.fixture(scope="module")
def profile(demo_frames):
    return Tracker(setup=SETUP).calibrate(demo_frames["calibration"][::2]).profile


@pytest.fixture
def tracker(profile):
    return Tracker(profile=profile)


@pytest.fixture
def face(demo_frames):
    return demo_frames["test"][10][0]


def error_mm(tracker, pairs, shift=(0, 0)):
    samples = [(tracker.process(frame), target) for frame, target in pairs]
    misses = [(np.subtract((s.x, s.y), target) - shift) * SETUP.screen_mm for s, target in samples if s.valid]
    assert len(misses) >= 0.8 * len(pairs)
    return np.linalg.norm(misses, axis=1).mean()


def test_calibration_lowers_the_error_at_other_targets_and_postures(tracker, demo_frames):
    test = demo_frames["test"][::3]
    assert error_mm(tracker, test) < min(25, 0.8 * error_mm(Tracker(setup=SETUP), test))


def test_range_is_not_compressed(tracker, demo_frames):
    samples = [(tracker.process(frame), target) for frame, target in demo_frames["test"][::3]]
    for axis, name in enumerate("xy"):
        true, seen = zip(*((target[axis], getattr(s, name)) for s, target in samples if s.valid), strict=True)
        assert np.polyfit(true, seen, 1)[0] == pytest.approx(1, abs=0.2)


def test_looking_right_and_up_raises_yaw_and_pitch(tracker, demo_frames):
    by_target = {target: frame for frame, target in demo_frames["calibration"]}
    top_right, bottom_left = tracker.process(by_target[0.94, 0.08]), tracker.process(by_target[0.06, 0.92])
    assert top_right.yaw_deg > bottom_left.yaw_deg + 25
    assert top_right.pitch_deg > bottom_left.pitch_deg + 10
    assert top_right.head_mm == pytest.approx((0, 15, 470), abs=60)


@pytest.mark.parametrize("backend", ["tflite", "onnx"])
def test_mirrored_picture_negates_yaw_and_keeps_pitch(demo_frames, backend):
    tracker = Tracker(setup=SETUP, backend=backend)
    frame = demo_frames["calibration"][3][0]
    plain, mirrored = tracker.process(frame), tracker.process(frame[:, ::-1])
    assert abs(plain.yaw_deg) > 8
    assert (mirrored.yaw_deg, mirrored.pitch_deg) == pytest.approx((-plain.yaw_deg, plain.pitch_deg), abs=1)


def test_blink_is_invalid_and_gives_no_point(tracker, demo_frames):
    samples = [tracker.process(frame, index / 30) for index, (frame, _) in enumerate(demo_frames["test"])]
    assert tuple(index for index, sample in enumerate(samples) if not sample.valid) == BLINK_FRAMES
    assert {(samples[i].reason, samples[i].x, samples[i].yaw_deg) for i in BLINK_FRAMES} == {
        (Reason.BLINK, None, None)
    }


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (None, Reason.UNREADABLE),
        (np.zeros((480, 640, 3), np.uint8), Reason.TOO_DARK),
        (np.full((480, 640, 3), 255, np.uint8), Reason.NO_FACE),
        (np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8), Reason.NO_FACE),
        (np.full((1, 1), 128, np.uint8), Reason.NO_FACE),
    ],
    ids=["none", "black", "white", "noise", "one pixel"],
)
def test_unusable_frame_after_a_face_gives_a_reason_and_no_stale_point(tracker, face, frame, reason):
    assert tracker.process(face, 0.0).valid
    sample = tracker.process(frame, 0.03)
    assert (sample.valid, sample.reason, sample.x, sample.y, sample.time_s) == (
        False,
        reason,
        None,
        None,
        0.03,
    )
    assert tracker.process(face, 0.06).valid


@pytest.mark.parametrize("spoil", ["darken", "blur", "shrink", "noise"])
def test_worsening_picture_stays_near_or_turns_invalid(tracker, face, spoil):
    clean, random = tracker.process(face), np.random.default_rng(0)
    for level in (1.5, 3, 6, 12, 24):
        frame = {
            "darken": lambda level: (face / level**1.3).astype(np.uint8),
            "blur": lambda level: cv2.GaussianBlur(face, (0, 0), level / 1.5),
            "shrink": lambda level: cv2.resize(
                face, None, fx=1 / level, fy=1 / level, interpolation=cv2.INTER_AREA
            ),
            "noise": lambda level: (
                (face + random.normal(0, 8 * level, face.shape)).clip(0, 255).astype(np.uint8)
            ),
        }[spoil](level)
        sample = tracker.process(frame)
        if sample.valid:
            moved_mm = np.hypot(*np.subtract((sample.x, sample.y), (clean.x, clean.y)) * SETUP.screen_mm)
            assert moved_mm < min(2 * sample.error_mm, 90)
    assert sample.reason is not None


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None],
        lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
        lambda frame: cv2.resize(frame, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC),
    ],
    ids=["grey", "one channel", "alpha", "large"],
)
def test_other_forms_of_a_frame_give_the_same_point(tracker, face, change):
    plain, changed = tracker.process(face), tracker.process(change(face))
    assert (changed.x, changed.y) == pytest.approx((plain.x, plain.y), abs=0.05)


@pytest.mark.parametrize(
    "frame", ["face.jpg", np.zeros((48, 64)), np.zeros((0, 0), np.uint8), np.zeros((3, 48, 64), np.uint8)]
)
def test_what_is_not_a_frame_is_an_error(tracker, frame):
    with pytest.raises(FovealError, match="a frame must be"):
        tracker.process(frame)


def test_stills_do_not_depend_on_each_other(tracker, demo_frames, face):
    first = tracker.process(face)
    tracker.process(demo_frames["test"][11][0])
    assert tracker.process(face) == first
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.x = 0.5


@pytest.mark.parametrize("arguments", [{}, {"screen_mm": (300, 200), "profile": "desk"}])
def test_screen_or_profile_but_not_both(arguments):
    with pytest.raises(FovealError, match="exactly one"):
        Tracker(**arguments)


def test_saved_profile_gives_the_same_samples_on_both_backends(profile, tracker, face, profile_folder):
    path = profile.save("my desk")
    assert path == profile_folder / "my desk.foveal"
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600
    expected = tracker.process(face)
    assert Tracker(profile="my desk").process(face) == expected
    other = Tracker(profile=path, backend="onnx").process(face)
    assert (other.x, other.y) == pytest.approx((expected.x, expected.y), abs=0.015)


def test_profile_keeps_only_small_grey_crops(profile):
    crops = [evidence.crop.pixels for session in profile.sessions for evidence in session.evidence]
    assert len(crops) == 18
    assert all(crop.ndim == 2 and crop.size < 640 * 480 / 8 for crop in crops)


@pytest.mark.parametrize("scale", [1, 4])
def test_other_weights_refit_from_the_evidence(demo_frames, tmp_path, face, scale):
    frames = [
        (cv2.resize(f, None, fx=scale, fy=scale), target) for f, target in demo_frames["calibration"][::4]
    ]
    tracker = Tracker(setup=SETUP)
    profile = tracker.calibrate(frames).profile
    model = shutil.copytree(SHIPPED_FOLDER, tmp_path / "model")
    manifest = json.loads((model / "manifest.json").read_text())
    (model / "manifest.json").write_text(json.dumps(manifest | {"weights_id": "other"}))

    # The stored fit is made useless, as it would be under weights that really differed.
    stale = dataclasses.replace(
        profile, layers=dataclasses.replace(profile.layers, weights=profile.layers.weights + 9)
    )
    refitted, expected = Tracker(profile=stale, model=model).process(face), tracker.process(face)
    assert (refitted.x, refitted.y) == pytest.approx(
        (expected.x, expected.y), abs=0.01 if scale == 1 else 0.03
    )


def test_refused_calibration_keeps_the_old_profile(tracker, profile, demo_frames):
    frames, targets = zip(*demo_frames["calibration"][::4], strict=True)
    with pytest.raises(CalibrationError, match="did not follow"):
        tracker.calibrate(zip(frames, reversed(targets), strict=True))
    with pytest.raises(CalibrationError, match=r"0 of 9 targets.*too_dark: 9"):
        tracker.calibrate((0 * frame, target) for frame, target in zip(frames, targets, strict=True))
    with pytest.raises(FovealError, match="fractions"):
        tracker.calibrate([(frames[0], (960, 540))])
    assert tracker.profile is profile


def looks(demo_frames, labels):
    """The frames of each target that was really looked at, under the label that it is given."""
    return [(frame, labels[target]) for frame, target in demo_frames["calibration"] if target in labels]


def test_two_targets_correct_a_drift(tracker, demo_frames):
    drift, test = (0.15, -0.2), demo_frames["test"][::6]
    before_mm = error_mm(tracker, test, drift)
    drifted = looks(demo_frames, {target: np.add(target, drift) for target in (CENTRE, LEFT)})
    for _ in range(2):
        result = tracker.calibrate(drifted, "touch-up")
    assert [session.touch_up for session in result.profile.sessions] == [False, True]
    assert error_mm(tracker, test, drift) < 0.5 * before_mm


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        ({(0.06, 0.92): CENTRE}, "too far for a touch-up"),
        ({(0.5, 0.92): CENTRE}, "second target"),
        ({(0.5, 0.92): CENTRE, LEFT: LEFT}, "different drifts|saved one stays"),
    ],
    ids=["a far corner", "one target", "one of two missed"],
)
def test_touch_up_that_is_not_confirmed_is_refused(tracker, profile, demo_frames, labels, complaint):
    with pytest.raises(CalibrationError, match=complaint):
        tracker.calibrate(looks(demo_frames, labels), "touch-up")
    assert tracker.profile is profile


def test_worse_calibration_replaces_a_profile_only_when_asked(tracker, profile, demo_frames):
    top_row = [(frame, target) for frame, target in demo_frames["calibration"][1::2] if target[1] == 0.08]
    # One look went astray, and so few targets cannot outvote it.
    sloppy = [*top_row, (top_row[0][0], (0.25, 0.3))]
    with pytest.raises(CalibrationError, match="saved one stays"):
        tracker.calibrate(sloppy)
    assert tracker.profile is profile
    assert tracker.calibrate(sloppy, keep_if_worse=True).profile is tracker.profile


def test_same_pictures_can_be_fitted_again(tracker, demo_frames):
    assert tracker.calibrate(demo_frames["calibration"][::2]).targets_used == 9


def test_check_measures_and_changes_nothing(tracker, profile, demo_frames):
    assert tracker.check(demo_frames["test"][::6]).mean.accuracy_deg < 2.5
    with pytest.raises(CalibrationError, match="over the limit of 3"):
        tracker.check([(frame, (1 - x, y)) for frame, (x, y) in demo_frames["test"][::6]], limit_deg=3)
    assert tracker.profile is profile


def test_added_session_is_kept_beside_the_first(tracker, demo_frames):
    tracker.calibrate(demo_frames["test"][2::12], "add").profile.save("both")
    assert [session.target_count for session in Profile.load("both").sessions] == [9, 6]


def test_added_frames_must_be_of_the_profiles_size(tracker, face):
    with pytest.raises(CalibrationError, match="640x480, not 1280x960"):
        tracker.calibrate([(cv2.resize(face, None, fx=2, fy=2), (0.25, 0.28))], "touch-up")


def test_still_gives_what_the_same_frame_gives_as_video(tracker, face):
    still = tracker.process(face)
    *_, followed = (tracker.process(face, index / 30) for index in range(6))
    assert (followed.yaw_deg, followed.pitch_deg) == pytest.approx((still.yaw_deg, still.pitch_deg), abs=0.7)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_picture_that_is_not_upright_gives_no_point(tracker, face, quarter_turns):
    assert not tracker.process(np.rot90(face, quarter_turns)).valid


def test_eyes_cut_by_the_frames_edge_give_no_point(tracker, face):
    lower_eye_row = int(max(y for _, y in tracker.process(face).eyes_px))
    assert not tracker.process(face[lower_eye_row - 2 :]).valid


@pytest.mark.parametrize("time_s", [float("nan"), "1.5"])
def test_time_must_be_a_number(tracker, face, time_s):
    with pytest.raises(FovealError, match="time_s"):
        tracker.process(face, time_s)


@pytest.mark.parametrize(
    "damage", ["cut short", "flipped byte", "not a number", "wrong shape", "no sessions"]
)
def test_damaged_profile_is_one_error_that_names_it(profile, tmp_path, damage):
    layers = profile.layers
    changes = {
        "not a number": {"layers": dataclasses.replace(layers, covariance=layers.covariance * np.nan)},
        "wrong shape": {"layers": dataclasses.replace(layers, centre=layers.centre[:1])},
        "no sessions": {"sessions": ()},
    }
    path = dataclasses.replace(profile, **changes.get(damage, {})).save(tmp_path / "broken")
    content = bytearray(path.read_bytes())
    content[-3] ^= 255 * (damage == "flipped byte")
    path.write_bytes(content[:5000] if damage == "cut short" else content)
    with pytest.raises(FovealError, match="broken is damaged"):
        Tracker(profile=path)


def test_profile_of_format_1_opens_and_refits(demo_frames):
    """The file was fitted with weights that are not the shipped ones. It must never be made again."""
    stored = Profile.load(Path(__file__).parents[1] / "released/other-weights.foveal")
    tracker = Tracker(profile=stored)
    assert tracker.profile.fitted_with != stored.fitted_with
    assert (stored.setup, stored.sessions[0].target_count) == (SETUP, 9)
    assert error_mm(tracker, demo_frames["test"][::3]) < 25
