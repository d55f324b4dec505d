"""The one place that imports the TFLite interpreter: LiteRT, or else its predecessor tflite-runtime."""

import importlib
from typing import Any

from ...common.errors import FovealError
from ...common.quiet import native_stderr_silenced

_RUNTIMES = ("ai_edge_litert", "tflite_runtime")


def open_interpreter(content: bytes, threads: int = 1) -> Any:
    """An interpreter for the model in `content`, with its tensors allocated.

    Raises ValueError or RuntimeError when `content` is not a model that the interpreter can run. Check its
    hash first: a damaged model may also crash the process.
    """
    interpreter_class = _interpreter_class()
    # The interpreter announces its XNNPACK delegate on stderr, and Python has no switch for that.
    with native_stderr_silenced():
        interpreter = interpreter_class(model_content=content, num_threads=threads)
        interpreter.allocate_tensors()
    return interpreter


def _interpreter_class() -> Any:
    for runtime in _RUNTIMES:
        try:
            return importlib.import_module(f"{runtime}.interpreter").Interpreter
        except ModuleNotFoundError as error:
            if error.name != runtime:
                raise
    raise FovealError("No TFLite interpreter is installed. Install one with: pip install ai-edge-litert")
