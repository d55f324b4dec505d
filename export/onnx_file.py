"""Writes a folded network as an ONNX model of standard operators."""

from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..device.normalise import EYE_PATCH_SIZE_PX
from ..device.vision.backends import EYES_INPUT, FACES_INPUT, OUTPUT
from ..device.vision.integer_network import INTEGER_INPUTS, INTEGER_OUTPUTS, PATCH_ZERO_LEVEL
from .layers import FoldedNetwork, Layer

# Old enough for any runtime in use, whichever version of `onnx` writes the file.
_OPSET = 13
_IR_VERSION = 7


class _Activation(NamedTuple):
    """A tensor of [sides, channels, rows, columns]: uint8 if it has a step, and otherwise float."""

    name: str
    step: float | None
    zero_level: int = 0


def onnx_bytes(network: FoldedNetwork, metadata: dict[str, str]) -> bytes:
    graph = _Graph()
    column_count = len(network.head[-1].kernel) + len(network.eye[-1].kernel)
    if network.head[-1].output_step is None:
        _add_both_sides(graph, network, column_count)
    else:
        _add_side_by_side(graph, network, column_count)
    return graph.finish(metadata)


def _add_both_sides(graph: "_Graph", network: FoldedNetwork, column_count: int) -> None:
    eyes, faces = (
        graph.apply("Unsqueeze", graph.input(name, [2, rows, columns], None), np.array([1], np.int64))
        for name, (columns, rows) in ((EYES_INPUT, EYE_PATCH_SIZE_PX), (FACES_INPUT, network.face_patch_px))
    )
    codes, face_codes = graph.chain(network.eye, eyes), graph.chain(network.face, faces)
    others = graph.apply("Gather", codes, np.array([1, 0], np.int64))
    supervised = graph.chain(network.head, graph.concatenate(codes, others, face_codes))
    rows = graph.concatenate(supervised, graph.as_floats(codes))
    graph.output(OUTPUT, [2, column_count], graph.apply("Flatten", rows))


def _add_side_by_side(graph: "_Graph", network: FoldedNetwork, column_count: int) -> None:
    """A batch of one, as accelerators need, with nothing but convolutions and concatenations."""
    sizes_px = [EYE_PATCH_SIZE_PX] * 2 + [network.face_patch_px] * 2
    patches = [
        graph.input(name, [1, 1, rows, columns], network.patch_step)
        for name, (columns, rows) in zip(INTEGER_INPUTS, sizes_px, strict=True)
    ]
    codes = [graph.chain(network.eye, eye) for eye in patches[:2]]
    for side, name in enumerate(INTEGER_OUTPUTS):
        joined = graph.concatenate(codes[side], codes[1 - side], graph.chain(network.face, patches[2 + side]))
        rows = graph.concatenate(graph.chain(network.head, joined), codes[side])
        graph.output(name, [1, column_count, 1, 1], rows)


class _Graph:
    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="eyes")
        # Each is stored once, by its content.
        self._constants: dict[bytes, str] = {}

    def input(self, name: str, shape: list[int], step: float | None) -> _Activation:
        self._graph.input.append(_value_info(name, shape, step))
        return _Activation(name, step, PATCH_ZERO_LEVEL)

    def output(self, name: str, shape: list[int], rows: _Activation) -> None:
        """`rows` must be the latest node's."""
        self._graph.node[-1].output[0] = name
        self._graph.output.append(_value_info(name, shape, rows.step))

    def chain(self, layers: list[Layer], source: _Activation) -> _Activation:
        for layer in layers:
            if layer.kernel_steps is None or source.step is None:
                name = self._convolve_floats(layer, source)
            else:
                name = self._convolve_integers(layer, source)
            source = _Activation(name, layer.output_step)
        return source

    def apply(self, kind: str, source: _Activation, *constants: Any) -> _Activation:
        """An operator that only moves values."""
        return source._replace(name=self._node(kind, [source.name, *constants]))

    def concatenate(self, *parts: _Activation) -> _Activation:
        return parts[0]._replace(name=self._node("Concat", [part.name for part in parts], axis=1))

    def as_floats(self, source: _Activation) -> _Activation:
        if source.step is None:
            return source
        return _Activation(self._node("DequantizeLinear", [source.name, *_uint8_scale(source.step)]), None)

    def finish(self, metadata: dict[str, str]) -> bytes:
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(
            self._graph, producer_name="foveal", ir_version=_IR_VERSION, opset_imports=opsets
        )
        helper.set_model_props(model, metadata)
        return model.SerializeToString()

    def _convolve_floats(self, layer: Layer, source: _Activation) -> str:
        inputs = [self.as_floats(source).name, layer.kernel.numpy(), layer.bias.numpy()]
        name = self._node("Conv", inputs, **_geometry(layer))
        if layer.output_step is not None:
            return self._node("QuantizeLinear", [name, *_uint8_scale(layer.output_step)])
        return self._node("Relu", [name]) if layer.relu else name

    def _convolve_integers(self, layer: Layer, source: _Activation) -> str:
        assert source.step is not None
        assert layer.kernel_steps is not None
        assert layer.output_step is not None
        kernel, bias = layer.integers(source.step)
        weights = [kernel.numpy(), layer.kernel_steps.numpy(), np.zeros(len(kernel), np.int8)]
        levels = [source.name, *_uint8_scale(source.step, source.zero_level)]
        inputs = [*levels, *weights, *_uint8_scale(layer.output_step), bias.numpy()]
        return self._node("QLinearConv", inputs, **_geometry(layer))

    def _node(self, kind: str, inputs: list[Any], **attributes: Any) -> str:
        """Add a node whose inputs are names or constants, and give its output's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def _constant(self, values: Any) -> str:
        tensor = numpy_helper.from_array(np.asarray(values))
        content = tensor.SerializeToString()
        if content not in self._constants:
            self._constants[content] = tensor.name = f"constant{len(self._constants)}"
            self._graph.initializer.append(tensor)
        return self._constants[content]


def _geometry(layer: Layer) -> dict[str, list[int]]:
    return {
        "kernel_shape": list(layer.kernel.shape[2:]),
        "strides": [layer.stride] * 2,
        "pads": [layer.padding] * 4,
    }


def _uint8_scale(step: float, zero_level: int = 0) -> list[Any]:
    """With zero at level 0, saturating to uint8 is the ReLU."""
    return [np.float32(step), np.uint8(zero_level)]


def _value_info(name: str, shape: list[int], step: float | None) -> onnx.ValueInfoProto:
    kind = onnx.TensorProto.FLOAT if step is None else onnx.TensorProto.UINT8
    return helper.make_tensor_value_info(name, kind, shape)
