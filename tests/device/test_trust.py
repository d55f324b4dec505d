"""What calibration did not see widens the stated error and raises a warning. On the rendered person."""

import math

import cv2
import numpy as np
import pytest
from rendered_person import OPEN_FRAMES, SETUP, pictures

from foveal.benchmarks.accuracy.trials import read_trials
from foveal.benchmarks.trust import Look, grafted, measure_trust, zoomed
from foveal.calibration.routine.plan import LAYOUTS, VALIDATION_TARGETS
from foveal.device import CalibrationError, Profile, Reason, Tracker

TESTED = (*VALIDATION_TARGETS, *LAYOUTS[13][9:])


@pytest.fixture(scope="module")
def looks():
    tracker = Tracker(setup=SETUP)
    return {
        place: Look(frames[0], np.array(tracker.process(frames[0]).eyes_px), place)
        for place, frames in pictures().items()
    }


@pytest.fixture(scope="module")
def profile():
    return (
        Tracker(setup=SETUP)
        .calibrate((frame, place) for place in LAYOUTS[9] for frame in pictures()[place][:2])
        .profile
    )


def misses_and_stated_mm(tracker, pairs):
    samples = [(tracker.process(picture), target) for picture, target in pairs]
    return np.transpose(
        [(math.hypot(*np.subtract(s.point, t) * SETUP.screen_mm), s.error_mm) for s, t in samples]
    )


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda look, _: cv2.flip(look.picture, 1), "mirror image"),
        (lambda look, _: zoomed(look, 1.8), "another size"),
        (lambda look, _: zoomed(look, 1, roll_deg=40), "leans"),
        (lambda look, looks: grafted(look, looks[0.06, 0.5], [0]), "eyes disagree"),
    ],
    ids=["mirrored", "zoomed", "rolled", "one eye turned"],
)
def test_change_is_within_the_stated_error_and_named(profile, looks, change, warning):
    tracker = Tracker(profile=profile)
    misses_mm, stated_mm = misses_and_stated_mm(tracker, [(change(looks[at], looks), at) for at in TESTED])
    assert np.median(misses_mm) > 25
    assert np.mean(misses_mm <= stated_mm) >= 0.5
    assert warning in " ".join(tracker.warnings)

    _, stated_mm = misses_and_stated_mm(tracker, [(looks[at].picture, at) for at in TESTED * 2])
    assert (stated_mm.max() < 30, tracker.warnings) == (True, [])


def test_clicks_of_a_face_unlike_the_profiles_teach_nothing(profile, looks):
    def click(picture):
        tracker = Tracker(profile=profile)
        tracker.locate(seen := tracker.observe(picture))
        return tracker.learn([seen], (0.5, 0.5)), "unlike the profile's" in " ".join(tracker.warnings)

    assert click(looks[0.5, 0.5].picture) == (True, False)
    assert click(cv2.GaussianBlur(looks[0.5, 0.5].picture, (0, 0), 3.5)) == (False, True)


def squinting(looks, places):
    """The user's right eye, on the picture's left, wanders whatever the target."""
    donors = np.random.default_rng(0).permutation(len(LAYOUTS[9]))
    return [
        (grafted(looks[at], looks[LAYOUTS[9][donor]], [0]), at)
        for at, donor in zip(places, donors, strict=False)
    ]


def test_calibration_suggests_the_eye_that_follows_and_that_eye_alone_tracks(looks):
    tracker, frames = Tracker(setup=SETUP), squinting(looks, LAYOUTS[9])
    try:
        said = f"--eye {tracker.calibrate(frames).suggested_eye}"
    except CalibrationError as error:
        said = str(error)
    assert "--eye left" in said

    tracker.calibrate(frames, eye="left", keep_if_worse=True).profile.save("squint")
    tracker = Tracker(profile="squint")
    assert misses_and_stated_mm(tracker, squinting(looks, TESTED))[0].mean() < 30
    assert (Profile.load("squint").summary()["eye"], tracker.warnings) == ("left", [])
    assert tracker.process(pictures()[0.5, 0.5][OPEN_FRAMES]).reason is Reason.BLINK


def test_two_good_eyes_get_no_suggestion(looks):
    assert Tracker(setup=SETUP).calibrate((looks[at].picture, at) for at in LAYOUTS[9]).suggested_eye is None


def test_stated_error_on_real_faces(real_data):
    trials = read_trials(real_data / "webcam/trials.csv")
    outcomes = measure_trust(
        [each for each in trials if each.protocol == "nine"][::4], lambda setup: Tracker(setup=setup)
    )
    within = {
        change: np.less_equal(each.errors_mm, each.stated_mm).mean() for change, each in outcomes.items()
    }
    # Nothing in one picture gives away eyes that were painted over.
    del within["eye contact effect"]
    assert min(within.values()) >= 0.5
    assert not any(outcomes["none"].warned)
