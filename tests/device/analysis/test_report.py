import re

import cv2
import ETDQualitizer
import numpy as np
import pytest
from browser import chromium
from made_up_recording import MARKER, VIEWING, validation_points, write_recording

from foveal.device.analysis.take import load_take

# With pixels of a millimetre.
SCREEN = ETDQualitizer.ScreenConfiguration(*VIEWING.screen_mm, *VIEWING.screen_mm, VIEWING.distance_mm)


def from_centre_mm(fractions):
    return ((np.array(fractions, float) - 0.5) * VIEWING.screen_mm).T


def their_quality(points, times_s):
    return ETDQualitizer.DataQuality(*from_centre_mm(points), times_s, "pixels", SCREEN)


def figures_after(page, name):
    row = re.search(f"{re.escape(name)}</td>(.*?)</tr>", page)[1]
    return [float(number) for number in re.findall(r"<td>([\d.]+)", row)]


@pytest.fixture
def page(foveal, recording):
    assert foveal("report", recording).exit_code == 0
    return recording.with_suffix(".html").read_text(encoding="utf-8")


def test_accuracy_and_precision_at_targets_agree_with_etdqualitizer(page, recording):
    scores = dict(load_take(recording).calibrations[0].scores)
    for target, points in validation_points().items():
        theirs = their_quality([point or (None, None) for point in points], np.arange(15) / 30)
        expected = [
            theirs.accuracy(*SCREEN.pix_to_deg(*from_centre_mm(target)))[0],
            theirs.precision_RMS_S2S()[0],
            theirs.precision_STD()[0],
            theirs.precision_BCEA()[0],
        ]
        assert list(vars(scores[target]).values())[:4] == pytest.approx(expected, rel=1e-6)
        shown = figures_after(page, f"target {target[0]}, {target[1]}")
        assert shown[:4] == pytest.approx(expected, abs=0.006)


def test_loss_rate_and_precision_of_the_recording_agree_with_etdqualitizer(page, recording):
    take = load_take(recording)
    whole = their_quality(take.points, take.times_s)
    spans = (
        abs(take.times_s - f.time_s - f.duration_s / 2) < f.duration_s / 2 + 0.01 for f in take.fixations
    )
    fixations = [their_quality(take.points[span], take.times_s[span]) for span in spans]
    for name, expected, rounding in [
        ("Valid samples a second", whole.effective_frequency(), 0.051),
        ("of the samples", whole.data_loss_from_invalid(), 0.051),
        ("30 frames a second", whole.data_loss_from_expected(30), 0.051),
        ("fixation, RMS-S2S", np.median([f.precision_RMS_S2S()[0] for f in fixations]), 0.0051),
        ("fixation, STD", np.median([f.precision_STD()[0] for f in fixations]), 0.0051),
    ]:
        assert figures_after(page, name) == pytest.approx([expected], abs=rounding)


def test_page_draws_in_chromium_alone_and_a_marker_stays_text(foveal, recording, tmp_path):
    cv2.imwrite(str(tmp_path / "green.png"), np.full((194, 344, 3), (0, 200, 0), np.uint8))
    # Up to the second fixation, at 0.35, 0.25.
    foveal("report", recording, "--stimulus", tmp_path / "green.png", "--to-s", 0.89)
    with chromium() as browser:
        tab, requests = browser.new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(recording.with_suffix(".html").as_uri())
        assert MARKER in tab.inner_text("#markers")
        assert (tab.locator("script").count(), tab.locator(".stop").count()) == (0, 2)
        shot = np.frombuffer(tab.get_by_label("Heat map").screenshot(), np.uint8)
    assert [url for url in requests if not url.startswith("data:")] == [
        recording.with_suffix(".html").as_uri()
    ]
    red = cv2.resize(cv2.imdecode(shot, cv2.IMREAD_COLOR), (100, 100))[..., 2]
    assert red[25, 35] > 150 > 30 > red[75, 35]


def test_ten_minutes_make_a_small_page(foveal, tmp_path):
    path = write_recording(tmp_path / "long.csv", duration_s=600)
    foveal("report", path)
    assert "The first 200 of 1,500 fixations" in path.with_suffix(".html").read_text(encoding="utf-8")
    assert path.with_suffix(".html").stat().st_size < 300_000


def test_only_an_earlier_report_is_replaced(foveal, recording, page):
    saved = recording.read_bytes()
    assert foveal("report", recording).exit_code == 0
    assert "is not an earlier result" in foveal("report", recording, "--output", recording).output
    assert recording.read_bytes() == saved


@pytest.mark.parametrize(
    ("span", "changed", "uncalibrated"),
    [((), True, True), (("--to-s", 4), False, False), (("--from-s", 6), False, True)],
    ids=["across", "before", "after"],
)
def test_a_span_is_judged_by_the_profile_that_was_in_use(foveal, tmp_path, span, changed, uncalibrated):
    recording = write_recording(tmp_path / "gaze.csv", duration_s=8, profile_deleted_s=5)
    assert foveal("report", recording, *span).exit_code == 0
    page = recording.with_suffix(".html").read_text(encoding="utf-8")
    assert ("calibration changed at 5.0 s" in page) == changed
    assert ("was not calibrated" in page) == uncalibrated


def test_recording_with_no_gaze_still_has_a_report(foveal, recording):
    lines = recording.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = lines[:3] + [line for line in lines if ",0,blink," in line]
    recording.write_text("".join(kept), encoding="utf-8")
    assert foveal("report", recording).exit_code == 0
    assert figures_after(recording.with_suffix(".html").read_text(encoding="utf-8"), "of the samples") == [
        100
    ]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (",", " ", "not a recording"),
        (",1,,0.", ",TRUE,,0.", "line 6.*'TRUE' is not 1 or 0"),
        ("sample,1000.2,", "sample,1000.0,", "line 9.*not later"),
        ("500.0,", "nan,", "line 6.*out of range"),
        ('""setup""', '""other""', "status, calibration or trial rows"),
    ],
)
def test_damaged_recording_is_refused(foveal, recording, old, new, complaint):
    recording.write_bytes(recording.read_bytes().replace(old.encode(), new.encode()))
    assert re.search(complaint, foveal("report", recording).output)
    assert not recording.with_suffix(".html").exists()


def test_empty_span_and_huge_file_are_refused(foveal, recording):
    assert "The recording lasts 8.1 s" in foveal("report", recording, "--from-s", 60).output
    with recording.open("ab") as file:
        file.truncate(600 * 2**20)
    assert "larger than the 512 MB" in foveal("report", recording).output
