"""What users stored, and the imports that the manual shows, go on working."""

import importlib
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.calibration.prior import Prior
from foveal.cli.main import main
from foveal.device import Profile, Tracker
from foveal.device.daemon.messages import Gaze, Marker
from foveal.device.daemon.recording import read_recording
from foveal.device.model import Model
from foveal.device.stream.messages import as_dict, from_dict

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests/released"
# What that release gave for four of the demo's test frames.
RELEASED_POINTS = {0: (0.234, 0.249), 20: (0.726, 0.764), 40: (0.141, 0.773), 60: (0.4, 0.637)}
STABLE_NAMES = {
    "foveal.device": "Tracker Setup FovealError CalibrationError Profile Sample Reason",
    "foveal.device.client": "Client NoDaemonError",
    "foveal.device.daemon.messages": "Gaze Marker Notice FixationEvent BlinkEvent",
    "foveal.device.daemon.recording": "read_recording",
    "foveal.device.daemon.core": "Daemon",
    "foveal.device.daemon.service": "serve_until_signalled",
    "foveal.device.daemon.settings": "load_settings",
    "foveal.device.analysis.take": "load_take",
    "foveal.device.model": "Model",
    "foveal.device.normalise": "network_inputs",
    "foveal.device.sources": "Source read_image",
    "foveal.export.exporter": "export_model",
}


def imports_in_the_manual():
    pages = [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("examples/*.py"),
        ROOT / "device/pi/kit/install.sh",
    ]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    return sorted(set(re.findall(r"from (foveal[\w.]*) import ([\w, ]+)", text)))


@pytest.mark.parametrize(("module", "names"), [*STABLE_NAMES.items(), *imports_in_the_manual()])
def test_documented_import(module, names):
    for name in re.findall(r"\w+", names):
        assert getattr(importlib.import_module(module), name)


def test_client_loads_neither_opencv_nor_numpy_nor_the_server():
    script = "import sys, foveal.device.client, foveal.device.daemon.messages; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "websockets" in modules
    assert not modules & {"cv2", "numpy", "aiohttp", "msgspec"}


@pytest.mark.parametrize("backend", ["tflite", "onnx"])
def test_released_profile_and_model_give_the_gaze_that_they_gave(demo_frames, backend):
    tracker = Tracker(profile=RELEASED / "profile.foveal", model=RELEASED / "model", backend=backend)
    for index, point in RELEASED_POINTS.items():
        assert tracker.process(demo_frames["test"][index][0]).point == pytest.approx(point, abs=0.04)


def test_released_profile_opens_whole_but_a_refit_claims_no_validation():
    stored = Profile.load(RELEASED / "profile.foveal")
    assert [(session.target_count, session.touch_up) for session in stored.sessions] == [
        (9, False),
        (1, True),
    ]
    assert (stored.hardware.camera_name, stored.hardware.screen_px) == ("Desk camera", (1920, 1080))
    assert stored.validation.accuracy_deg == 0.9
    refitted = Tracker(profile=stored).profile
    assert refitted.fitted_with != stored.fitted_with
    assert refitted.validation is None


def test_new_profile_has_no_key_where_the_first_release_refuses_strangers(demo_frames):
    def keys(path):
        with np.load(path) as stored:
            header = json.loads(stored["header"].tobytes())
        return [set(header[name]) for name in ("setup", "hardware")]

    new = Tracker(screen_mm=(344, 194)).calibrate(demo_frames["calibration"][::8]).profile
    assert keys(new.save("new")) == keys(RELEASED / "profile.foveal")


def test_released_recording_opens_whole_and_is_reported(tmp_path):
    messages = list(read_recording(RELEASED / "recording.csv"))
    counts = Counter(as_dict(message)["type"] for message in messages)
    assert counts == {"recording": 1, "status": 3, "sample": 109, "fixation": 15, "blink": 1, "marker": 1}
    assert [message.text for message in messages if isinstance(message, Marker)] == ["-1"]
    report = ["report", str(RELEASED / "recording.csv"), "--output", str(tmp_path / "a.html")]
    assert CliRunner().invoke(main, report).exit_code == 0


def test_manifest_may_gain_and_lack_fields(tmp_path):
    folder = shutil.copytree(RELEASED / "model", tmp_path / "model")
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["prior"]["gain"]
    manifest["prior"]["later"] = manifest["contract"]["later"] = manifest["later"] = 1
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert Model.open(folder).prior == msgspec.structs.replace(
        Model.open(RELEASED / "model").prior, gain=Prior().gain
    )


def test_new_column_of_the_network_does_not_refuse_exported_models(monkeypatch):
    monkeypatch.setattr("foveal.device.vision.columns.LATER", 99, raising=False)
    assert Model.open(RELEASED / "model").weights_id == "84a9b10287cf4a81"


def test_message_may_gain_and_lack_fields():
    sent = {"type": "sample", "time_s": 1.0, "valid": False, "reason": "blink", "later": 1}
    assert from_dict(sent) == Gaze(1.0, False, "blink")
