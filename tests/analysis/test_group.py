import re

import numpy as np
import pytest
from scipy import stats
from scripted_recording import Script

from foveal.analysis.inference import ALPHA, clusters, participants_for_a_cluster, step_onset
from foveal.benchmarks.analysis.planted import NO_EFFECT, Effect, record_participant, simulated_eyes

PETS = {"cat": (0.0, 0.0, 0.4, 1.0), "dog": (0.6, 0.0, 1.0, 1.0)}


def simulate(folder, effect):
    for index in range(12):
        random = np.random.default_rng(index)
        record_participant(
            folder / f"p{index}.csv", simulated_eyes(random), random, effect, 16, drifts=index == 3
        )


def test_a_planted_preference_and_onset_are_recovered_and_a_drift_is_excluded(analyse, tmp_path):
    simulate(tmp_path, Effect(0.7, 1.0))
    done = analyse()
    found = done["findings"].query("group == 'all trials'").set_index("measure")
    assert found.value["onset_s"] == pytest.approx(1.0, abs=0.11)
    assert found.low["preference_after_onset"] < 0.7 < found.high["preference_after_onset"] < 0.78
    assert done["participants"].query("excluded == 1").participant.tolist() == ["p3"]


def test_a_null_study_finds_nothing(analyse, tmp_path):
    simulate(tmp_path, NO_EFFECT)
    findings = analyse()["findings"]
    assert findings.measure.tolist() == ["preference"] * 3 + ["difference"]
    assert findings.p.min() > ALPHA


def preferring(name, *shares):
    script = Script(name)
    for word, share in zip(("cat", "dog"), shares, strict=False):
        script.start(conditions={"word": word}, areas=PETS).look(0.2, 0.5, share).look(
            0.8, 0.5, 1 - share
        ).end()
    return script


def test_each_participant_counts_once_and_conditions_are_paired(analyse):
    shares = np.array([(0.8, 0.4), (0.6, 0.36), (0.72, 0.2), (0.64, 0.52)])
    scripts = {f"p{index}": preferring(f"p{index}", *own) for index, own in enumerate(shares)}
    for _ in range(5):
        scripts["p0"].start(conditions={"word": "cat"}, areas=PETS).look(0.2, 0.5, 0.8).look(
            0.8, 0.5, 0.2
        ).end()
    found = analyse(**scripts)["findings"].set_index(["group", "measure"])
    alone, paired = stats.ttest_1samp(shares[:, 0], 0.5), stats.ttest_rel(*shares.T)
    assert found.loc["word: cat", "preference"][["value", "low", "high", "p"]].tolist() == pytest.approx(
        [0.69, *alone.confidence_interval(), 2 * alone.pvalue], abs=1e-5
    )
    assert found.loc["word: cat minus word: dog", "difference"].p == pytest.approx(paired.pvalue)


def test_too_few_or_identical_participants_are_not_tested_and_unknown_names_are_refused(analyse):
    assert "fewer than 3 participants" in analyse(p1=preferring("p1", 0.8)).printed
    same = {name: preferring(name, 0.8).look(0.5, 0.5, wait_s) for name, wait_s in (("p2", 1), ("p3", 2))}
    assert analyse(**same)["findings"].p.isna().all()
    assert "area 'owl'. There are: cat, dog." in analyse("--compare", "cat", "owl").printed
    assert "condition 'cue'. There are: stimulus, word." in analyse("--by", "cue").printed


def test_names_that_a_typist_or_a_spreadsheet_split_are_pointed_out(analyse):
    other = (
        Script("P1").start(conditions={"word": "Cat "}, areas={"CAT": PETS["cat"]}).look(0.2, 0.5, 2).end()
    )
    printed = analyse(p01=preferring("p01", 0.8, 0.4), P1=other).printed
    assert re.findall(r"These (.*) are written almost alike.*: (.*)\.", printed) == [
        ("participants", "'P1' and 'p01'"),
        ("areas", "'CAT' and 'cat'"),
        ("values of word", "'Cat ' and 'cat'"),
    ]


def test_a_session_that_ended_before_its_first_trial_is_pointed_out_among_others(analyse):
    assert "without trials" not in analyse(false_start=Script().look(0.2, 0.5, 1)).printed
    assert (
        "without trials counts as a participant: false_start.csv." in analyse(p=preferring("p", 0.8)).printed
    )


def test_a_name_that_was_given_twice_is_pointed_out(analyse):
    people = {"a": ("p1", 0.2), "b": ("p2", 0.5), "c": ("p2", 0.8)}
    scripts = {
        file: Script(name).start(participant=name).look(x, 0.5, 1).end() for file, (name, x) in people.items()
    }
    assert "each counts as one person: p2." in analyse(**scripts).printed


def test_a_pilots_interval_stays_a_share_and_it_is_told_that_an_onset_needs_more(analyse):
    done = analyse(**{f"p{share}": preferring("p", share) for share in (0.6, 0.92, 0.96)})
    assert done["findings"].high.tolist() == [1]
    assert "takes at least 6 participants" in done.printed


@pytest.mark.parametrize("tests", [1, 2, 12])
def test_the_clearest_lead_is_found_with_the_stated_participants_and_not_with_fewer(tests):
    rows = np.random.default_rng(0).normal(1, 0.01, (participants_for_a_cluster(tests), 5))
    assert clusters(rows)[0].p * tests < ALPHA <= clusters(rows[1:])[0].p * tests


def test_clusters_keep_their_false_alarm_rate_on_smooth_noise():
    walks = np.random.default_rng(0).normal(size=(200, 9, 30)).cumsum(axis=2)
    alarms = sum(any(each.p < ALPHA for each in clusters(rows)) for rows in walks)
    # Ten are expected, and the 99% range is from 3 to 19.
    assert 3 <= alarms <= 19


def test_leads_of_either_area_are_told_apart():
    rows = np.random.default_rng(0).normal(np.repeat([0, 0.5, 0, -0.4], 10), 0.15, (14, 40))
    first, second = (each for each in clusters(rows) if each.p < ALPHA)
    assert (first.sign, second.sign, step_onset(rows[:, : first.end]).value) == (1, -1, 10)
