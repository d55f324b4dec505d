import numpy as np
import pytest

from foveal.benchmarks.smoothing import measure_smoothing
from foveal.common.errors import FovealError
from foveal.device import Sample

SCREEN_MM = (600, 300)


def pursuit(frame_count, noise_mm):
    dots = np.linspace((0.3, 0.5), (0.5, 0.5), frame_count)
    points = dots + np.random.default_rng(0).normal(0, noise_mm, dots.shape) / SCREEN_MM
    head = {"head_x_mm": 0, "head_y_mm": 0, "head_z_mm": 600}
    return [Sample(frame / 30, True, None, x, y, **head) for frame, (x, y) in enumerate(points)], dots


def test_smoothing_steadies_ignores_a_wild_frame_and_follows_a_saccade_a_frame_late():
    unsmoothed, smoothed = measure_smoothing([pursuit(600, 3)], SCREEN_MM).values()
    # The median length of the difference of two round normal laws.
    assert np.median(unsmoothed.steps_mm) == pytest.approx(3 * np.sqrt(4 * np.log(2)), rel=0.1)
    assert np.median(smoothed.steps_mm) < 0.5
    assert (set(unsmoothed.lags_frames), set(smoothed.lags_frames)) == ({0}, {1})
    assert unsmoothed.wild_mm == pytest.approx([150] * 10, abs=0.1)
    assert max(smoothed.wild_mm) < 2


def test_a_video_too_short_for_a_jump_is_refused():
    with pytest.raises(FovealError, match="60 frames"):
        measure_smoothing([pursuit(59, 3)], SCREEN_MM)
