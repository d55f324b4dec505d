"""Learning from clicks, on simulated people."""

import math

import numpy as np
import pytest
from simulated_eyes import SETUP, SimulatedEyes

from foveal.calibration.clicks import MAX_CLICKS, Click, Clicks
from foveal.calibration.mapper import GazeMapper
from foveal.calibration.observation import stack_features
from foveal.calibration.personal import CalibrationData, fit_layers
from foveal.calibration.prior import Prior
from foveal.calibration.routine.plan import LAYOUTS
from foveal.common.errors import FovealError

PRIOR = Prior()


def session(person, targets, touch_up=False):
    return CalibrationData.of(
        stack_features([person.looking_at(each) for each in targets]), targets, SETUP, touch_up
    )


def clicked(person, count, stray_share=0.0, clicks=None, from_s=0):
    clicks = clicks or Clicks("someone")
    for index in range(count):
        look, elsewhere = map(tuple, person.random.random((2, 2)))
        point = elsewhere if person.random.random() < stray_share else look
        clicks = clicks.plus(Click.of([person.looking_at(look)], point, SETUP, from_s + 5.0 * index))
    return clicks


def error_mm(person, sessions, clicks):
    mapper = GazeMapper(
        SETUP, PRIOR, fit_layers([*sessions, *(each for _, each in clicks.sessions())], PRIOR)
    )
    targets = np.random.default_rng(1).random((50, 2))
    return np.mean(
        [math.hypot(*(mapper.locate(person.looking_at(t)).point - t) * SETUP.screen_mm) for t in targets]
    )


def test_clicks_teach_what_calibration_missed_though_one_in_five_is_stray():
    calibration = [session(SimulatedEyes((3, -2), noise_deg=0.5), LAYOUTS[9])]
    today = SimulatedEyes((5, 1), by_embedding_deg=2, noise_deg=0.5)
    before_mm = error_mm(today, calibration, Clicks(""))
    assert error_mm(today, calibration, clicked(today, 100, stray_share=0.2)) < 0.3 * before_mm


def test_clicks_that_have_nothing_to_do_with_the_gaze_do_little_harm():
    person = SimulatedEyes((3, -2), noise_deg=0.5)
    calibration = [session(person, LAYOUTS[9])]
    before_mm = error_mm(person, calibration, Clicks(""))
    assert error_mm(person, calibration, clicked(person, 100, stray_share=1)) < before_mm + 6


def test_touch_up_still_holds_after_a_few_clicks():
    drifted = SimulatedEyes((9, 3), noise_deg=0.3)
    sessions = [session(SimulatedEyes((3, -2)), LAYOUTS[9]), session(drifted, LAYOUTS[5][:2], touch_up=True)]
    assert error_mm(drifted, sessions, clicked(drifted, 3)) < 10


def test_old_clicks_fade_and_their_number_is_bounded():
    then, now = SimulatedEyes((0, 4), noise_deg=0.3), SimulatedEyes((0, 0), noise_deg=0.3)
    clicks = clicked(now, 60, clicks=clicked(then, MAX_CLICKS), from_s=400 * 86400)
    assert len(clicks.kept) == MAX_CLICKS
    assert error_mm(now, [session(then, LAYOUTS[9])], clicks) < 8


def test_saved_clicks_open_for_their_owner_alone_and_damage_is_named(tmp_path):
    clicks, path = clicked(SimulatedEyes(), 5), tmp_path / "a.clicks"
    clicks.save(path)
    like = clicks.kept[0].eyes
    np.testing.assert_equal(Clicks.load(path, "someone", like).kept, clicks.kept)
    assert not Clicks.load(path, "another calibration", like).kept
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(FovealError, match="is damaged"):
        Clicks.load(path, "someone", like)


def test_on_a_small_screen_a_click_near_the_gaze_may_still_be_stray():
    def small(points):
        return [tuple(each) for each in 0.4 + 0.25 * np.asarray(points)]

    person, clicks = SimulatedEyes((3, -2), noise_deg=0.5), Clicks("")
    calibration = [session(person, small(LAYOUTS[9]))]
    for index in range(100):
        look, point = small(person.random.random((2, 2)))
        clicks = clicks.plus(Click.of([person.looking_at(look)], point, SETUP, 5.0 * index))
    layers = fit_layers([*calibration, *(each for _, each in clicks.sessions())], PRIOR)
    mapper = GazeMapper(SETUP, PRIOR, layers)
    misses = [np.subtract(mapper.locate(person.looking_at(t)).point, t) for t in small(LAYOUTS[9] * 4)]
    assert np.linalg.norm(np.multiply(misses, SETUP.screen_mm), axis=1).mean() < 16
