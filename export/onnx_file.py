"""Writes a folded network as an ONNX model of standard operators."""

from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..device.normalise import EYE_PATCH_SIZE_PX
from ..device.vision.backends import EYES_INPUT, FACES_INPUT, OUTPUT
from .layers import FoldedNetwork, Layer

# Old enough for any runtime in use, whichever version of `onnx` writes the file.
_OPSET = 13
_IR_VERSION = 7


class _Activation(NamedTuple):
    """A tensor of [sides, channels, rows, columns]: uint8 if it has a step, and otherwise float."""

    name: str
    step: float | None


def onnx_bytes(network: FoldedNetwork, face_patch_px: tuple[int, int]) -> bytes:
    graph = _Graph()
    eyes, faces = graph.input(EYES_INPUT, EYE_PATCH_SIZE_PX), graph.input(FACES_INPUT, face_patch_px)
    embeddings = graph.chain(network.eye, eyes)
    supervised = graph.chain(network.head, graph.join(embeddings, graph.chain(network.face, faces)))
    return graph.finish(supervised, embeddings, len(network.head[-1].kernel) + len(network.eye[-1].kernel))


class _Graph:
    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="eyes")

    def input(self, name: str, size_px: tuple[int, int]) -> _Activation:
        self._graph.input.append(_float_tensor(name, [2, size_px[1], size_px[0]]))
        return _Activation(self._node("Unsqueeze", [name, np.array([1], np.int64)]), None)

    def chain(self, layers: list[Layer], source: _Activation) -> _Activation:
        for layer in layers:
            if layer.kernel_steps is None or source.step is None:
                name = self._convolve_floats(layer, source)
            else:
                name = self._convolve_integers(layer, source.name, source.step)
            source = _Activation(name, layer.output_step)
        return source

    def join(self, eyes: _Activation, faces: _Activation) -> _Activation:
        others = self._node("Gather", [eyes.name, np.array([1, 0], np.int64)])
        return _Activation(self._node("Concat", [eyes.name, others, faces.name], axis=1), eyes.step)

    def finish(self, supervised: _Activation, embeddings: _Activation, column_count: int) -> bytes:
        rows = self._node("Concat", [supervised.name, self._as_floats(embeddings)], axis=1)
        self._graph.node.append(helper.make_node("Flatten", [rows], [OUTPUT]))
        self._graph.output.append(_float_tensor(OUTPUT, [2, column_count]))
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(
            self._graph, producer_name="foveal", ir_version=_IR_VERSION, opset_imports=opsets
        )
        return model.SerializeToString()

    def _as_floats(self, source: _Activation) -> str:
        if source.step is None:
            return source.name
        return self._node("DequantizeLinear", [source.name, *_uint8_scale(source.step)])

    def _convolve_floats(self, layer: Layer, source: _Activation) -> str:
        inputs = [self._as_floats(source), layer.kernel.numpy(), layer.bias.numpy()]
        name = self._node("Conv", inputs, **_geometry(layer))
        if layer.output_step is not None:
            return self._node("QuantizeLinear", [name, *_uint8_scale(layer.output_step)])
        return self._node("Relu", [name]) if layer.relu else name

    def _convolve_integers(self, layer: Layer, name: str, input_step: float) -> str:
        assert layer.kernel_steps is not None
        assert layer.output_step is not None
        kernel, bias = layer.integers(input_step)
        weights = [kernel.numpy(), layer.kernel_steps.numpy(), np.zeros(len(kernel), np.int8)]
        inputs = [name, *_uint8_scale(input_step), *weights, *_uint8_scale(layer.output_step), bias.numpy()]
        return self._node("QLinearConv", inputs, **_geometry(layer))

    def _node(self, kind: str, inputs: list[Any], **attributes: Any) -> str:
        """Add a node whose inputs are names or constants, and give its output's name."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def _geometry(layer: Layer) -> dict[str, list[int]]:
    return {
        "kernel_shape": list(layer.kernel.shape[2:]),
        "strides": [layer.stride] * 2,
        "pads": [layer.padding] * 4,
    }


def _uint8_scale(step: float) -> list[Any]:
    """With its zero point at 0, saturating to uint8 is the ReLU."""
    return [np.float32(step), np.uint8(0)]


def _float_tensor(name: str, shape: list[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
