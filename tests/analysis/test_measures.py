import shutil

import cv2
import numpy as np
import pytest
from browser import chromium
from scripted_recording import Script

from foveal.analysis.run import analyse as analyse_folder
from foveal.analysis.study import Choices

LEFT, RIGHT = (0.0, 0.0, 0.4, 1.0), (0.6, 0.0, 1.0, 1.0)
PETS = {"cat": LEFT, "dog": RIGHT}
MEASURES = ["dwell_s", "first_look_s", "visits", "fixations", "loss"]


def measures(done):
    return done["trials"].set_index("area")[MEASURES].T.to_dict("list")


def block(script, count=1, x=0.2):
    for _ in range(count):
        script.start(areas=PETS).look(x, 0.5, 0.4).end()
    return script


def test_dwell_first_look_visits_and_loss(analyse):
    script = Script().look(0.2, 0.5, 1).start(areas=PETS).look(0.2, 0.5, 0.4).look(0.5, 0.5, 0.2)
    # One wild sample is no visit. Neither it nor a blink ends one.
    script.look(0.8, 0.5, 0.04).look(0.5, 0.5, 0.16).look(0.8, 0.5, 0.4).lose("blink", 0.2).look(
        0.8, 0.5, 0.2
    )
    script.look(0.2, 0.5, 0.04).look(0.8, 0.5, 0.16).wait(0.8).look(0.2, 0.5, 1.4).end().look(0.2, 0.5, 1)
    done = analyse(anna=script)
    assert measures(done) == {
        "cat": pytest.approx([1.84, 0, 2, 2, 0.25]),
        "dog": pytest.approx([0.8, 0.8, 1, 1, 0.25]),
    }
    fixations, samples = done["fixations"], done["samples"]
    assert (fixations.onset_s.min(), (fixations.onset_s + fixations.duration_s).max()) == pytest.approx(
        (0, 4)
    )
    assert samples.area.value_counts().to_dict() == {"cat": 46, "dog": 20}
    assert (len(samples), samples.valid.sum(), samples.time_s[0]) == (80, 75, 0)
    assert measures(analyse("--from-s", 0.9, "--to-s", 1.2))["dog"] == pytest.approx([0.3, 0.9, 1, 1, 0])


def test_areas_move_vanish_and_nest(analyse):
    script = Script().start(areas={"face": LEFT, "eyes": (0.1, 0.4, 0.3, 0.6), "ball": RIGHT})
    script.look(0.2, 0.5, 0.4).move({"eyes": None}).look(0.2, 0.5, 0.8)
    script.move({"face": RIGHT, "ball": LEFT}).look(0.2, 0.5, 1.2).end()
    found = measures(analyse(anna=script))
    assert [found[area][:2] for area in ("eyes", "face", "ball")] == [[0.4, 0], [0.8, 0.4], [1.2, 1.2]]


def test_gaze_from_before_a_participants_profile_is_not_theirs(analyse):
    script = Script("anna").start(participant="ben", areas=PETS).look(0.2, 0.5, 0.4)
    done = analyse(both=script.use("ben", 1.0).look(0.8, 0.5, 1.6).end())
    assert done["trials"][["participant", "dwell_s", "loss"]].values.tolist() == [
        ["ben", 0, 0.2],
        ["ben", 1.6, 0.2],
    ]


def test_each_rule_excludes_what_it_states(analyse):
    script = block(Script(), 3).check(9.0).check(1.0)
    script.start().lose("no_face", 0.4).look(0.5, 0.5, 0.4).end().start().look(0.5, 0.5, 0.4).end(
        completed=False
    )
    block(block(script.status(fits=False)).status(fits=True).check(1.0)).check(5.0)
    block(block(script).use("anna", 1.0), 3)
    drifted = block(block(Script("ben")).check(1.0), 2).check(7.0)
    done = analyse(anna=script, ben=drifted, cleo=block(Script("cleo", None)))
    reasons = done["trials"].fillna({"exclusion": ""}).groupby(["participant", "trial"]).exclusion.first()
    assert reasons["anna"].tolist() == [
        *[""] * 3,
        "loss",
        "broken_off",
        "profile_unfit",
        *["inaccurate"] * 2,
        *[""] * 3,
    ]
    assert reasons["ben"].tolist() == ["participant", "inaccurate", "inaccurate"]
    assert reasons["cleo"].tolist() == ["uncalibrated"]
    assert "Kept 1 of 3 participants, and 6 of 15 trials. Excluded: ben, cleo." in done.printed
    assert "No check follows 3 of the trials" in done.printed
    assert "Kept 3 of 3" in analyse("--max-error-deg", 8, "--keep-uncalibrated").printed


