"""The routine, in simulated time, with a simulated person and the real personal layers."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pytest
from simulated_eyes import SETUP, SimulatedEyes
from waiting import AtOnce

from foveal.calibration.acceptance import check_eyes_followed
from foveal.calibration.mapper import GazeMapper
from foveal.calibration.observation import Observation, stack_features
from foveal.calibration.personal import CalibrationData, fit_layers
from foveal.calibration.prior import Prior
from foveal.calibration.routine.plan import LAYOUTS, VALIDATION_TARGETS, Plan
from foveal.calibration.routine.routine import Routine
from foveal.calibration.sample import Reason
from foveal.common.errors import FovealError

PRIOR = Prior(pitch_bias_deg=0)
# Where the person really looked in each frame.
LOOKED_AT = {}
CENTRE = (0.5, 0.5)


@dataclass
class Person:
    """`looks_at(cue)` is where they choose to look."""

    reaction_s: float = 0.3
    noise_deg: float = 0.6
    offset_deg: tuple = (5.0, -4.0)
    gain: tuple = (0.8, 0.65)
    blink_every_s: float = 2.7
    leaves_at_s: float = np.inf
    reason_then: Reason = Reason.NO_FACE
    looks_at: object = lambda cue: (cue.x, cue.y)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def observation(self, time_s, cues):
        if time_s % self.blink_every_s > self.blink_every_s - 0.15:
            return Observation(time_s, Reason.BLINK)
        if time_s > self.leaves_at_s:
            return Observation(time_s, self.reason_then)
        place = self.place(time_s - self.reaction_s, cues)
        eyes = SimulatedEyes(self.offset_deg, self.gain, noise_deg=self.noise_deg, random=self.random)
        seen = eyes.looking_at(place, time_s)
        LOOKED_AT[seen] = place
        return seen

    def place(self, time_s, cues):
        shown_s, cue = next(
            ((shown_s, cue) for shown_s, cue in reversed(cues) if shown_s <= time_s), (0, None)
        )
        if cue is None:
            return CENTRE
        if cue.path and self.looks_at is Person.looks_at:
            times_s = shown_s + cue.travel_s + np.linspace(0, cue.path_s, len(cue.path))
            return tuple(np.interp(time_s, times_s, axis) for axis in np.transpose(cue.path))
        return self.looks_at(cue)


def fit(by_target):
    targets = [target for target, frames in by_target.items() for _ in frames]
    eyes = stack_features([frame for frames in by_target.values() for frame in frames])
    check_eyes_followed(session := CalibrationData.of(eyes, targets, SETUP))
    return GazeMapper(SETUP, PRIOR, fit_layers([session], PRIOR))


def run(person, rate_hz=30, advance_after_s=None, plan=None, **choices):
    time_s, cues = 0.0, []
    routine = Routine(
        plan or Plan.choose(**choices),
        GazeMapper(SETUP, PRIOR),
        SETUP,
        partial(AtOnce().submit, fit),
        lambda cue: cues.append((time_s, cue)),
        lambda: time_s,
    )
    result = None
    while result is None:
        time_s += 1 / rate_hz
        if advance_after_s and time_s - cues[-1][0] > advance_after_s:
            routine.advance()
        result = routine.step(
            person.observation(time_s, cues) if person else Observation(time_s, Reason.NO_FACE)
        )
    return result, routine, [cue for _, cue in cues]


def assert_fitted_truly(routine, tolerance=1e-9):
    for target, frames in routine.fitted_frames.items():
        assert np.abs(np.array([LOOKED_AT[frame] for frame in frames]) - target).max() < tolerance


@pytest.mark.parametrize("rate_hz", [15, 30, 60])
def test_nine_targets_and_their_validation_take_under_15_s(rate_hz):
    result, routine, _ = run(Person(), rate_hz)
    assert (result.failure, result.targets_used) == (None, 9)
    assert result.total_s < 15
    assert result.after.mean.accuracy_deg < 1.5 < 5 < result.before.mean.accuracy_deg
    assert_fitted_truly(routine)


@pytest.mark.parametrize(("rate_hz", "late_s"), [(15, 0.3), (30, 1.3)])
def test_schedule_is_kept_whatever_the_camera_and_however_late_the_eyes(rate_hz, late_s):
    targets = (*LAYOUTS[9], CENTRE)
    plan = Plan.scheduled(targets, travel_s=0.75, hold_s=1.5)
    result, routine, cues = run(Person(reaction_s=late_s), rate_hz, plan=plan)
    assert [(cue.number, (cue.x, cue.y)) for cue in cues] == list(enumerate(targets, 1))
    assert result.total_s == pytest.approx(10 * 2.25, abs=1.01 / rate_hz)
    assert (result.failure, result.targets_used, result.after) == (None, 9, None)
    assert result.fitted.mean.accuracy_deg < 2
    assert_fitted_truly(routine)


def test_schedule_fails_for_eyes_that_do_not_follow():
    result, _, _ = run(Person(looks_at=lambda _: CENTRE), plan=Plan.scheduled(LAYOUTS[5], 0.5, 1.0))
    assert "did not follow" in result.failure


def test_schedule_that_would_fill_the_memory_is_refused():
    with pytest.raises(FovealError, match="at most 120 s"):
        Plan.scheduled(((0.5, 0.5),) * 13, travel_s=0.5, hold_s=10)


def test_validation_targets_are_not_fitted():
    result, routine, _ = run(Person(), targets=13, head_turns=True)
    assert tuple(quality.target for quality in result.after.targets) == VALIDATION_TARGETS
    assert len(routine.fitted_frames) == 17
    assert not set(routine.fitted_frames) & set(VALIDATION_TARGETS)


@pytest.mark.parametrize("targets", [1, 5, 13, [[0.5, 0.1], [0.1, 0.9], [0.9, 0.9]]], ids=str)
def test_other_layouts_improve_accuracy(targets):
    result, _, _ = run(Person(), targets=targets)
    assert result.failure is None
    assert result.after.mean.accuracy_deg < 0.6 * result.before.mean.accuracy_deg


def test_noisy_camera_passes_in_time():
    result, _, _ = run(Person(noise_deg=1.8))
    assert result.failure is None
    assert result.calibration_s <= 15


def test_targets_wait_for_the_eyes():
    quick, _, _ = run(Person(reaction_s=0.2))
    late, routine, _ = run(Person(reaction_s=0.8))
    assert late.failure is None
    assert quick.calibration_s + 3 < late.calibration_s <= 15
    assert_fitted_truly(routine)


def test_slow_user_fails_at_normal_pace_and_passes_at_the_slow_one():
    assert run(Person(reaction_s=2))[0].failure
    result, routine, _ = run(Person(reaction_s=2), pace="slow")
    assert result.failure is None
    assert_fitted_truly(routine)


def test_second_person_can_pace_the_targets():
    result, routine, _ = run(Person(reaction_s=6), pace="manual", advance_after_s=6.5)
    assert (result.failure, result.targets_used) == (None, 9)
    assert_fitted_truly(routine)
    assert "nobody advanced" in run(Person(), rate_hz=2, pace="manual")[0].failure


def test_frames_just_after_a_blink_are_left_out():
    person = Person(blink_every_s=0.9)
    result, routine, _ = run(person)
    phases_s = [frame.time_s % 0.9 for frames in routine.fitted_frames.values() for frame in frames]
    assert result.failure is None
    assert min(phases_s) > 0.02
    assert result.after.mean.data_loss > 0


@pytest.mark.parametrize("mends", [True, False], ids=["looked at when repeated", "never looked at"])
def test_two_mislooked_targets_are_repeated_or_rejected(mends):
    mislooked = {LAYOUTS[9][3], LAYOUTS[9][7]}

    def looks_at(cue):
        return (0.45, 0.55) if (cue.x, cue.y) in mislooked and not (mends and cue.repeat) else (cue.x, cue.y)

    result, routine, cues = run(Person(looks_at=looks_at))
    assert {(cue.x, cue.y) for cue in cues if cue.repeat} == mislooked
    assert (result.failure, result.targets_used) == (None, 9 if mends else 7)
    assert result.calibration_s <= 15
    assert_fitted_truly(routine)


@pytest.mark.parametrize("targets", [1, 5, 9, 13, "pursuit"])
def test_staring_at_the_centre_fails(targets):
    assert run(Person(looks_at=lambda cue: CENTRE), targets=targets)[0].failure


@pytest.mark.parametrize("seed", range(5))
def test_looking_about_at_random_fails_within_the_time(seed):
    places = np.random.default_rng(seed).uniform(0, 1, (2, 10, 2))
    person = Person(looks_at=lambda cue: tuple(places[int(cue.stage == "validation"), cue.number]))
    result, _, _ = run(person)
    assert result.failure
    assert result.calibration_s <= 15


def test_ignoring_only_the_validation_fails():
    person = Person(looks_at=lambda cue: CENTRE if cue.stage == "validation" else (cue.x, cue.y))
    assert "little better than a guess" in run(person)[0].failure


def test_empty_chair_fails_within_15_s():
    result, _, _ = run(None, rate_hz=10)
    assert "could not be seen" in result.failure
    assert result.total_s <= 15


@pytest.mark.parametrize("lag_s", [0.05, 0.3])
def test_pursuit_finds_the_lag(lag_s):
    result, routine, _ = run(Person(reaction_s=lag_s), targets="pursuit")
    assert result.failure is None
    assert result.calibration_s < 15
    assert result.after.mean.accuracy_deg < 1
    for target, frames in routine.fitted_frames.items():
        assert np.mean([LOOKED_AT[frame] for frame in frames], axis=0) == pytest.approx(target, abs=0.03)


def test_pursuit_with_the_face_mostly_lost_fails():
    assert "of 30 targets" in run(Person(leaves_at_s=4), targets="pursuit", validation_targets=[])[0].failure


@pytest.mark.parametrize("mends", [True, False], ids=["looked at when repeated", "never looked at"])
def test_looking_at_a_corner_during_the_head_turns_is_never_fitted(mends):
    def looks_at(cue):
        return (0.94, 0.08) if cue.stage == "head" and not (mends and cue.repeat) else (cue.x, cue.y)

    result, routine, _ = run(Person(looks_at=looks_at), head_turns=True)
    assert result.targets_used == 13 if mends else "0 of 4 targets with the head turned" in result.failure
    assert_fitted_truly(routine)


@pytest.mark.parametrize(("limit_deg", "cause"), [(None, "limit"), (7, None)])
def test_check_shows_only_validation_targets_and_holds_them_to_a_limit(limit_deg, cause):
    result, _, cues = run(Person(offset_deg=(5, 0), gain=(1, 1)), mode="check", limit_deg=limit_deg)
    assert ({cue.stage for cue in cues}, result.cause) == ({"validation"}, cause)
    assert result.after.mean.accuracy_deg == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("reason", [Reason.UNREADABLE, Reason.FROZEN])
def test_camera_that_stops_ends_the_run_and_takes_the_blame(reason):
    result, _, _ = run(Person(leaves_at_s=3, reason_then=reason))
    assert (result.cause, result.total_s) == ("camera", pytest.approx(4, abs=0.1))


def test_touch_up_takes_under_4_s_and_reports_the_drift():
    result, _, cues = run(Person(offset_deg=(3, 0), gain=(1, 1)), mode="touch-up")
    assert (result.failure, len(cues)) == (None, 2)
    assert result.total_s <= 4
    assert result.drift_deg == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize(
    ("choices", "complaint"),
    [
        ({"targets": 7}, "1, 5, 9, 13"),
        ({"targets": True}, "1, 5, 9, 13"),
        ({"targets": []}, "1, 5, 9, 13"),
        ({"targets": [[960, 540]]}, "fractions of the screen"),
        ({"targets": [[float("nan"), 0]]}, "fractions of the screen"),
        ({"targets": [[0, 0], [0, 0]]}, "twice"),
        ({"targets": [[index / 51, 0] for index in range(51)]}, "at most 50"),
        ({"validation_targets": [[0.5, 0.5]]}, "both fitted and validated"),
        ({"pace": ["slow"]}, "normal, slow, manual"),
        ({"mode": "merge"}, "replace, add, touch-up"),
    ],
)
def test_bad_choices_are_named(choices, complaint):
    with pytest.raises(FovealError, match=complaint):
        Plan.choose(**choices)
