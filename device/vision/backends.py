"""The two runtimes that can run the eye network, behind one call.

A runtime is imported only when it is asked for, since each adds to the time to the first sample.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError, how_to_install
from ..normalise import FACE_PATCH_SIZE_PX, network_inputs
from .integer_network import INTEGER_INPUTS, INTEGER_OUTPUTS, RunLevels
from .litert import open_interpreter

Invoke = Callable[[Array, Array], Array]

EYES_INPUT = "eyes"
FACES_INPUT = "faces"
OUTPUT = "outputs"


@dataclass(frozen=True, slots=True)
class RunNetwork:
    """A loaded network. It gives a new float32 array, one row a side. One thread at a time may use it."""

    invoke: Invoke
    face_patch_px: tuple[int, int] = FACE_PATCH_SIZE_PX

    def __call__(self, eyes: Array, faces: Array) -> Array:
        """Takes what `normalise.network_inputs` returns for this `face_patch_px`."""
        return self.invoke(eyes, faces)

    def on_view(self, view: Array) -> Array:
        return self.invoke(*network_inputs(view, self.face_patch_px))


def load_tflite(content: bytes, threads: int = 1) -> Invoke:
    interpreter = open_interpreter(content, threads)
    indices = {tensor["name"]: tensor["index"] for tensor in interpreter.get_input_details()}
    eyes_index, faces_index = indices[EYES_INPUT], indices[FACES_INPUT]
    output_index = interpreter.get_output_details()[0]["index"]
    set_tensor, invoke, get_tensor = interpreter.set_tensor, interpreter.invoke, interpreter.get_tensor

    def run(eyes: Array, faces: Array) -> Array:
        set_tensor(eyes_index, eyes)
        set_tensor(faces_index, faces)
        invoke()
        return get_tensor(output_index)

    return run


def load_onnx(content: bytes, threads: int = 1) -> Invoke:
    session, output_names = _onnx_session(content, threads), [OUTPUT]

    def run(eyes: Array, faces: Array) -> Array:
        return cast(Array, session.run(output_names, {EYES_INPUT: eyes, FACES_INPUT: faces})[0])

    return run


def load_integer_tflite(content: bytes, threads: int = 1) -> RunLevels:
    signature = open_interpreter(content, threads).get_signature_runner()

    def run(levels: list[Array]) -> Array:
        # Flipping the top bit is the shift by 128 between uint8 and int8.
        patches = [(each ^ 128).view(np.int8)[None, ..., None] for each in levels]
        outputs = signature(**dict(zip(INTEGER_INPUTS, patches, strict=True)))
        return np.array([outputs[name].ravel() for name in INTEGER_OUTPUTS]).view(np.uint8) ^ 128

    return run


def load_integer_onnx(content: bytes, threads: int = 1) -> RunLevels:
    session = _onnx_session(content, threads)

    def run(levels: list[Array]) -> Array:
        patches = {name: each[None, None] for name, each in zip(INTEGER_INPUTS, levels, strict=True)}
        return np.array([row.ravel() for row in session.run(INTEGER_OUTPUTS, patches)])

    return run


def _onnx_session(content: bytes, threads: int) -> Any:
    # onnxruntime reports usage unless this is set before it is imported. Import it nowhere else.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise FovealError(f"The onnx backend needs onnxruntime. {how_to_install('onnx')}") from error
    # On Windows it ignores that variable, and writes to the system's event tracing.
    onnxruntime.disable_telemetry_events()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning workers would hold their cores through the wait for the next frame.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


BACKENDS = {"tflite": load_tflite, "onnx": load_onnx}
INTEGER_BACKENDS = {"tflite": load_integer_tflite, "onnx": load_integer_onnx}
