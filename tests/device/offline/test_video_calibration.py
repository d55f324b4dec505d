import csv
import re

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from rendered_person import FRAME_PX, RenderedPerson

from foveal.calibration.profile import Profile
from foveal.calibration.routine.plan import LAYOUTS
from foveal.calibration.setup_choice import choose_setup
from foveal.cli.main import main
from foveal.device.analysis.take import load_take

RATE_HZ, DOT_S, REACTION_S = 15, 0.8, 0.22
# The video starts this long before the log's clock.
LEAD_S = 1.4
PLACES = LAYOUTS[9]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path, person = tmp_path_factory.mktemp("video") / "dots.avi", RenderedPerson(REACTION_S)
    for number, place in enumerate(PLACES):
        person.see(*place, LEAD_S + number * DOT_S)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), RATE_HZ, FRAME_PX)
    for frame in range(round((LEAD_S + len(PLACES) * DOT_S + 0.4) * RATE_HZ)):
        writer.write(person.picture(frame / RATE_HZ))
    writer.release()
    return path


def write_dots(path, places=PLACES, first_s=0.0, screen_px=(1, 1)):
    rows = [
        (first_s + n * DOT_S, first_s + (n + 1) * DOT_S, *np.multiply(at, screen_px))
        for n, at in enumerate(places)
    ]
    path.write_text(
        "start_s,end_s,x,y\n" + "".join(",".join(f"{each:.4f}" for each in row) + "\n" for row in rows)
    )
    return path


def calibrate(*flags):
    return CliRunner().invoke(main, ["calibrate", *map(str, flags)], catch_exceptions=False)


def figure(pattern, text):
    return float(re.search(pattern.format(r"(-?[\d.]+)"), text)[1])


def test_it_finds_the_delay_and_keeps_the_held_out_accuracy(video, tmp_path):
    log = ("--from", write_dots(tmp_path / "dots.csv"), "--video", video)
    printed = calibrate(*log, "--screen-mm", "344x194").output
    assert figure("follow the log {} s", printed) == pytest.approx(LEAD_S + REACTION_S, abs=0.07)
    held_out_deg = figure("held-out dots: {}", printed)
    assert Profile.load("default").validation.accuracy_deg == pytest.approx(held_out_deg, abs=0.051)
    # A check on the same video scores the dots that were fitted, which flatters.
    assert figure("on the dots: {}", calibrate(*log, "--check").output) < held_out_deg < 2


def test_pixels_a_calendar_clock_and_an_unknown_screen(video, tmp_path):
    log = write_dots(tmp_path / "dots.csv", first_s=1.8e9, screen_px=(1440, 900))
    printed = calibrate("--from", log, "--video", video, "--screen-px", "1440x900").output
    assert figure("or {}%", printed) < 5
    assert "size was assumed" in printed
    setup, origin = choose_setup({}, Profile.load("default"))
    assert (setup.screen_mm, origin) == ((335, 209), "assumed")


@pytest.mark.parametrize(
    ("places", "flags", "complaint"),
    [
        (PLACES, ("--flip",), "may need --flip"),
        (
            [PLACES[n] for n in (3, 0, 8, 2, 6, 7, 1, 5, 4)],
            (),
            "do not follow|did not follow|than a guess|rested on",
        ),
        (PLACES, ("--delay-s", 500), "no dot of"),
    ],
)
def test_a_log_that_does_not_match_saves_nothing(video, tmp_path, profile_folder, places, flags, complaint):
    result = calibrate("--from", write_dots(tmp_path / "dots.csv", places), "--video", video, *flags)
    assert re.search(complaint, result.output)
    assert not list(profile_folder.glob("*.foveal"))


def test_a_manifest_survives_a_broken_file_resumes_and_carries_trials(video, tmp_path):
    write_dots(tmp_path / "dots.csv")
    (tmp_path / "trials.csv").write_text(f"start_s,end_s,stimulus,Cue\n{DOT_S},{2 * DOT_S},a.png,007\n")
    (tmp_path / "broken.mp4").write_bytes(b"nothing")
    rows = [
        f"p01,{video},dots.csv,trials.csv",
        "p02,broken.mp4,dots.csv,",
        "p03,gone.mp4,dots.csv,",
        f"p04,{video},dots.csv,",
    ]
    (tmp_path / "manifest.csv").write_text("\n".join(["participant,video,dots,trials", *rows]))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/p04.csv").write_text("mine")
    flags = ("--manifest", tmp_path / "manifest.csv", "--output", tmp_path / "out")
    assert "3 of 4 participants failed" in calibrate(*flags).output
    quality = (tmp_path / "out/quality.csv").read_text()
    good, broken, gone, taken = csv.DictReader(quality.splitlines())
    assert (good["passed"], float(good["error_share"]) < 0.05) == ("1", True)
    assert ("broken.mp4" in broken["problem"], "line 4" in gone["problem"]) == (True, True)
    assert ("not from an earlier batch" in taken["problem"], (tmp_path / "out/p04.csv").read_text()) == (
        True,
        "mine",
    )

    take = load_take(tmp_path / "out/p01.csv")
    (trial,) = take.trials
    assert (trial.participant, trial.conditions, take.screen_assumed) == ("p01", {"cue": "007"}, True)
    assert trial.onset_s == pytest.approx(LEAD_S + DOT_S, abs=0.1)
    assert np.nanmedian(take.cut(trial.onset_s, trial.end_s).points, axis=0) == pytest.approx(
        PLACES[1], abs=0.1
    )

    written_ns = (tmp_path / "out/p01.csv").stat().st_mtime_ns
    assert "(finished earlier)" in calibrate(*flags).output
    assert (tmp_path / "out/p01.csv").stat().st_mtime_ns == written_ns
    assert (tmp_path / "out/quality.csv").read_text() == quality

    (tmp_path / "manifest.csv").write_text(f"participant,video,dots,trials\np1,{video},dots.csv,trials.csv")
    (tmp_path / "trials.csv").write_text("start_s,end_s\n800,1600\n")
    printed = calibrate(*flags).output
    assert re.search(r"p1: failed: The trials run from 801\.\d s .* the video ends at 8\.9 s", printed)
    assert "which an analysis will count: p01." in printed


def test_a_real_persons_pursuit(real_data):
    log, video = (real_data / f"pursuit/u2-across.{suffix}" for suffix in ("csv", "mp4"))
    printed = calibrate("--from", log, "--video", video, "--screen-mm", "597x336").output
    assert figure("or {}%", printed) < 10
    assert "covered only 14% of the screen's height" in printed


def test_log_that_mostly_lies_past_the_video_says_so(video, tmp_path):
    log = write_dots(tmp_path / "dots.csv", [*PLACES] * 20)
    assert re.search(r"holds only \d% of the time", calibrate("--from", log, "--video", video).output)
