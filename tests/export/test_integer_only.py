import json

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from rendered_person import SETUP, pictures

from foveal.device import Tracker
from foveal.device.model import Model, read_manifest
from foveal.device.vision.eye_region import view_of_region
from foveal.device.vision.litert import open_interpreter
from foveal.export.exporter import export_model
from foveal.training.networks.eye import SHIPPED_CHECKPOINT, load_network

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items()}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, tracker = tmp_path_factory.mktemp("integer"), Tracker(setup=SETUP)
    frames = [each[take] for take in range(3) for each in pictures().values()]
    views = np.array([view_of_region(frame, tracker.observe(frame).region) for frame in frames])
    reports = export_model(
        load_network(SHIPPED_CHECKPOINT), views, folder, {}, int8_only=True, integer_only=True
    )
    return folder, {report.name: report for report in reports}


def tflite(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


@pytest.mark.parametrize("backend", ["tflite", "onnx"])
def test_it_tracks_as_the_usual_files_do_and_still_sees_a_blink(exported, backend):
    folder, reports = exported
    assert 0 < reports[f"integer.{backend}"].gaze_deg < 0.3
    usual, integer = (
        Tracker(setup=SETUP, model=folder, backend=backend, precision=p) for p in ("int8", "integer")
    )
    *open_eyes, blink = pictures()[0.5, 0.5]
    expected, sample = (tracker.process(open_eyes[3]) for tracker in (usual, integer))
    assert (sample.x, sample.y) == pytest.approx((expected.x, expected.y), abs=0.04)
    assert integer.process(blink).reason == "blink"


def test_the_tflite_graph_keeps_to_what_coral_asks(exported):
    model = tflite(exported[0] / "integer.tflite")
    (graph,) = model.subgraphs
    assert {tensor.type for tensor in graph.tensors} == {schema.TensorType.INT8, schema.TensorType.INT32}
    kinds = [OPERATOR_NAMES[model.operatorCodes[each.opcodeIndex].builtinCode] for each in graph.operators]
    assert set(kinds) == {"CONV_2D", "PAD", "CONCATENATION"}
    for kind, operator in zip(kinds, graph.operators, strict=True):
        inputs = [graph.tensors[index] for index in operator.inputs]
        assert inputs[0].shape[0] == graph.tensors[operator.outputs[0]].shape[0] == 1
        if kind == "PAD":
            assert not model.buffers[inputs[1].buffer].data.view(np.int32).reshape(4, 2)[[0, 3]].any()
        if kind == "CONCATENATION":
            assert not operator.builtinOptions.fusedActivationFunction
            assert not any(tensor.buffer for tensor in inputs)


def test_the_onnx_graph_has_no_float_between_its_operators(exported):
    model = onnx.load(exported[0] / "integer.onnx")
    onnx.checker.check_model(model, full_check=True)
    graph = onnx.shape_inference.infer_shapes(model).graph
    assert {node.op_type for node in graph.node} == {"QLinearConv", "Concat"}
    tensors = [each.type.tensor_type for each in (*graph.input, *graph.value_info, *graph.output)]
    assert {(each.elem_type, each.shape.dim[0].dim_value) for each in tensors} == {
        (onnx.TensorProto.UINT8, 1)
    }


def test_the_two_sides_share_their_weights(exported):
    _, reports = exported
    for backend in ("tflite", "onnx"):
        assert reports[f"integer.{backend}"].size_bytes < 1.1 * reports[f"int8.{backend}"].size_bytes


@pytest.mark.parametrize(
    ("precision", "inputs", "outputs"),
    [
        ("int8", ["eyes", "faces"], ["outputs"]),
        ("integer", ["eye_0", "eye_1", "face_0", "face_1"], ["outputs_0", "outputs_1"]),
    ],
)
def test_each_file_has_a_signature_and_describes_itself(exported, precision, inputs, outputs):
    folder, _ = exported
    signatures = open_interpreter((folder / f"{precision}.tflite").read_bytes()).get_signature_list()
    assert signatures == {"serving_default": {"inputs": inputs, "outputs": outputs}}
    model = tflite(folder / f"{precision}.tflite")
    (entry,), (prop,) = model.metadata, onnx.load(folder / f"{precision}.onnx").metadata_props
    manifest = {key: value for key, value in read_manifest(folder).items() if key not in ("sha256", "prior")}
    assert (entry.name, json.loads(model.buffers[entry.buffer].data.tobytes())) == (b"foveal", manifest)
    assert (prop.key, json.loads(prop.value)) == ("foveal", manifest)


def test_the_vectors_have_every_files_outputs(exported):
    folder, _ = exported
    for case in json.loads((folder / "vectors.json").read_text())["cases"]:
        assert set(case["outputs"]) == set(Model.open(folder).sha256)
