"""`foveal track --record`: a recording like the daemon's, in the source's own time."""

import csv

import cv2
import pytest
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.device.daemon.messages import BlinkEvent, FixationEvent, Gaze
from foveal.device.daemon.recording import read_recording
from foveal.device.offline.demo import CLIP_FOLDER

SCREEN = ("--screen-mm", "344x194")


def foveal(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_video_becomes_a_recording_that_report_and_bids_read(tmp_path):
    recording, table = tmp_path / "recording.csv", tmp_path / "table.csv"
    assert (
        foveal("track", CLIP_FOLDER / "clip.mp4", *SCREEN, "--record", recording, "--output", table).exit_code
        == 0
    )
    messages = list(read_recording(recording))
    samples = [message for message in messages if isinstance(message, Gaze)]
    with table.open() as file:
        assert [sample.x for sample in samples] == [
            float(row["x"]) if row["x"] else None for row in csv.DictReader(file)
        ]
    assert [sample.time_s for sample in samples] == pytest.approx([n / 30 for n in range(108)], abs=1e-5)
    assert any(sample.smooth_x != sample.x for sample in samples)
    assert sum(isinstance(message, FixationEvent) for message in messages) >= 10
    assert sum(isinstance(message, BlinkEvent) for message in messages) == 1

    assert foveal("report", recording).exit_code == 0
    labels = ("--subject", "01", "--task", "a", "--screen-px", "1920x1080")
    assert foveal("bids", recording, "--output", tmp_path / "study", *labels).exit_code == 0
    saved = recording.read_bytes()
    assert (
        "never overwrites" in foveal("track", CLIP_FOLDER / "clip.mp4", *SCREEN, "--record", recording).output
    )
    assert recording.read_bytes() == saved


def test_stills_cannot_be_recorded_and_leave_no_file(tmp_path, demo_frames):
    cv2.imwrite(str(tmp_path / "face.png"), demo_frames["test"][0][0])
    assert "time_s column" in foveal("track", tmp_path, *SCREEN, "--record", tmp_path / "a.csv").output
    assert not (tmp_path / "a.csv").exists()
