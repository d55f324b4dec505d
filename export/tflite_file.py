"""Writes a folded network as a TFLite flatbuffer, using only operators that XNNPACK runs."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated

from ..common.arrays import Array
from ..device.normalise import EYE_PATCH_SIZE_PX
from ..device.vision.backends import EYES_INPUT, FACES_INPUT, OUTPUT
from .layers import FoldedNetwork, Layer

# Generated code: a type checker takes each field's default for its type.
schema: Any = schema_py_generated

_SCHEMA_VERSION = 3
# Activations come from ReLUs, so zero is the lowest int8 value.
_ZERO_POINT = -128
_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int8": schema.TensorType.INT8,
    "int32": schema.TensorType.INT32,
}
# An operator's version tells a runtime which features it needs. These are the first to take int8.
_INT8_VERSIONS = {"CONV_2D": 3, "CONCATENATION": 2, "DEQUANTIZE": 2, "PAD": 2, "SLICE": 2}


@dataclass(frozen=True)
class _Activation:
    """A tensor of [sides, rows, columns, channels]: int8 if it has a step, and otherwise float."""

    index: int
    shape: tuple[int, ...]
    step: float | None


def tflite_bytes(network: FoldedNetwork, face_patch_px: tuple[int, int]) -> bytes:
    graph = _Graph()
    eyes, faces = graph.input(EYES_INPUT, EYE_PATCH_SIZE_PX), graph.input(FACES_INPUT, face_patch_px)
    embeddings = graph.chain(network.eye, eyes)
    supervised = graph.chain(network.head, graph.join(embeddings, graph.chain(network.face, faces)))
    return graph.finish(supervised, embeddings)


class _Graph:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[], inputs=[], name="eyes")
        self._buffers = [schema.BufferT()]  # Buffer 0 stands for "no constant data".
        self._kinds: list[tuple[str, int]] = []

    def input(self, name: str, size_px: tuple[int, int]) -> _Activation:
        shape = (2, size_px[1], size_px[0])
        patches = _Activation(self._tensor(shape, "float32", name=name), shape, None)
        self._graph.inputs.append(patches.index)
        return self._reshape(patches, (*shape, 1))

    def chain(self, layers: list[Layer], source: _Activation) -> _Activation:
        for layer in layers:
            if layer.kernel_steps is None:
                source = self._convert(source, None)
            source = self._convert(self._convolve(layer, source), layer.output_step)
        return source

    def join(self, eyes: _Activation, faces: _Activation) -> _Activation:
        one_side = (1, *eyes.shape[1:])
        size = self._integers(one_side)
        swapped_sides = [
            self._operator("SLICE", [eyes.index, self._integers((side, 0, 0, 0)), size], one_side, eyes.step)
            for side in (1, 0)
        ]
        return self._concatenate([eyes, self._concatenate(swapped_sides, 0), faces], 3)

    def finish(self, supervised: _Activation, embeddings: _Activation) -> bytes:
        rows = self._concatenate([supervised, self._convert(embeddings, None)], 3)
        output = self._reshape(rows, (2, rows.shape[3]))
        self._graph.tensors[output.index].name = OUTPUT
        self._graph.outputs = [output.index]
        codes = []
        for kind, version in self._kinds:
            code = getattr(schema.BuiltinOperator, kind)
            codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code, version=version))
        model = schema.ModelT(
            version=_SCHEMA_VERSION, operatorCodes=codes, subgraphs=[self._graph], buffers=self._buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _convolve(self, layer: Layer, source: _Activation) -> _Activation:
        if layer.kernel_steps is None or source.step is None:
            kernel, bias, kernel_steps, bias_steps, step = layer.kernel, layer.bias, None, None, None
        else:
            kernel, bias = layer.integers(source.step)
            kernel_steps = layer.kernel_steps.numpy()
            bias_steps, step = kernel_steps * source.step, layer.output_step

        # With a stride, TFLite's SAME pads the far edge where PyTorch pads the near one. XNNPACK
        # merges an explicit PAD into the convolution after it, so that costs nothing.
        same = layer.stride == 1 and layer.padding > 0
        if layer.padding > 0 and not same:
            source = self._pad(source, layer.padding)
        sides, rows, columns, _ = source.shape
        if not same:
            rows = (rows - kernel.shape[2]) // layer.stride + 1
            columns = (columns - kernel.shape[3]) // layer.stride + 1

        activations = schema.ActivationFunctionType
        options = schema.Conv2DOptionsT(
            padding=schema.Padding.SAME if same else schema.Padding.VALID,
            strideW=layer.stride,
            strideH=layer.stride,
            fusedActivationFunction=activations.RELU if layer.relu else activations.NONE,
        )
        inputs = [
            source.index,
            self._constant(kernel.permute(0, 2, 3, 1).numpy(), kernel_steps),
            self._constant(bias.numpy(), bias_steps),
        ]
        return self._operator("CONV_2D", inputs, (sides, rows, columns, len(kernel)), step, options)

    def _pad(self, source: _Activation, margin: int) -> _Activation:
        sides, rows, columns, channels = source.shape
        margins = self._integers([(0, 0), (margin, margin), (margin, margin), (0, 0)])
        shape = (sides, rows + 2 * margin, columns + 2 * margin, channels)
        return self._operator("PAD", [source.index, margins], shape, source.step)

    def _convert(self, source: _Activation, step: float | None) -> _Activation:
        if source.step == step:
            return source
        return self._operator(
            "DEQUANTIZE" if step is None else "QUANTIZE", [source.index], source.shape, step
        )

    def _reshape(self, source: _Activation, shape: tuple[int, ...]) -> _Activation:
        return self._operator("RESHAPE", [source.index, self._integers(shape)], shape, source.step)

    def _concatenate(self, parts: list[_Activation], axis: int) -> _Activation:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        options = schema.ConcatenationOptionsT(axis=axis)
        inputs = [part.index for part in parts]
        return self._operator("CONCATENATION", inputs, tuple(shape), parts[0].step, options)

    def _operator(
        self, kind: str, inputs: list[int], shape: tuple[int, ...], step: float | None, options: Any = None
    ) -> _Activation:
        if step is None:
            index = self._tensor(shape, "float32")
        else:
            index = self._tensor(shape, "int8", np.array([step]), _ZERO_POINT)
        takes_int8 = self._graph.tensors[inputs[0]].type == schema.TensorType.INT8
        versioned_kind = (kind, _INT8_VERSIONS[kind] if takes_int8 else 1)
        if versioned_kind not in self._kinds:
            self._kinds.append(versioned_kind)
        operator = schema.OperatorT(
            opcodeIndex=self._kinds.index(versioned_kind), inputs=inputs, outputs=[index]
        )
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__.removesuffix("T")
            )
        self._graph.operators.append(operator)
        return _Activation(index, shape, step)

    def _integers(self, values: Any) -> int:
        return self._constant(np.array(values, np.int32))

    def _constant(self, values: Array, steps: Array | None = None) -> int:
        index = self._tensor(values.shape, values.dtype.name, steps)
        self._graph.tensors[index].buffer = len(self._buffers)
        self._buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def _tensor(
        self,
        shape: tuple[int, ...],
        dtype: str,
        steps: Array | None = None,
        zero_point: int = 0,
        name: str = "",
    ) -> int:
        index = len(self._graph.tensors)
        tensor = schema.TensorT(shape=list(shape), type=_TYPES[dtype], name=name or f"tensor{index}")
        if steps is not None:
            tensor.quantization = schema.QuantizationParametersT(
                scale=steps.astype(np.float32), zeroPoint=np.full(len(steps), zero_point, np.int64)
            )
        self._graph.tensors.append(tensor)
        return index
