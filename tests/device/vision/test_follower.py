import io

import av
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

    for name in ("detect", "detect_beside", "mesh"):
        monkeypatch.setattr(FaceFinder, name, counted(getattr(FaceFinder, name)))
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
    assert face_model_runs.count("detect") + face_model_runs.count("detect_beside") <= 2 + len(frames) / 15
    assert face_model_runs.count("mesh") <= 4


def test_following_is_as_accurate_and_as_steady_as_the_mesh_on_every_frame(frames, demo_frames):
    targets_mm = np.array([target for _, target in demo_frames["test"]]) * SETUP.screen_mm
    in_a_fixation = (targets_mm[1:] == targets_mm[:-1]).all(1)

    profile = Tracker(setup=SETUP).calibrate(demo_frames["calibration"]).profile

    def error_and_jitter_mm(follow, order, shift_px):
        shown = [np.roll(frame, shift_px, axis=1) for frame in frames[::order]]
        samples = play(shown, Tracker(profile=profile, follow=follow))[::order]
        points_mm = np.array([(s.x, s.y) for s in samples], float) * SETUP.screen_mm
        assert np.isfinite(points_mm[:, 0]).sum() > 60
        steps_mm = np.linalg.norm(np.diff(points_mm, axis=0), axis=1)[in_a_fixation]
        return np.nanmean(np.linalg.norm(points_mm - targets_mm, axis=1)), np.nanmean(steps_mm)

    # One play of so short a clip varies by more than the difference that is looked for.
    followed_mm, meshed_mm = (
        np.mean(
            [error_and_jitter_mm(follow, order, shift) for order in (1, -1) for shift in (0, 3, -5)], axis=0
        )
        for follow in (True, False)
    )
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


class Room:
    """Faces side by side, each at its own scale. A living one plays the clip; a picture keeps one frame."""

    def __init__(self, frames):
        self._frames, self._tracker, self._count = frames[:12], Tracker(setup=SETUP), 0
        self._noise = np.random.default_rng(0).normal(0, 2, (7, 480, 800)).astype(np.float32)

    def play(self, seconds, left=None, right=None, noisy=True):
        """Whose gaze each frame gave: "left", "right" or the reason for none."""
        samples = []
        for _ in range(round(30 * seconds)):
            self._count += 1
            frame = np.hstack(
                [self._half(*face) if face else np.full((480, 400), 128, np.uint8) for face in (left, right)]
            )
            frame = cv2.add(frame, self._noise[self._count % 7] * noisy, dtype=cv2.CV_8U)
            samples.append(self._tracker.process(frame, self._count / 30))
        return [("left" if s.eyes_px[0][0] < 400 else "right") if s.valid else s.reason for s in samples]

    def _half(self, kind, scale):
        frame = self._frames[abs(self._count % 22 - 11) if kind == "living" else 0][..., 1]
        warp = np.array([[scale, 0, 200 - 340 * scale], [0, scale, 240 - 240 * scale]])
        return cv2.warpAffine(frame, warp, (400, 480), borderMode=cv2.BORDER_REPLICATE)


USER = ("living", 1.0)


@pytest.mark.parametrize("scale", [0.75, 1.0, 1.3])
def test_picture_on_the_wall_gives_no_gaze_and_the_user_is_back_within_a_second(frames, scale):
    room, picture = Room(frames), ("picture", scale)
    assert set(room.play(2, USER, picture)[33:]) == {"left"}
    assert "right" not in room.play(3, None, picture)
    assert set(room.play(1.5, USER, picture)[20:]) == {"left"}


@pytest.mark.parametrize("other", [("picture", 0.75), ("picture", 1.3), ("living", 0.8)])
def test_user_who_arrives_late_has_the_tracker_within_a_second(frames, other):
    room = Room(frames)
    room.play(2, None, other)
    assert set(room.play(1.5, USER, other)[30:]) == {"left"}


@pytest.mark.parametrize("other", [("living", 0.8), ("living", 1.05), ("picture", 1.3)])
def test_it_stays_with_the_user_when_another_face_appears(frames, other):
    room = Room(frames)
    assert set(room.play(1, USER) + room.play(2, USER, other)) == {"left"}
    assert "right" not in room.play(0.5, None, other)
    assert room.play(0.1, USER, other)[-1] == "left"


@pytest.fixture
def parts_searched(monkeypatch):
    parts, candidates = [], FaceFinder._candidates
    monkeypatch.setattr(
        FaceFinder, "_candidates", lambda *given: parts.append(given[2]) or candidates(*given)
    )
    return parts


def test_only_the_side_with_company_is_searched_again(frames, parts_searched):
    room = Room(frames)
    room.play(1, USER, ("picture", 1.0))
    parts_searched.clear()
    room.play(2, USER, ("picture", 1.0))
    assert len(parts_searched) >= 7
    assert all(left > 0 for left, *_ in parts_searched)


def test_face_that_lost_the_tracker_is_still_watched(frames, parts_searched):
    room = Room(frames)
    room.play(2, None, ("picture", 0.75))
    assert room.play(1.5, USER, ("picture", 0.75))[-1] == "left"
    parts_searched.clear()
    room.play(1, USER, ("picture", 0.75))
    assert sum(left > 0 for left, *_ in parts_searched) >= 3


