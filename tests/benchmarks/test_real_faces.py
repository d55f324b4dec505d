"""Holds the shipped model to its published figures, where the real recordings are at hand."""

import cv2
import pytest

from foveal.benchmarks.accuracy.run import run_trials
from foveal.benchmarks.accuracy.summary import summarise
from foveal.benchmarks.accuracy.trials import Picture, Trial, read_trials, score
from foveal.device import Tracker


def test_score_clips_points_and_counts_a_missing_one_as_the_centre(tmp_path):
    pictures = [Picture(name, tmp_path, (1.0, 1.0)) for name in ("beyond", "missing", "left")]
    trials = [Trial("none", "t", (400, 300), test=pictures)]
    assert score(trials, {("t", "beyond"): (1.5, 2), ("t", "left"): (0, 1)}) == {
        "none": pytest.approx(130 / 3)
    }


@pytest.mark.parametrize(
    ("folder", "published"),
    [
        ("webcam", {"none": 12.66, "one": 10.35, "five": 7.20, "nine": 6.26, "later": 8.07}),
        ("more", {"none": 10.69, "five": 3.03, "nine": 2.32, "later": 9.34, "pursuit": 7.39}),
    ],
)
def test_accuracy_on_real_faces(real_data, folder, published):
    trials = read_trials(real_data / folder / "trials.csv")
    run = run_trials(trials, lambda setup: Tracker(setup=setup))
    # Other processors round differently, by under half of this. Leaving out the embedding costs more.
    assert score(trials, run.predictions) == pytest.approx(published, abs=0.15)
    everyone = {row.protocol: row for row in reversed(summarise(trials, run))}
    assert all(row.within > 0.6 for row in everyone.values())
    assert all(row.within < 0.85 for row in everyone.values() if row.protocol in ("one", "five", "later"))


def test_real_faces_upside_down_give_no_point(real_data):
    tracker = Tracker((344, 194))
    pictures = [cv2.imread(str(path)) for path in sorted(real_data.glob("webcam/e/*/*.jpg"))[::16]]
    assert sum(tracker.process(picture).valid for picture in pictures) > 20
    assert not any(tracker.process(picture[::-1, ::-1]).valid for picture in pictures)
