"""Writes a folded network as a TFLite flatbuffer, using only operators that XNNPACK runs."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated

from ..common.arrays import Array
from ..device.normalise import EYE_PATCH_SIZE_PX
from ..device.vision.backends import EYES_INPUT, FACES_INPUT, OUTPUT
from ..device.vision.integer_network import INTEGER_INPUTS, INTEGER_OUTPUTS
from .layers import FoldedNetwork, Layer

# Generated code: a type checker takes each field's default for its type.
schema: Any = schema_py_generated

_SCHEMA_VERSION = 3
# The name that TensorFlow's converter gives, and that tools look for.
_SIGNATURE_KEY = "serving_default"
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
    zero_point: int


def tflite_bytes(network: FoldedNetwork, metadata: dict[str, str]) -> bytes:
    graph = _Graph()
    if network.head[-1].output_step is None:
        _add_both_sides(graph, network)
    else:
        _add_side_by_side(graph, network)
    return graph.finish(metadata)


def _add_both_sides(graph: "_Graph", network: FoldedNetwork) -> None:
    eyes, faces = (
        graph.reshape(graph.input(name, (2, rows, columns), None), (2, rows, columns, 1))
        for name, (columns, rows) in ((EYES_INPUT, EYE_PATCH_SIZE_PX), (FACES_INPUT, network.face_patch_px))
    )
    codes, face_codes = graph.chain(network.eye, eyes), graph.chain(network.face, faces)
    supervised = graph.chain(network.head, graph.concatenate([codes, graph.swap_sides(codes), face_codes]))
    rows = graph.concatenate([supervised, graph.convert(codes, None)])
    graph.output(OUTPUT, graph.reshape(rows, (2, rows.shape[3])))


def _add_side_by_side(graph: "_Graph", network: FoldedNetwork) -> None:
    """A batch of one, as accelerators need, with nothing but convolutions, pads and concatenations."""
    sizes_px = [EYE_PATCH_SIZE_PX] * 2 + [network.face_patch_px] * 2
    patches = [
        graph.input(name, (1, rows, columns, 1), network.patch_step)
        for name, (columns, rows) in zip(INTEGER_INPUTS, sizes_px, strict=True)
    ]
    codes = [graph.chain(network.eye, eye) for eye in patches[:2]]
    for side, name in enumerate(INTEGER_OUTPUTS):
        joined = graph.concatenate(
            [codes[side], codes[1 - side], graph.chain(network.face, patches[2 + side])]
        )
        graph.output(name, graph.concatenate([graph.chain(network.head, joined), codes[side]]))


class _Graph:
    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[], name="eyes")
        # Each constant is stored once, by its content. Buffer 0 stands for "no constant data".
        self._buffers = {b"": 0}
        self._kinds: list[tuple[str, int]] = []

    def input(self, name: str, shape: tuple[int, ...], step: float | None) -> _Activation:
        patches = self._activation(shape, step, zero_point=0)
        self._graph.tensors[patches.index].name = name
        self._graph.inputs.append(patches.index)
        return patches

    def output(self, name: str, rows: _Activation) -> None:
        self._graph.tensors[rows.index].name = name
        self._graph.outputs.append(rows.index)

    def chain(self, layers: list[Layer], source: _Activation) -> _Activation:
        for layer in layers:
            if layer.kernel_steps is None:
                source = self.convert(source, None)
            source = self.convert(self._convolve(layer, source), layer.output_step)
        return source

    def swap_sides(self, codes: _Activation) -> _Activation:
        one_side = (1, *codes.shape[1:])
        size = self._integers(one_side)
        swapped = [
            self._operator(
                "SLICE", [codes.index, self._integers((side, 0, 0, 0)), size], one_side, codes.step
            )
            for side in (1, 0)
        ]
        return self.concatenate(swapped, axis=0)

    def finish(self, metadata: dict[str, str]) -> bytes:
        inputs, outputs = (
            [schema.TensorMapT(name=self._graph.tensors[index].name, tensorIndex=index) for index in indices]
            for indices in (self._graph.inputs, self._graph.outputs)
        )
        signature = schema.SignatureDefT(inputs=inputs, outputs=outputs, signatureKey=_SIGNATURE_KEY)
        entries = [
            schema.MetadataT(name=key, buffer=self._buffer(text.encode())) for key, text in metadata.items()
        ]
        buffers = [
            schema.BufferT(data=np.frombuffer(each, np.uint8) if each else None) for each in self._buffers
        ]
        codes = []
        for kind, version in self._kinds:
            code = getattr(schema.BuiltinOperator, kind)
            codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code, version=version))
        model = schema.ModelT(
            version=_SCHEMA_VERSION,
            operatorCodes=codes,
            subgraphs=[self._graph],
            buffers=buffers,
            signatureDefs=[signature],
            metadata=entries,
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
        return self._operator(
            "PAD", [source.index, margins], shape, source.step, zero_point=source.zero_point
        )

    def convert(self, source: _Activation, step: float | None) -> _Activation:
        if source.step == step:
            return source
        return self._operator(
            "DEQUANTIZE" if step is None else "QUANTIZE", [source.index], source.shape, step
        )

    def reshape(self, source: _Activation, shape: tuple[int, ...]) -> _Activation:
        return self._operator("RESHAPE", [source.index, self._integers(shape)], shape, source.step)

    def concatenate(self, parts: list[_Activation], axis: int = 3) -> _Activation:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        options = schema.ConcatenationOptionsT(axis=axis)
        inputs = [part.index for part in parts]
        return self._operator("CONCATENATION", inputs, tuple(shape), parts[0].step, options)

    def _operator(
        self,
        kind: str,
        inputs: list[int],
        shape: tuple[int, ...],
        step: float | None,
        options: Any = None,
        zero_point: int = _ZERO_POINT,
    ) -> _Activation:
        output = self._activation(shape, step, zero_point)
        takes_int8 = self._graph.tensors[inputs[0]].type == schema.TensorType.INT8
        versioned_kind = (kind, _INT8_VERSIONS[kind] if takes_int8 else 1)
        if versioned_kind not in self._kinds:
            self._kinds.append(versioned_kind)
        operator = schema.OperatorT(
            opcodeIndex=self._kinds.index(versioned_kind), inputs=inputs, outputs=[output.index]
        )
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__.removesuffix("T")
            )
        self._graph.operators.append(operator)
        return output

    def _activation(self, shape: tuple[int, ...], step: float | None, zero_point: int) -> _Activation:
        if step is None:
            return _Activation(self._tensor(shape, "float32"), shape, None, zero_point)
        return _Activation(self._tensor(shape, "int8", np.array([step]), zero_point), shape, step, zero_point)

    def _integers(self, values: Any) -> int:
        return self._constant(np.array(values, np.int32))

    def _constant(self, values: Array, steps: Array | None = None) -> int:
        index = self._tensor(values.shape, values.dtype.name, steps)
        self._graph.tensors[index].buffer = self._buffer(values.tobytes())
        return index

    def _buffer(self, content: bytes) -> int:
        return self._buffers.setdefault(content, len(self._buffers))

    def _tensor(
        self,
        shape: tuple[int, ...],
        dtype: str,
        steps: Array | None = None,
        zero_point: int = 0,
    ) -> int:
        index = len(self._graph.tensors)
        tensor = schema.TensorT(shape=list(shape), type=_TYPES[dtype], name=f"tensor{index}")
        if steps is not None:
            tensor.quantization = schema.QuantizationParametersT(
                scale=steps.astype(np.float32), zeroPoint=np.full(len(steps), zero_point, np.int64)
            )
        self._graph.tensors.append(tensor)
        return index
