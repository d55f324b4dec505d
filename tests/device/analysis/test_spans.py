"""A report and a BIDS export must agree with the recording, whatever span of it they are about."""

import base64
import csv
import json
import re
from html import unescape

import cv2
import numpy as np
import pytest
from scripted_recording import START_S, Script

from foveal.device.analysis.figures import stimulus_url
from foveal.device.analysis.take import load_take
from foveal.device.stream.events import FixationEvent

LEFT = (0.0, 0.0, 0.4, 1.0)


@pytest.fixture
def report(foveal, tmp_path):
    def report(script, *flags):
        path = tmp_path / "gaze.csv"
        path.unlink(missing_ok=True)
        result = foveal("report", script.save(path), *flags)
        assert result.exit_code == 0, result.output
        return unescape(path.with_suffix(".html").read_text(encoding="utf-8"))

    return report


@pytest.fixture
def bids(foveal, tmp_path):
    """Gives what was printed, the samples' sidecar, and the rows of events.tsv."""

    def bids(script, *flags):
        path = tmp_path / "bids.csv"
        path.unlink(missing_ok=True)
        fixed = ("--output", tmp_path, "--subject", "01", "--task", "a", "--screen-px", "2000x1000")
        result = foveal("bids", script.save(path), *fixed, *flags)
        if result.exit_code:
            return result.output, None, None
        sidecar, events = (
            next(tmp_path.rglob(name)).read_text() for name in ("*_physio.json", "*_events.tsv")
        )
        return result.output, json.loads(sidecar), list(csv.DictReader(events.splitlines(), delimiter="\t"))

    return bids


def losses(page):
    return [float(share) for share in re.findall(r"Data loss, of [^<]*</td><td>([\d.]+)%", page)]


def test_events_are_cut_to_the_span_and_to_the_recording(tmp_path):
    script = Script()
    script.messages.append(FixationEvent(START_S - 28.8, 28.9, 0.1, 0.1, ended=True))
    take = load_take(script.lose("no_face", 0.2).look(0.2, 0.5, 5).look(0.8, 0.5, 5).save(tmp_path / "a.csv"))
    assert (take.fixations[0].time_s, take.fixations[0].duration_s) == pytest.approx((START_S, 0.1))
    spans = [(f.time_s - START_S, f.duration_s, f.x) for f in take.between(3, 7).fixations]
    assert np.array(spans) == pytest.approx(np.array([(3, 2.16, 0.2), (5.2, 1.8, 0.8)]), abs=0.001)
    assert [f.duration_s for f in take.between(1, 2).fixations] == pytest.approx([1])


def test_each_span_has_the_calibration_that_was_in_force(report, bids):
    script = (
        Script("anna", 1.11).look(0.5, 0.5, 4).run("ben", 2.22).wait(0.08).use("ben", 2.22).look(0.5, 0.5, 1)
    )
    hers, his, both = report(script, "--to-s", 3.9), report(script, "--from-s", 4.01), report(script)
    assert "anna, calibrated on 2027-01-15 at 08:00 UTC" in hers
    assert ("1.11°" in hers, "2.22°" in hers, "ben" in hers) == (True, False, False)
    assert ("1.11°" in his, "2.22°" in his, "anna" in his) == (False, True, False)
    assert ("1.11°" in both, "2.22°" in both, "calibration changed at 4.0 s" in both) == (True, True, True)
    _, sidecar, _ = bids(script)
    assert (sidecar["AverageCalibrationError"], "MaximalCalibrationError" in sidecar) == (1.11, False)
    assert (sidecar["FovealProfile"]["Name"], sidecar["FovealProfile"]["Date"]) == ("anna", "2027-01-15")


def test_warnings_and_failures_are_passed_on(report, bids):
    script = (
        Script("/home/me/p01.foveal")
        .look(0.5, 0.5, 2)
        .run("p02", 9.0, passed=False)
        .status(warnings=["<b>Odd frames."])
    )
    script.look(0.5, 0.5, 2).check(6.5)
    printed, sidecar, _ = bids(script)
    for text in (report(script), printed, " ".join(sidecar["FovealWarnings"])):
        assert "For 2.0 s of 4.0 s, the tracker warned: <b>Odd frames." in text
        assert "for p02 failed at 2.0 s, so the earlier profile stayed in use: p01" in text
        assert "A check at 4.0 s failed: gaze was 6.5°" in text
    assert not re.search("Odd frames|p02", report(script, "--to-s", 2))


