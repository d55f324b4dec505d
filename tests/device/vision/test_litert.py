import subprocess
import sys
import types

import pytest

from foveal.common.errors import FovealError
from foveal.device.vision import litert


def test_opening_is_silent_and_leaves_stderr_working():
    script = "import os; from foveal.device.face import FaceFinder; FaceFinder(); os.write(2, b'after')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b"after"


def install_only(monkeypatch, modules):
    def import_module(name):
        if name not in modules:
            raise ModuleNotFoundError(name=name.partition(".")[0])
        return modules[name]

    monkeypatch.setattr(litert, "importlib", types.SimpleNamespace(import_module=import_module))


def test_tflite_runtime_is_used_where_litert_is_absent(monkeypatch):
    class Interpreter:
        def __init__(self, model_content, num_threads):
            self.calls = [model_content, num_threads]

        def allocate_tensors(self):
            self.calls.append("allocated")

    install_only(monkeypatch, {"tflite_runtime.interpreter": types.SimpleNamespace(Interpreter=Interpreter)})
    assert litert.open_interpreter(b"model", threads=2).calls == [b"model", 2, "allocated"]


def test_no_interpreter_names_the_one_to_install(monkeypatch):
    install_only(monkeypatch, {})
    with pytest.raises(FovealError, match="pip install ai-edge-litert"):
        litert.open_interpreter(b"model")
