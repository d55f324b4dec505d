"""Narrow eyes that look down are told from blinks."""

from dataclasses import replace

import numpy as np
import pytest
from simulated_eyes import SimulatedEyes

from foveal.calibration.eyesight import Eye, Eyesight
from foveal.calibration.features import Sides
from foveal.calibration.routine.plan import LAYOUTS
from foveal.calibration.sample import Reason


def seen(openness, recent_openness=0.0):
    observation = SimulatedEyes().looking_at((0.5, 0.5))
    eyes = observation.features._replace(openness=np.array(openness))
    sides = Sides(eyes.embedding, (openness, openness), (True, True))
    return replace(observation, features=eyes, sides=sides, recent_openness=(recent_openness,) * 2)


def learned(openness_at):
    return Eyesight.learn({target: [seen(openness_at(*target))] for target in LAYOUTS[9]}, Eye.BOTH)


NARROW = learned(lambda x, y: 0.75 - 0.55 * y)


@pytest.mark.parametrize(
    ("openness", "recent_openness", "reason"),
    [(0.2, 0.22, None), (0.2, 0.7, Reason.BLINK), (0.03, 0.03, Reason.BLINK)],
    ids=["a look down that has lasted", "lids that have just fallen", "shut"],
)
def test_narrow_eyes(openness, recent_openness, reason):
    assert NARROW.read(seen(openness, recent_openness)).reason is reason


@pytest.mark.parametrize(("openness", "reason"), [(0.4, Reason.BLINK), (0.7, None)])
def test_lids_that_drop_halfway_are_a_blink_but_a_look_down_is_not(openness, reason):
    assert Eyesight().read(seen(openness, 1.0)).reason is reason


def test_drooping_eye_that_is_read_alone_is_not_judged_by_the_other():
    both = replace(seen(1.0), recent_openness=(1.0, 0.4), one_eyed={1: seen(0.4).features})
    assert Eyesight(Eye.LEFT).read(both).usable


@pytest.mark.parametrize(
    "openness_at",
    [lambda x, y: 1 - 0.2 * y, lambda x, y: 0.05 if (x, y) == (0.5, 0.92) else 0.9, lambda x, y: 0.1],
    ids=["wide eyes", "a blink at one target", "shut throughout"],
)
def test_nothing_else_lowers_the_limit(openness_at):
    assert learned(openness_at).read(seen(0.2)).reason is Reason.BLINK
