from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from table_fuzz import tables

from foveal.common.errors import FovealError
from foveal.device.offline.batch_manifest import Job, Recipe, read_manifest, read_trial_log
from foveal.device.offline.dot_log import read_dot_log

DOTS = "start_s,end_s,x,y\n"
FUZZ = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def saved(folder, text):
    (folder / "log.csv").write_text(text, encoding="utf-8")
    return folder / "log.csv"


@pytest.mark.parametrize(
    "text",
    [
        f"{DOTS}1,2,0.25,0.5\n2,3,0.75,0.1\n",
        f"{DOTS}2,3,750,50\n1,2,250,250\n",
        "Start (ms);End (ms);X (px);Y (px)\n1000;2000;250;250\n2000;3000;750;50",
        "time_s,x,y\n" + "".join(f"{n / 10},{'0.25,0.5' if n < 20 else '0.75,0.1'}\n" for n in range(10, 30)),
    ],
)
def test_each_way_of_logging_dots(tmp_path, text):
    log = read_dot_log(saved(tmp_path, text), (1000, 500))
    assert not log.moving
    assert np.column_stack([log.starts_s, log.ends_s, log.places]).round(6).tolist() == [
        [1, 2, 0.25, 0.5],
        [2, 3, 0.75, 0.1],
    ]


def test_a_path_by_frames_takes_the_videos_own_times(tmp_path):
    log = read_dot_log(saved(tmp_path, "frame,x,y\n0,0,0\n1,0.2,0\n2,0.4,1\n9,1,1\n")).timed([5.0, 5.1, 5.14])
    assert log.moving
    assert log.at(np.array([4.9, 5.12, 6]))[:, 0] == pytest.approx([np.nan, 0.3, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"{DOTS}1,2,250,250\n2,3,750,50", "line 2.*--screen-px"),
        (f"{DOTS}1,2,-0.4,0.3\n2,3,0.4,0.3", "line 2.*off the screen"),
        (f"{DOTS}1,3,0.2,0.2\n2,4,0.8,0.8", "line 3.*before the one on line 2 ends"),
        (f"{DOTS}2,1,0.2,0.2", "line 2.*from 2 s to 1 s"),
        (f"{DOTS}1,2,0.5,0.5\n2,3,0.5,0.5", "two places"),
        (f"{DOTS}1000,2000,0.2,0.2\n2000,3000,0.8,0.8", "in milliseconds"),
        ("time_s,x,y\n1,0.2,0.2\n3,0.8,0.8", "give start_s and end_s"),
        ("time_s,x,y\n1,0.2,0.2\n0.9,0.8,0.8", "line 3.*earlier"),
        ("image,x,y\na.jpg,0.2,0.2", "needs the columns start_s and end_s"),
        (DOTS + "".join(f"{n},{n + 1},{n % 2},0\n" for n in range(201)), "the 200 dots"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, text, complaint):
    with pytest.raises(FovealError, match=complaint):
        read_dot_log(saved(tmp_path, text))


@FUZZ
@given(tables(DOTS.strip(), "time_s,x,y", "frame,x,y", "start_ms,end_s,x_px,y_px"))
def test_any_dot_log_gives_dots_on_the_screen_or_one_error(tmp_path_factory, text):
    with suppress(FovealError):
        log = read_dot_log(saved(tmp_path_factory.getbasetemp(), text), (1000, 500))
        log = log.timed([0.0, 0.1, 0.2]) if log.in_frames else log
        assert (np.diff(log.starts_s) > 0).all()
        assert (np.abs(log.at(log.starts_s) - 0.5) <= 0.5).all()


@FUZZ
@given(tables("participant,screen_mm,flip", "participant,screen_px,rotate,delay_s"))
def test_any_manifest_gives_each_row_a_job_or_an_error(tmp_path_factory, text):
    header, *rows = text.split("\n")
    text = "\n".join([f"video,dots,{header}", *(f"log.csv,log.csv,{row}" for row in rows)])
    with suppress(FovealError):
        jobs = read_manifest(saved(tmp_path_factory.getbasetemp(), text), Recipe(), print)
        assert all(isinstance(job, Job | FovealError) for job in jobs.values())
        assert len({name.casefold() for name in jobs}) == len(jobs)


@FUZZ
@given(tables("start_s,end_s,stimulus,cue", "start_ms,end_ms,participant"))
def test_any_trial_log_gives_trials_or_one_error(tmp_path_factory, text):
    with suppress(FovealError):
        trials = read_trial_log(saved(tmp_path_factory.getbasetemp(), text), "p01")
        assert all(start.time_s < end.time_s and start.participant == "p01" for start, end in trials)


def test_share_shown_leaves_out_the_pauses(tmp_path):
    log = read_dot_log(saved(tmp_path, f"{DOTS}1,2,0.25,0.5\n4,7,0.75,0.1\n"))
    assert log.share_shown_by(np.array([0, 1.5, 3, 5, 9])).tolist() == [0, 0.125, 0.25, 0.5, 1]


def test_a_log_of_a_whole_study_gives_each_participant_their_own_rows(tmp_path):
    rows = ["Zoe\u0308;1;2;0,2;0,2", "007;1,5;2,5;0,1;0,1", "Zoë;3;4;0,8;0,8", "007;3,5;4,5;0,9;0,9"]
    log = saved(tmp_path, "\n".join(["Participant;start_s;end_s;x;y", *rows]))
    assert read_dot_log(log, None, "007").places[:, 0].tolist() == [0.1, 0.9]
    assert [start.time_s for start, _ in read_trial_log(log, "Zoë")] == [1, 3]
    with pytest.raises(FovealError, match=r"no row of '7'\. Its participants are 'Zoë', '007'"):
        read_trial_log(log, "7")


def test_trials_are_sorted_and_a_repeated_row_is_refused(tmp_path):
    text = "start_s,end_s\n5,6\n1,5.01\n"
    assert [start.time_s for start, _ in read_trial_log(saved(tmp_path, text), "p01")] == [1, 5]
    with pytest.raises(FovealError, match="line 4: this trial starts before the one on line 2 ends"):
        read_trial_log(saved(tmp_path, f"{text}5,6\n"), "p01")


def test_a_manifest_takes_milliseconds_and_says_what_it_passes_over(tmp_path):
    header, warnings = "participant,video,dots,Delay (ms),trial_offset_ms,trial", []
    rows = ["p1,log.csv,log.csv,12500,-250,log.csv", "p2,./log.csv,log.csv,,,"]
    jobs = read_manifest(saved(tmp_path, "\n".join([header, *rows])), Recipe(delay_s=3), warnings.append)
    times_s = [(job.recipe.delay_s, job.recipe.trial_offset_s) for job in jobs.values()]
    assert times_s == [(12.5, -0.25), (3, None)]
    assert [each.rpartition(": ")[2] for each in warnings] == ["trial.", "p1, p2."]