@pytest.mark.parametrize(("grey", "runs_a_scan"), [(False, 1), (True, 2)])
def test_nearer_face_takes_over_within_a_second_in_a_busy_room(frames, parts_searched, grey, runs_a_scan):
    tracker, is_newcomers = Tracker(setup=SETUP), []
    for index in range(95):
        user = frames[abs(index % 22 - 11)]
        frame = np.hstack([user[:, 140:540], np.full((480, 400, 3), 128, np.uint8)])
        frame[:, :30] = frame[:, -30:] = 20 + 2 * index
        if index > 61:
            frame[:, 400:760] = cv2.resize(user[55:425, 200:477], (360, 480))
        sample = tracker.process(frame[..., 1] if grey else frame, index / 30)
        is_newcomers.append(sample.valid and sample.eyes_px[0][0] > 400)
        if index == 20:
            parts_searched.clear()
        if index == 55:
            assert len(parts_searched) == 2 * runs_a_scan
    assert all(is_newcomers[-3:])


def test_user_takes_the_tracker_back_from_a_neighbour(frames):
    room, neighbour = Room(frames), ("living", 1.05)
    room.play(4, USER)
    assert room.play(3, None, neighbour)[-1] == "right"
    assert room.play(0.9, USER, neighbour)[-1] == "left"


def test_frozen_camera_is_invalid_within_a_second_and_valid_once_it_thaws(frames):
    room = Room(frames)
    room.play(1, USER)
    assert set(room.play(2, ("picture", 1.0), noisy=False)[29:]) == {Reason.FROZEN}
    assert set(room.play(0.2, USER)) == {"left"}


def test_frozen_picture_is_not_revived_by_a_codecs_key_frames(frames):
    with av.open(video := io.BytesIO(), "w", format="matroska") as container:
        stream = container.add_stream("libx264", 30, options={"crf": "26", "g": "20", "preset": "veryfast"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in [*frames[:12], *[frames[0]] * 100]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))
        container.mux(stream.encode())
    with av.open(io.BytesIO(video.getvalue())) as container:
        samples = play(frame.to_ndarray(format="bgr24") for frame in container.decode(video=0))
    assert {sample.reason for sample in samples[12 + 36 :]} == {Reason.FROZEN}


@pytest.mark.parametrize(("scale", "step_px"), [(1.0, 6), (1.3, 6), (1.3, 10)])
def test_passer_by_has_the_tracker_only_while_hiding_the_user_and_under_a_second_more(frames, scale, step_px):
    tracker, head = Tracker(setup=SETUP), cv2.resize(frames[0][80:400, 240:440], None, fx=scale, fy=scale)
    (rows, columns), is_users = head.shape[:2], []
    user_px = np.mean(tracker.process(frames[0]).eyes_px, axis=0)[0] + 300
    for index, left in enumerate([0] * 45 + list(range(50, 1240 - columns, step_px))):
        frame = cv2.copyMakeBorder(frames[abs(index % 22 - 11)], 0, 0, 300, 300, cv2.BORDER_REPLICATE)
        if left:
            frame[240 - rows // 2 : 240 - rows // 2 + rows, left : left + columns] = head
        sample = tracker.process(frame, index / 30)
        if (
            sample.reason is not Reason.BLINK
            and not user_px - 60 - columns < left < user_px + 60 + 20 * step_px
        ):
            is_users.append(sample.valid and abs(np.mean(sample.eyes_px, 0)[0] - user_px) < 30)
    assert np.mean(is_users) > 0.97
    assert is_users[-1]


def test_face_that_is_alone_may_keep_still_for_ten_seconds(frames):
    seen = Room(frames).play(10.5, ("picture", 1.0))
    assert (set(seen[:300]), seen[-1]) == ({"left"}, Reason.NO_FACE)


def test_empty_room_rests_the_detector_but_a_face_is_found_within_three_frames(frames, face_model_runs):
    samples = play([np.full_like(frames[0], 128)] * 61 + frames[:3])
    assert face_model_runs.count("detect") <= 3
    assert samples[-1].valid


def test_a_view_that_keeps_changing_is_searched_on_every_third_frame_and_later_less(frames, face_model_runs):
    play([np.full_like(frames[0], 100 + 50 * (index % 2)) for index in range(30)])
    assert face_model_runs.count("detect") == 10
    play([np.full_like(frames[0], 50 + 30 * (index % 7)) for index in range(300)])
    assert face_model_runs.count("detect") - 10 < 0.6 * 300 / 3


def test_change_of_frame_size_starts_afresh(frames):
    small, large = play([frames[0], cv2.resize(frames[0], None, fx=2, fy=2)])
    assert large.head_mm == pytest.approx(small.head_mm, abs=10)


def test_lone_user_is_taken_back_wherever_they_return(frames):
    user, nobody = frames[0][:, 140:540], np.full((480, 400, 3), 128, np.uint8)
    scenes = [(user, nobody)] * 2 + [(nobody, nobody)] * 5 + [(nobody, user)]
    assert play([np.hstack(scene) for scene in scenes])[-1].valid


def test_lone_user_is_found_within_a_second_of_the_picture_jumping(frames):
    room = Room(frames)
    room.play(1, USER)
    assert room.play(0.8, None, USER)[-1] == "right"