@pytest.mark.parametrize(("accuracy_deg", "warned"), [(0.9, False), (3.0, True)])
def test_areas_are_judged_by_the_measured_error(analyse, accuracy_deg, warned):
    areas = {"a": (0.35, 0.3, 0.48, 0.7), "b": (0.5, 0.3, 0.65, 0.7)}
    printed = analyse(anna=Script("anna", accuracy_deg).start(areas=areas).look(0.4, 0.5, 1).end()).printed
    assert ("too close for the measured error of 3.0°" in printed) == warned
    assert ("The middle of a is 3.3° from b" in printed, "a is 5.1° across" in printed) == (warned, warned)


def test_markers_and_a_table_of_areas_serve_a_recording_without_trials(analyse, tmp_path):
    rows = (
        "Stimulus;Area;X;Y;Width;Height;Time (s)\npets;cat;0;0;400;500\npets;cat;;;;;0,6\nbirds;owl;0;0;9;9"
    )
    (tmp_path / "areas.csv").write_text(rows)
    script = Script().mark("pictures/pets.png").look(0.2, 0.5, 1).mark("rest").look(0.2, 0.5, 1)
    flags = ("--markers-as-trials", "--areas", tmp_path / "areas.csv")
    assert "line 2: 0, 0, 400, 500 look like pixels" in analyse(*flags, anna=script).printed
    done = analyse(*flags, "--screen-px", "1000x500")
    assert done["trials"].dwell_s.fillna(-1).tolist() == [0.6, -1]
    assert "stimuli that no trial showed: birds" in done.printed
    assert "were not used" not in done.printed


def test_broken_files_and_copies_are_named_and_the_rest_go_on(analyse, tmp_path):
    shutil.copy(block(Script()).save(tmp_path / "a/gaze.csv"), tmp_path / "copy.csv")
    (tmp_path / "notes.csv").write_text("x,y\n1,2\n")
    for _ in range(2):
        done = analyse()
        assert "not used: 2. copy.csv is a copy of a/gaze.csv. notes.csv is not a recording" in done.printed
        assert done["participants"].participant.tolist() == ["a/gaze"]


def test_nothing_but_an_earlier_analysis_is_replaced(analyse, tmp_path):
    assert "holds no recording" in analyse().printed
    (tmp_path / "analysis/trials.csv").write_text("mine")
    assert "is not from an earlier analysis" in analyse(anna=block(Script())).printed
    assert [path.read_text() for path in (tmp_path / "analysis").iterdir()] == ["mine"]


def test_a_scrolled_stimulus_gathers_heat_where_it_was_looked_at(tmp_path):
    script = Script().start(stimulus="page", stimulus_box=(0, 0, 1, 4)).move({}, stimulus_box=(0, 0, 1, 4))
    script.wait(0.04).move({}, stimulus_box=(0, -3, 1, 1)).look(0.5, 0.5, 1).end().save(tmp_path / "anna.csv")
    (heat,) = analyse_folder(tmp_path, tmp_path / "out", Choices()).study.heat.heats
    counts, _ = heat.of_group({"anna"})
    assert np.divide(np.unravel_index(counts.argmax(), counts.shape), len(counts)) == pytest.approx(
        (0.875, 0.5)
    )


def test_codes_are_unchanged_text_stays_text_and_the_page_draws_alone(analyse, tmp_path):
    hostile = '=A1"><script>alert(1)</script>'
    cv2.imwrite(str(tmp_path / "green.png"), np.full((194, 344, 3), (0, 200, 0), np.uint8))
    script = Script()
    for cue, stimulus in (("+", "../green.png"), ("007", hostile), (hostile, hostile)):
        script.start(conditions={"cue": cue, "area": -1}, stimulus=stimulus, areas={hostile: LEFT}).look(
            0.2, 0.3, 1
        )
    done = analyse(anna=script.end())
    trials = done["trials"]
    assert (trials.cue.tolist(), trials.code_area[0]) == (["+", "007", f"'{hostile}"], -1)
    assert {trials.area[0], done["samples"].area[0], done["looks"].area[0]} == {f"'{hostile}"}
    with chromium() as browser:
        tab, requests = browser.new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((done.folder / "index.html").as_uri())
        assert (tab.locator("script").count(), hostile in tab.inner_text("#courses")) == (0, True)
        shot = np.frombuffer(tab.get_by_label("Heat map of ../green.png").screenshot(), np.uint8)
    assert sum(not url.startswith("data:") for url in requests) == 1
    _, green, red = cv2.split(cv2.resize(cv2.imdecode(shot, cv2.IMREAD_COLOR), (100, 100)))
    assert (red[30, 20] > 150, red[75, 75] < 30, green[75, 75] > 170) == (True, True, True)
