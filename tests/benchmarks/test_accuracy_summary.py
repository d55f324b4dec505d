from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from saved_sessions import write_session

from foveal.benchmarks.accuracy.run import AccuracyRun
from foveal.benchmarks.accuracy.summary import summarise
from foveal.benchmarks.accuracy.trials import Picture, Trial, score
from foveal.calibration.sample import Reason, Sample
from foveal.cli.main import main
from foveal.training.networks.eye import SHIPPED_CHECKPOINT

# So that a miss of 0.1 across is 40 mm, or 8% of the diagonal.
SCREEN_MM = (400, 300)


def made_up(misses):
    """`misses` are to the right, by person, trial, fixation and frame. None is a blink."""
    trials, run = [], AccuracyRun()
    for person, own in misses.items():
        for number, fixations in enumerate(own):
            trial = Trial("nine", f"{person}{number}", SCREEN_MM)
            trials.append(trial)
            for place, frames in enumerate(fixations):
                for miss in frames:
                    name, y = str(len(trial.test)), place / 100
                    trial.test.append(Picture(name, Path(person, "day", name), (0.5, y)))
                    head = {"head_x_mm": 0, "head_y_mm": 8, "head_z_mm": 500}
                    run.samples[trial.name, name] = (
                        Sample(None, False, Reason.BLINK)
                        if miss is None
                        else Sample(None, True, None, 0.5 + miss, y, 3, 30, **head)
                    )
    return trials, run


def test_a_fixation_averages_out_what_its_frames_do_not():
    (row,) = summarise(*made_up({"a": [[[0.1, -0.1]]]}))
    assert (row.percent, row.degrees) == pytest.approx((8, np.degrees(np.arctan(40 / 500))))
    assert (row.fixation_percent, row.fixation_degrees) == pytest.approx((0, 0), abs=1e-9)


def test_a_blink_counts_as_the_centre_in_percent_and_not_at_all_in_degrees():
    (row,) = summarise(*made_up({"a": [[[0.05, None]]]}))
    assert (row.percent, row.valid, row.within) == pytest.approx(((4 + 30) / 2, 0.5, 1))
    assert row.degrees == pytest.approx(np.degrees(np.arctan(20 / 500)))


def test_the_interval_of_everyone_allows_for_how_people_differ():
    trials, run = made_up({"a": [[[0.1]] * 9] * 3, "b": [[[0.3]] * 9]})
    everyone, a, _ = summarise(trials, run)
    assert everyone.percent == pytest.approx(score(trials, run.predictions)["nine"]) == pytest.approx(12)
    assert (everyone.interval, a.interval) == (pytest.approx((8, 24)), pytest.approx((8, 8)))


def test_the_interval_is_as_wide_as_theory_says_and_a_paired_one_is_narrower():
    misses = np.random.default_rng(0).normal(0.2, 0.05, (1, 100, 1))
    (trials, run), (_, rival) = made_up({"a": misses}), made_up({"a": misses + 0.01})
    (alone,), (paired,) = summarise(trials, run), summarise(trials, run, rival)
    assert np.ptp(alone.interval) == pytest.approx(2 * 1.96 * 80 * misses.std() / 10, rel=0.1)
    assert paired.interval == pytest.approx((-0.8, -0.8))


def test_a_checkpoint_scores_as_its_own_export_does(tmp_path):
    trials = write_session(tmp_path / "someone/day") / "trials.csv"
    rows = trials.read_text().splitlines()
    trials.write_text("\n".join(rows + [row.replace(",calibration,", ",test,") for row in rows[1:]]))
    options = ["--model", SHIPPED_CHECKPOINT, "--against", "small", "--output", tmp_path / "p.csv"]
    output = CliRunner().invoke(main, ["bench", "accuracy", *map(str, [trials, *options])]).output
    error, difference = (float(line.split()[2]) for line in output.splitlines() if ", someone" in line)
    assert 0 < error < 4
    assert abs(difference) < 0.3
