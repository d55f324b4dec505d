import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from foveal.calibration.prior import Prior
from foveal.common.errors import FovealError
from foveal.device.model import Model
from foveal.device.normalise import network_inputs
from foveal.device.vision import columns
from foveal.device.vision.litert import open_interpreter
from foveal.export.exporter import export_model
from foveal.training.networks.eye import Shape, weights_id

PRIOR = {"gain": 0.5}
VARIANTS = [("tflite", "int8"), ("tflite", "float"), ("onnx", "int8"), ("onnx", "float")]
every_file = pytest.mark.parametrize(("backend", "precision"), VARIANTS)


@pytest.fixture(scope="module")
def network(make_network):
    return make_network(Shape())


@pytest.fixture(scope="module")
def exported(network, views, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "new" / "model"
    reports = export_model(network, views, folder, PRIOR)
    return Model.open(folder), {report.name: report for report in reports}


@pytest.fixture(scope="module")
def model(exported):
    return exported[0]


def rows_of(run, views):
    return np.concatenate([run(*network_inputs(view)) for view in views])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_manifest_describes_the_export(model, network):
    assert model.variants == VARIANTS
    assert model.prior == Prior(gain=0.5)
    assert model.weights_id == weights_id(network)


@every_file
def test_every_output_follows_pytorch(model, network, views, patches, backend, precision):
    with torch.no_grad():
        expected = network(*patches).numpy()
    errors = np.abs(rows_of(model.load(backend, precision), views) - expected).mean(0) / expected.std(0)
    assert errors.max() < {"float": 1e-4, "int8": 0.15}[precision]


@every_file
def test_report_gives_the_difference_on_the_held_out_views(
    exported, network, views, patches, backend, precision
):
    model, reports = exported
    report = reports[f"{precision}.{backend}"]
    with torch.no_grad():
        differences = (rows_of(model.load(backend, precision), views) - network(*patches).numpy())[-32:]
    # Near straight ahead, yaw and pitch are as good as Cartesian.
    for pair, reported_deg in [(columns.AXIS_DEG, report.axis_deg), (columns.GAZE_DEG, report.gaze_deg)]:
        assert reported_deg == pytest.approx(np.hypot(*differences[:, pair].T).mean(), abs=0.002)
    assert report.size_bytes == (model.folder / report.name).stat().st_size
    assert report.latency_ms > 0


def test_backends_agree_more_closely_than_either_does_with_pytorch(exported, views):
    model, reports = exported
    differences = rows_of(model.load("tflite"), views) - rows_of(model.load("onnx"), views)
    assert np.hypot(*differences[:, columns.GAZE_DEG].T).mean() < reports["int8.onnx"].gaze_deg / 2


@every_file
def test_a_mirrored_view_swaps_the_rows(model, views, backend, precision):
    run = model.load(backend, precision)
    rows, mirrored_rows = rows_of(run, views[:1]), rows_of(run, np.ascontiguousarray(views[:1, :, ::-1]))
    assert np.abs(rows[0] - rows[1]).max() > 0.1
    np.testing.assert_allclose(mirrored_rows, rows[::-1], atol=1e-4)


@every_file
def test_each_call_gives_a_fresh_float32_array(model, views, backend, precision):
    run = model.load(backend, precision, threads=2)
    first = run(*network_inputs(views[0]))
    kept = first.copy()
    second = run(*network_inputs(views[1]))
    assert (first.dtype, first.shape) == (np.float32, (2, columns.SUPERVISED_COUNT + Shape.hidden))
    assert np.array_equal(first, kept)
    assert not np.array_equal(first, second)


def test_int8_files_are_small_enough_to_ship(exported):
    _, reports = exported
    assert max(reports["int8.tflite"].size_bytes, reports["int8.onnx"].size_bytes) < 1_000_000


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_xnnpack_takes_the_whole_graph(model, precision):
    interpreter = open_interpreter((model.folder / f"{precision}.tflite").read_bytes())
    (delegate,) = [node for node in interpreter._get_ops_details() if node["op_name"] == "DELEGATE"]
    assert {tensor["index"] for tensor in interpreter.get_input_details()} <= set(delegate["inputs"])
    assert list(delegate["outputs"]) == [interpreter.get_output_details()[0]["index"]]


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_onnx_files_are_valid_and_standard(model, precision):
    proto = onnx.load(model.folder / f"{precision}.onnx")
    onnx.checker.check_model(proto, full_check=True)
    assert {node.domain for node in proto.graph.node} == {""}


def test_files_name_no_paths(model):
    for content in contents(model.folder).values():
        for trace in (model.folder.parent, Path(__file__).parents[2], sys.prefix, "site-packages"):
            assert str(trace).encode() not in content


def test_export_is_repeatable_and_leaves_the_network_alone(make_network, views, tmp_path):
    network = make_network().train()
    identity = weights_id(network)
    export_model(network, views, tmp_path / "first", PRIOR)
    export_model(network, views, tmp_path / "second", PRIOR)
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert network.training
    assert weights_id(network) == identity != weights_id(make_network(seed=1))


def test_exporting_again_replaces_only_the_model(make_network, views, tmp_path):
    export_model(make_network(), views, tmp_path, PRIOR)
    (tmp_path / "notes.txt").write_text("mine")
    export_model(make_network(seed=1), views, tmp_path, PRIOR, int8_only=True)
    assert set(contents(tmp_path)) == {
        "int8.onnx",
        "int8.tflite",
        "manifest.json",
        "vectors.json",
        "notes.txt",
    }
    model = Model.open(tmp_path)
    assert model.weights_id == weights_id(make_network(seed=1))
    assert np.isfinite(rows_of(model.load(), views[:1])).all()


def test_a_network_that_quantises_badly_is_not_written(make_network, views, tmp_path):
    network = make_network()
    export_model(network, views, tmp_path / "old", PRIOR)
    before = contents(tmp_path / "old")
    network.output_scale[columns.GAZE_DEG] *= 20
    for name in ("old", "new"):
        with pytest.raises(FovealError, match=r"int8\.tflite differs from PyTorch .* limit is 0\.3"):
            export_model(network, views, tmp_path / name, PRIOR)
    assert contents(tmp_path / "old") == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_folder_of_other_things_is_refused(network, views, tmp_path, name):
    (tmp_path / name).write_text('{"name": "mine"}')
    with pytest.raises(FovealError, match="not empty"):
        export_model(network, views, tmp_path, PRIOR)
    with pytest.raises(FovealError, match="cannot write"):
        export_model(network, views, tmp_path / name, PRIOR)
    assert contents(tmp_path) == {name: b'{"name": "mine"}'}


def test_unusable_views_are_refused(network, views, tmp_path):
    with pytest.raises(FovealError, match="at least 16 views"):
        export_model(network, views[:3], tmp_path, PRIOR)
    with pytest.raises(FovealError, match="must be uint8"):
        export_model(network, views / 255, tmp_path, PRIOR)


def test_a_diverged_network_is_refused(make_network, views, tmp_path):
    network = make_network()
    network.last.bias.data[0] = float("nan")
    with pytest.raises(FovealError, match="not finite"):
        export_model(network, views, tmp_path, PRIOR)


def test_a_layer_that_cannot_be_exported_is_named(make_network, views, tmp_path):
    network = make_network()
    network.mix.append(torch.nn.Tanh())
    with pytest.raises(FovealError, match="Tanh"):
        export_model(network, views, tmp_path, PRIOR)


WATCH_IMPORTS = """
import os, sys

class Watcher:
    def find_spec(self, name, path, target=None):
        if name == "onnxruntime":
            print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()

sys.meta_path.insert(0, Watcher())
import foveal.export.exporter
from foveal.device.model import Model
Model.open(sys.argv[1]).load("onnx")
"""


def test_telemetry_is_off_before_onnxruntime_is_imported(model):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", WATCH_IMPORTS, model.folder]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert printed == "telemetry off: 1\n"
