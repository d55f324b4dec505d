import csv
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import bids_validator_deno
import pytest
from deno import find_deno_bin
from made_up_recording import MARKER, write_recording
from scripted_recording import Script

from foveal.device.analysis.bids import _tsv
from foveal.device.analysis.take import load_take

STEM = "sub-01/beh/sub-01_task-read_run-1_recording-eye1"


@pytest.fixture
def export(foveal, recording, tmp_path):
    fixed = ("--output", tmp_path / "study", "--task", "read", "--screen-px", "2000x1000")
    return lambda *flags, path=recording: foveal("bids", path, *fixed, "--subject", "01", *flags)


def read_rows(path):
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def test_validator_accepts_the_data_set(export, recording, tmp_path):
    export()
    script = (
        Script().start(conditions={"cue": "+", "n": 2}, stimulus="a.png").look(0.5, 0.5, 1).end().mark("x")
    )
    assert export("--run", 3, path=script.save(tmp_path / "trials.csv")).exit_code == 0
    lines = recording.read_bytes().splitlines(keepends=True)
    recording.write_bytes(b"".join(line for line in lines if not line.startswith((b"marker", b"calib"))))
    assert export("--run", 2).exit_code == 0

    # Its own command would allow it the network, and let Deno look for updates.
    script = Path(bids_validator_deno.__file__).with_name("bids-validator.js")
    command = [find_deno_bin(), "run", "--allow-read", "--allow-env", script, tmp_path / "study", "--json"]
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1", "DENO_DIR": str(tmp_path / "deno")}
    verdict = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE).stdout)
    assert [issue for issue in verdict["issues"]["issues"] if issue["severity"] == "error"] == []
    assert verdict["summary"]["totalFiles"] == 19


def test_samples_events_and_quality_are_the_recordings(export, recording, tmp_path):
    export()
    take = load_take(recording)
    samples = read_rows(tmp_path / f"study/{STEM}_physio.tsv.gz")
    assert len(samples) == 20 * 11
    assert list(map(float, samples[0][:3])) == pytest.approx([0.1, *take.points[0] * (2000, 1000)], abs=0.01)
    assert samples[-1][1:] == ["n/a", "n/a", "blink"]

    events = read_rows(tmp_path / f"study/{STEM}_physioevents.tsv.gz")
    kinds = [event[2] for event in events]
    assert [kinds.count(kind) for kind in ("fixation", "blink", "marker", "calibration")] == [20, 4, 2, 1]
    assert events[kinds.index("marker")][:4] == ["0.1", "0", "marker", f"'{MARKER}"]

    sidecar = json.loads((tmp_path / f"study/{STEM}_physio.json").read_text())
    assert sidecar["AverageCalibrationError"] == round(take.validation.accuracy_deg, 3)
    assert sidecar["MaximalCalibrationError"] > sidecar["AverageCalibrationError"]


def test_nothing_is_overwritten_misnamed_or_assumed(export, tmp_path):
    guessed = write_recording(tmp_path / "guessed.csv", 1, screen_origin="assumed")
    assert "only assumed" in export(path=guessed).output
    assert "letters and digits" in export("--session", "../up").output
    assert "not like 1920x1080" in export("--screen-px", "1920").output
    assert not (tmp_path / "study").exists()

    own = tmp_path / "study/sub-01/beh/sub-01_task-read_run-1_events.tsv"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    assert "never overwritten" in export().output
    assert [path.read_text() for path in (tmp_path / "study").rglob("*.*")] == ["mine"]


def test_example_loads_a_recording_into_pymovements(recording):
    example = Path(__file__).parents[3] / "examples/to_pymovements.py"
    output = subprocess.check_output([sys.executable, example, recording], text=True)
    assert output == "20 fixations by I-DT, and 20 by Foveal\n"


def test_condition_codes_are_unchanged_and_formulas_stay_text():
    codes, formulas = ["+", "-1", "-left", "+/-", "=", "@home"], ["=A1", "+SUM(A1)", "-2|cmd", "@f(1)"]
    written = _tsv([[text] for text in codes + formulas]).decode().split()
    assert written == codes + [f"'{formula}" for formula in formulas]
