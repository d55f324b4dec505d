"""Smoothing, fixations and blinks, on made-up samples. 0.025 of this screen's width is a degree."""

import numpy as np
import pytest

from foveal.device import Reason, Sample
from foveal.device.stream.events import BlinkEvent, FixationEvent
from foveal.device.stream.messages import Gaze
from foveal.device.stream.pipeline import Pipeline

SCREEN_MM = (349, 349)
DEGREE = 0.025


def sample_at(x, random, noise_deg):
    if isinstance(x, Reason):
        return Sample(None, False, x)
    x, y = random.normal((x, 0.5), noise_deg * DEGREE)
    return Sample(None, True, x=x, y=y, head_x_mm=0, head_y_mm=0, head_z_mm=500)


def play(x_at, times_s, noise_deg=0.5):
    """`x_at(time_s)` is a position, or a reason for having none."""
    random, pipeline, events = np.random.default_rng(1), Pipeline(SCREEN_MM), []
    for time_s in times_s:
        events += pipeline.add(sample_at(x_at(time_s), random, noise_deg), time_s, 0)
    events += pipeline.finish()
    smooth_xs = [
        np.nan if gaze.smooth_x is None else gaze.smooth_x for gaze in events if isinstance(gaze, Gaze)
    ]
    fixations = [event for event in events if isinstance(event, FixationEvent) and event.ended]
    return np.array(smooth_xs), fixations, [event for event in events if isinstance(event, BlinkEvent)]


def test_fixation_is_steadied():
    smooth_xs, _, _ = play(lambda _: 0.5, np.arange(0, 10, 1 / 30))
    assert smooth_xs[30:].std() < 0.25 * DEGREE


def test_saccade_is_followed_with_its_second_sample():
    smooth_xs, _, _ = play(lambda time_s: 0.3 if time_s < 0.99 else 0.5, np.arange(0, 2, 1 / 30))
    assert smooth_xs[29:32] == pytest.approx([0.3, 0.3, 0.5], abs=1.5 * DEGREE)


def test_one_wild_frame_moves_nothing():
    smooth_xs, fixations, _ = play(
        lambda time_s: 0.9 if 0.99 < time_s < 1.01 else 0.5, np.arange(0, 2, 1 / 30)
    )
    assert smooth_xs[15:] == pytest.approx(0.5, abs=0.5 * DEGREE)
    assert len(fixations) == 1


def test_small_step_settles_in_the_same_time_at_any_rate():
    def share_after_a_fifth_of_a_second(rate_hz):
        times_s = np.arange(round(1.2 * rate_hz) + 1) / rate_hz
        return (play(lambda time_s: 0.5 + DEGREE * (time_s > 1), times_s, noise_deg=0)[0][-1] - 0.5) / DEGREE

    assert [share_after_a_fifth_of_a_second(rate_hz) for rate_hz in (15, 30, 60)] == pytest.approx(
        [0.45] * 3, abs=0.07
    )


@pytest.mark.parametrize(("rate_hz", "dropped_share"), [(15, 0), (30, 0), (30, 0.3), (60, 0.3)])
def test_fixations_are_found_at_any_rate_with_dropped_frames(rate_hz, dropped_share):
    times_s = np.arange(0, 3, 1 / rate_hz)
    times_s = times_s[np.random.default_rng(2).random(len(times_s)) >= dropped_share]
    _, fixations, _ = play(lambda time_s: (0.2, 0.7, 0.4)[int(time_s)], times_s, noise_deg=0.4)
    assert [fixation.x for fixation in fixations] == pytest.approx([0.2, 0.7, 0.4], abs=DEGREE / 2)
    assert [fixation.time_s for fixation in fixations] == pytest.approx([0, 1, 2], abs=0.15)


@pytest.mark.parametrize("rate_hz", [15, 30, 60])
def test_blink_and_the_dives_around_it_do_not_split_a_fixation(rate_hz):
    def x_at(time_s):
        return Reason.BLINK if 0.99 < time_s < 1.19 else 0.8 if 0.93 < time_s < 1.29 else 0.5

    _, fixations, blinks = play(x_at, np.arange(0, 2, 1 / rate_hz), noise_deg=0.3)
    assert len(fixations) == 1
    assert [(blink.time_s, blink.duration_s) for blink in blinks] == [pytest.approx((1.0, 0.2))]


def test_lost_face_ends_a_fixation_and_is_no_blink():
    def x_at(time_s):
        return Reason.BLINK if 1 < time_s < 1.1 else Reason.NO_FACE if 1.1 <= time_s < 3 else 0.5

    _, fixations, blinks = play(x_at, np.arange(0, 4, 1 / 30), noise_deg=0.3)
    assert [fixation.duration_s for fixation in fixations] == pytest.approx([1, 1], abs=0.1)
    assert not blinks


def test_noisy_camera_does_not_break_a_fixation_up():
    smooth_xs, fixations, _ = play(lambda _: 0.5, np.arange(0, 10, 1 / 30), noise_deg=1.5)
    assert max(fixation.duration_s for fixation in fixations) > 8
    assert smooth_xs[30:].std() < 0.75 * DEGREE


def test_time_never_runs_backwards():
    pipeline, sample = Pipeline(SCREEN_MM), sample_at(0.5, np.random.default_rng(0), 0)
    sent = [*pipeline.add_gap("no_camera", 1.0)]
    for time_s in (0.9, 1.0000001, 1.1):
        sent += pipeline.add(sample, time_s, 0)
    assert ([gaze.time_s for gaze in sent], pipeline.late_count) == ([1.0, 1.1], 2)


def test_sample_that_leaves_a_fixation_is_not_part_of_it():
    pipeline, random = Pipeline(SCREEN_MM), np.random.default_rng(0)
    xs = [0.2] * 8 + [0.8] * 6
    sent = [pipeline.add(sample_at(x, random, 0.1), index / 30, index)[-1] for index, x in enumerate(xs)]
    assert [gaze.fixating for gaze in sent] == [False] * 3 + [True] * 5 + [False] * 3 + [True] * 3
