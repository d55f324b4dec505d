"""`foveal track` keeps the rows so far, and says so, whatever ends it."""

import csv
import signal
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.device.offline import gaze_table
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.sources import Frame, Source
from foveal.device.stream.messages import Gaze
from foveal.device.stream.recording_reader import read_recording

SCREEN = ("--screen-mm", "344x194")
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def track(source, *words):
    return CliRunner().invoke(main, ["track", str(source), *SCREEN, *words])


def rows(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def sample_count(name):
    return sum(isinstance(message, Gaze) for message in read_recording(Path(name)))


def files():
    return sorted(path.name for path in Path().iterdir())


def feed_until(monkeypatch, at_frame_5, live=False):
    def frames():
        for number in range(20):
            if number == 5:
                at_frame_5()
            yield Frame(np.zeros((48, 64), np.uint8), number / 30, str(number))

    monkeypatch.setattr(gaze_table, "open_source", lambda *_, **__: Source(frames(), None, live=live))


@pytest.fixture
def heard():
    """The signals that reach the handlers from before. They also undo any `nohup` around the tests."""
    numbers = []
    before = {number: signal.signal(number, lambda number, _: numbers.append(number)) for number in SIGNALS}
    yield numbers
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("live", [False, True], ids=["video", "camera"])
@pytest.mark.parametrize("number", SIGNALS)
def test_signal_ends_it_with_whole_files(monkeypatch, heard, number, live):
    feed_until(monkeypatch, lambda: signal.raise_signal(number), live)
    result = track("a.mp4", "--output", "gaze.csv", "--record", "take.csv", "--overlay", "o.mp4")
    assert result.exit_code == (0 if live else 128 + number)
    assert ("of 6 valid" if live else "The 6 rows so far are in gaze.csv and take.csv") in result.output
    assert files() == ["gaze.csv", "o.mp4", "take.csv"]
    assert (len(rows("gaze.csv")), sample_count("take.csv"), rows("take.csv")[-1]["type"]) == (6, 6, "end")
    signal.raise_signal(number)
    assert heard == [number]


def test_second_ctrl_c_ends_a_hung_camera_and_keeps_its_rows(monkeypatch, heard):
    feed_until(monkeypatch, lambda: [signal.raise_signal(signal.SIGINT) for _ in range(2)], live=True)
    assert track("a.mp4", "--output", "gaze.csv").exit_code == 0
    assert len(rows("gaze.csv")) == 5


def test_ignored_signal_stays_ignored(monkeypatch, heard):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    feed_until(monkeypatch, lambda: signal.raise_signal(signal.SIGTERM))
    assert (track("a.mp4", "--output", "gaze.csv").exit_code, len(rows("gaze.csv"))) == (0, 20)


def test_unexpected_error_keeps_the_rows(monkeypatch):
    feed_until(monkeypatch, lambda: 1 / 0)
    assert isinstance(track("a.mp4", "--output", "gaze.csv").exception, ZeroDivisionError)
    assert len(rows("gaze.csv")) == 5


def track_onto_a_small_disk(file_bytes, *words):
    """The rows that it says are kept, and all that it says."""
    resource = pytest.importorskip("resource")
    done = subprocess.run(
        [
            sys.executable,
            "-Bc",
            "from foveal.cli.main import main; main()",
            "track",
            CLIP_FOLDER / "clip.mp4",
            *SCREEN,
            *words,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return int(done.stderr.partition(" rows so far")[0].split()[-1]), done.stderr


def test_full_disk_under_the_overlay_is_an_error_that_spares_the_table():
    count, said = track_onto_a_small_disk(100_000, "--output", "gaze.csv", "--overlay", "o.mp4")
    assert "Cannot write o.mp4" in said
    assert (files(), len(rows("gaze.csv"))) == (["gaze.csv"], count)


def test_full_disk_leaves_the_tables_whole_rows():
    count, said = track_onto_a_small_disk(10_000, "--output", "gaze.csv")
    assert "Cannot write gaze.csv" in said
    assert 10 < count == len(rows("gaze.csv"))
    assert (files(), Path("gaze.csv").read_bytes()[-2:]) == (["gaze.csv"], b"\r\n")


def test_full_disk_leaves_the_recording_so_far():
    count, said = track_onto_a_small_disk(10_000, "--record", "take.csv")
    assert "Cannot write take.csv" in said
    assert 10 < count == sample_count("take.csv")


def test_overlay_has_the_sources_times_and_outlasts_a_change_of_shape():
    for name, shape in (("a.png", (49, 65)), ("b.png", (65, 33))):
        cv2.imwrite(name, np.full(shape, 200, np.uint8))
    Path("list.csv").write_text("image,time_s\na.png,10\nb.png,12\na.png,12.04\n")
    assert track("list.csv", "--output", "gaze.csv", "--overlay", "o.mp4").exit_code == 0
    with av.open("o.mp4") as video:
        frames = list(video.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([0, 2, 2.04])
    assert frames[1].to_ndarray(format="gray")[40, [10, 60]] == pytest.approx([200, 0], abs=8)


@pytest.mark.parametrize(
    ("turns", "flags", "advised"),
    [(2, (), 180), (1, (), 90), (1, ("--flip",), 90), (0, ("--rotate", "90"), 0)],
)
def test_turned_camera_is_named_with_the_turn_that_mends_it(demo_frames, turns, flags, advised):
    cv2.imwrite("face.png", np.rot90(demo_frames["test"][0][0], turns))
    assert f"Give --rotate {advised}." in track("face.png", "--output", "gaze.csv", *flags).output
    assert track("face.png", "--output", "gaze.csv", "--rotate", str(advised)).output.startswith(
        "Wrote gaze.csv: 1 of 1 valid"
    )


def test_folder_of_frames_takes_a_rate():
    for name in ("1.png", "2.png"):
        cv2.imwrite(name, np.zeros((48, 64), np.uint8))
    assert track(".", "--output", "gaze.csv", "--rate-hz", "20").exit_code == 0
    assert [float(row["time_s"]) for row in rows("gaze.csv")] == [0, 0.05]
    assert "rate must be above 0" in track(".", "--output", "gaze.csv", "--rate-hz", "nan").output
