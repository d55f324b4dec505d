import cv2
import numpy as np
import pytest

from foveal.device import Reason, Tracker
from foveal.device.offline.demo import SETUP
from foveal.device.vision.face import FaceFinder


@pytest.fixture
def frames(demo_frames):
    return [frame for frame, _ in demo_frames["test"]]


@pytest.fixture
def face_model_runs(monkeypatch):
    runs = []

    def counted(method):
        def run(*arguments, **options):
            runs.append(method.__name__)
            return method(*arguments, **options)

        return run

    monkeypatch.setattr(FaceFinder, "detect", counted(FaceFinder.detect))
    monkeypatch.setattr(FaceFinder, "mesh", counted(FaceFinder.mesh))
    return runs


def play(frames, tracker=None):
    tracker = tracker or Tracker(setup=SETUP)
    return [tracker.process(frame, index / 30) for index, frame in enumerate(frames)]


def covered(frame, eyes_px):
    """A skin-coloured band over both eyes."""
    first, second = np.array(eyes_px).astype(int) + np.array([(-25, 0), (25, 0)])
    colour = frame[first[1] + 30, first[0] + 25].tolist()
    return cv2.line(frame.copy(), first.tolist(), second.tolist(), colour, 44)


def test_face_models_seldom_run_while_following(frames, face_model_runs):
    play(frames)
    assert face_model_runs.count("detect") == 1
    assert face_model_runs.count("mesh") <= 4


def test_following_is_as_accurate_and_as_steady_as_the_mesh_on_every_frame(frames, demo_frames):
    targets_mm = np.array([target for _, target in demo_frames["test"]]) * SETUP.screen_mm
    in_a_fixation = (targets_mm[1:] == targets_mm[:-1]).all(1)

    def error_and_jitter_mm(follow):
        tracker = Tracker(setup=SETUP, follow=follow)
        tracker.calibrate(demo_frames["calibration"])
        points_mm = np.array([(s.x, s.y) for s in play(frames, tracker)], float) * SETUP.screen_mm
        assert np.isfinite(points_mm[:, 0]).sum() > 60
        steps_mm = np.linalg.norm(np.diff(points_mm, axis=0), axis=1)[in_a_fixation]
        return np.nanmean(np.linalg.norm(points_mm - targets_mm, axis=1)), np.nanmedian(steps_mm)

    followed_mm, meshed_mm = error_and_jitter_mm(True), error_and_jitter_mm(False)
    # Margins in millimetres, since processors round differently. A degree is 8 mm here.
    assert followed_mm[0] < meshed_mm[0] + 1.5
    assert followed_mm[1] < meshed_mm[1] + 0.7


def test_hand_over_the_eyes_gives_no_gaze_and_tracking_returns_at_once(frames):
    clean = play(frames[:24])
    samples = play(
        [
            covered(f, s.eyes_px) if 8 <= i < 16 else f
            for i, (f, s) in enumerate(zip(frames, clean, strict=False))
        ]
    )
    assert [sample.valid for sample in samples] == [True] * 8 + [False] * 8 + [True] * 8
    assert {sample.reason for sample in samples[8:16]} <= {Reason.EYES_HIDDEN, Reason.NO_FACE, Reason.UNCLEAR}


@pytest.mark.parametrize("jump_px", [12, 30, 80])
def test_sudden_movement_is_caught_in_the_same_frame(frames, jump_px):
    *_, before, after = play([frames[0], frames[0], np.roll(frames[0], jump_px, axis=1)])
    assert np.subtract(after.eyes_px, before.eyes_px) == pytest.approx(np.array([(jump_px, 0)] * 2), abs=1.5)


def test_it_stays_with_the_user_when_a_larger_face_appears(frames):
    user, nobody = frames[0][:, 140:540], np.full((480, 400, 3), 128, np.uint8)
    other = cv2.resize(frames[0], None, fx=1.25, fy=1.25)[60:540, 225:625]
    scenes = [(user, nobody)] * 3 + [(user, other)] * 35 + [(nobody, other)] * 10 + [(user, other)] * 3
    samples = play([np.hstack(scene) for scene in scenes])
    assert [sample.valid for sample in samples] == [left is user for left, _ in scenes]
    assert max(sample.eyes_px[1][0] for sample in samples if sample.valid) < 400


def test_empty_room_rests_the_detector_but_a_face_is_found_within_three_frames(frames, face_model_runs):
    samples = play([np.full_like(frames[0], 128)] * 61 + frames[:3])
    assert face_model_runs.count("detect") == 2
    assert samples[-1].valid


def test_a_view_that_keeps_changing_is_searched_on_every_third_frame(frames, face_model_runs):
    play([np.full_like(frames[0], 100 + 50 * (index % 2)) for index in range(30)])
    assert face_model_runs.count("detect") == 10


def test_change_of_frame_size_starts_afresh(frames):
    small, large = play([frames[0], cv2.resize(frames[0], None, fx=2, fy=2)])
    assert large.head_mm == pytest.approx(small.head_mm, abs=10)


def test_lone_user_is_taken_back_wherever_they_return(frames):
    user, nobody = frames[0][:, 140:540], np.full((480, 400, 3), 128, np.uint8)
    scenes = [(user, nobody)] * 2 + [(nobody, nobody)] * 5 + [(nobody, user)]
    assert play([np.hstack(scene) for scene in scenes])[-1].valid
