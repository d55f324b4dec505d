import json
import shutil
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from rendered_person import SETUP, pictures

from foveal.calibration.prior import Prior
from foveal.common.errors import FovealError
from foveal.device import Tracker
from foveal.device.model import FORMAT_VERSION, Model, describe, write_manifest
from foveal.device.vision import columns
from foveal.device.vision.eye_region import view_of_region

PRIOR = Prior(gain=0.5)
both_backends = pytest.mark.parametrize("backend", ["tflite", "onnx"])


@pytest.fixture
def folder(tmp_path):
    """A sound manifest over files that are not networks. tests/export loads real ones."""
    names = ["int8.tflite", "int8.onnx"]
    for name in names:
        (tmp_path / name).write_bytes(b"not a network" * 10)
    description = describe("0123abcd", [{"commercial_use": "allowed"}], {"face_patch_px": (44, 28)})
    write_manifest(tmp_path, description, PRIOR, names)
    return tmp_path


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_open_gives_what_the_manifest_holds(folder):
    model = Model.open(folder)
    assert (model.weights_id, model.prior) == ("0123abcd", PRIOR)
    assert model.variants == [("tflite", "int8"), ("onnx", "int8")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FovealError, match=r"no model in .*absent"):
        Model.open(tmp_path / "absent")


@pytest.mark.parametrize("content", [b"", b'{"format": "fov', b"\xff\xfe\x00", b"[]", b'{"name": "other"}'])
def test_a_manifest_that_is_not_one_is_refused(folder, content):
    (folder / "manifest.json").write_bytes(content)
    with pytest.raises(FovealError, match=r"manifest\.json is (damaged|not the manifest)"):
        Model.open(folder)


@pytest.mark.parametrize("field", ["version", "weights_id", "sha256", "contract", "prior"])
def test_a_missing_field_is_named(folder, field):
    edit_manifest(folder, lambda manifest: manifest.pop(field))
    with pytest.raises(FovealError, match=f"missing required field `{field}`"):
        Model.open(folder)


def test_a_newer_format_is_refused_whatever_else_changed(folder):
    edit_manifest(folder, lambda manifest: manifest.update(version=FORMAT_VERSION + 1, contract=None))
    with pytest.raises(FovealError, match=r"newer .* upgrade Foveal"):
        Model.open(folder)


@pytest.mark.parametrize(("name", "value"), [("eyes", [2, 40, 64]), ("gaze_deg", [0, 2]), ("openness", 11)])
def test_another_contract_is_refused(folder, name, value):
    edit_manifest(folder, lambda manifest: manifest["contract"].update({name: value}))
    with pytest.raises(FovealError, match=f"another version of Foveal: it has {name} ="):
        Model.open(folder)


@both_backends
def test_a_truncated_file_is_refused(folder, backend):
    path = folder / f"int8.{backend}"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(FovealError, match=f"int8.{backend} is damaged"):
        Model.open(folder).load(backend)


def test_a_missing_file_is_named(folder):
    (folder / "int8.tflite").unlink()
    with pytest.raises(FovealError, match=r"cannot read .*int8\.tflite"):
        Model.open(folder).load()


@both_backends
def test_a_file_that_the_runtime_rejects_gives_one_line(folder, backend, capfd):
    with pytest.raises(FovealError, match=f"the {backend} runtime cannot load") as raised:
        Model.open(folder).load(backend)
    assert "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("backend", "precision"), [("tflite", "float"), ("coreml", "int8")])
def test_an_absent_variant_lists_those_present(folder, backend, precision):
    with pytest.raises(FovealError, match="it has int8 tflite, int8 onnx"):
        Model.open(folder).load(backend, precision)


def test_no_threads_is_refused(folder):
    with pytest.raises(FovealError, match="at least 1"):
        Model.open(folder).load(threads=0)


def test_without_onnxruntime_the_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(FovealError, match=r'"foveal\[onnx\]"'):
        Model.open(folder).load("onnx")


def test_telemetry_is_switched_off_for_windows_too_before_any_session(folder, monkeypatch):
    runtime = Mock()
    monkeypatch.setitem(sys.modules, "onnxruntime", runtime)
    Model.open(folder).load("onnx")
    calls = [name for name, *_ in runtime.method_calls]
    assert (calls[0], calls[-1]) == ("disable_telemetry_events", "InferenceSession")


def test_importing_loads_no_runtime():
    script = "import sys, foveal.device.model; print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "onnx", "onnxruntime", "ai_edge_litert"} & set(printed.split())


def test_shipped_manifest_has_the_prior_that_a_new_export_gets():
    assert Model.open().prior == Prior()


@both_backends
def test_the_large_model_is_opened_by_name_and_agrees_with_the_small_one(backend):
    small, large = (Model.open(name) for name in ("small", "large"))
    assert (small, large.face_patch_px) == (Model.open(), (88, 56))
    frames = [pictures()[corner][0] for corner in (min(pictures()), max(pictures()))]
    views = [view_of_region(frame, Tracker(setup=SETUP).observe(frame).region) for frame in frames]
    small_turn_deg, large_turn_deg = (
        np.subtract(*map(model.load(backend).on_view, views))[:, columns.GAZE_DEG] for model in (small, large)
    )
    assert np.abs(small_turn_deg).min() > 10
    assert large_turn_deg == pytest.approx(small_turn_deg, rel=0.25)


def test_a_users_own_folder_named_large_still_means_that_folder(folder, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("here"))
    shutil.copytree(folder, "large")
    assert Model.open("large").weights_id == "0123abcd"
