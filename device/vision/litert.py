"""The one place that imports the TFLite interpreter: LiteRT, or else its predecessor tflite-runtime."""

import importlib
import sys
from importlib.util import find_spec
from typing import Any

from ...common.quiet import native_stderr_silenced
from ..host.libraries import LibraryError

# LiteRT's wheel needs VCRUNTIME140_THREADS.dll, which neither it nor Python brings.
_WINDOWS_FIX = "Install the current Microsoft Visual C++ Redistributable, version 14.38 or later."
_OTHER_FIX = "Install Foveal again, in a new environment."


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
    has_only_predecessor = not find_spec("ai_edge_litert") and find_spec("tflite_runtime")
    runtime = "tflite_runtime" if has_only_predecessor else "ai_edge_litert"
    try:
        return importlib.import_module(f"{runtime}.interpreter").Interpreter
    except ImportError as error:
        lacks_a_dll = sys.platform == "win32" and not isinstance(error, ModuleNotFoundError)
        raise LibraryError(
            f"LiteRT cannot be loaded ({' '.join(str(error).split()):.160}).",
            _WINDOWS_FIX if lacks_a_dll else _OTHER_FIX,
        ) from error