@pytest.mark.parametrize(
    "break_off", [lambda script: script.wait(1.6), lambda script: script.lose("no_camera", 1.6, step_s=0.1)]
)
def test_time_without_samples_is_one_gap(report, break_off):
    page = report(break_off(Script().look(0.2, 0.5, 1.2)).look(0.8, 0.5, 1.2))
    lane = re.search(r'No gaze</text><path class="lane" d="M(\d+),0H(\d+)v14H\d+z"', page)
    assert list(map(int, lane.groups())) == pytest.approx([300, 700], abs=1.1)
    assert [trace.count("M") for trace in re.findall(r'class="trace" d="([^"]*)', page)] == [2, 2]
    assert losses(page)[0] == 40


def test_nothing_is_lost_before_a_replay_opens_or_after_it_ends(report):
    script = Script(camera_state="opening", rate_hz=1000).lose("no_camera", 1, step_s=0.1).status("running")
    script.look(0.5, 0.5, 3.8).lose("no_face", 0.2).status("ended").lose("no_camera", 6, step_s=0.1)
    # A rate of 1,000 is a container's clock, so no loss is reckoned from it.
    assert losses(report(script)) == [5, 5]


def test_a_markers_printed_time_selects_it_and_it_is_labelled(report):
    script = Script().look(0.5, 0.5, 1).mark("cats", 0.0006).look(0.5, 0.5, 1)
    assert "<td>1.001 s</td><td>cats" in report(script)
    assert re.search(r"<text[^>]*>cats</text>", report(script, "--from-s", 1.001))
    assert "cats" not in report(script, "--to-s", 1.001)


def test_revisits_keep_their_numbers_and_gaze_off_the_screen_is_explained(report):
    assert ">1, 3</text>" in report(Script().look(0.2, 0.5, 1).look(0.8, 0.5, 1).look(0.2, 0.5, 1))
    page = report(Script().look(-0.4, 0.5, 1).look(1.6, 0.5, 1))
    assert "Off the screen: 2, drawn hollow at its edge. The person looked elsewhere" in page


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_transparent_stimulus_is_on_white(tmp_path, kind):
    picture = np.zeros((32, 64, 4), kind)
    picture[:, 32:, 3] = np.iinfo(kind).max
    cv2.imwrite(str(tmp_path / "ink.png"), picture)
    encoded = base64.b64decode(stimulus_url(tmp_path / "ink.png").partition(",")[2])
    shown = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert (shown[16, 8], shown[16, 56]) == pytest.approx((255, 0), abs=3)


def test_a_trials_report_has_its_span_and_areas(report):
    script = Script().look(0.2, 0.5, 1).start(areas={"cat": LEFT}, conditions={"side": "left"})
    page = report(script.look(0.2, 0.5, 2).start().look(0.2, 0.5, 1), "--trial", 1)
    assert "From 1.0 s to 3.0 s" in page
    assert ("1, median 2.00 s" in page, ">cat</text>" in page, "side: left" in page) == (True, True, True)


def test_bids_has_trials_with_durations_and_their_codes_unchanged(bids):
    script = Script().look(0.5, 0.5, 1).start(conditions={"cue": "+"}, stimulus="a.png").look(0.5, 0.5, 2)
    script.mark("key").end(results={"duration": 1e-7}).look(0.5, 0.5, 1)
    _, _, events = bids(script.start(conditions={"cue": "-1", "item": "007"}).look(0.5, 0.5, 1))
    assert [list(event.values()) for event in events] == [
        ["1.0", "2.0", "+", "1", "a.png", "1", "+", "1e-07", "n/a"],
        ["3.0", "0", "key", *["n/a"] * 6],
        ["4.0", "1.0", "trial", "2", "n/a", "0", "-1", "n/a", "007"],
    ]
    assert list(events[0])[-3:] == ["cue", "code_duration", "item"]


def test_bids_keeps_participants_apart(bids):
    script = Script("anna", 1.11).start(participant="anna").look(0.5, 0.5, 3).end()
    script.use("ben", 2.22).start(participant="ben").look(0.5, 0.5, 1).end()
    assert "Choose a --participant from those in the recording: anna, ben." in bids(script)[0]
    printed, sidecar, events = bids(script, "--participant", "ben")
    assert "anna" not in printed + json.dumps(sidecar)
    assert (sidecar["AverageCalibrationError"], sidecar["StartTime"], len(events)) == (2.22, 3, 1)
