import subprocess
import sys
import types

import pytest
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.common.errors import FovealError
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.vision import litert


def test_opening_is_silent_and_leaves_stderr_working():
    script = "import os, foveal.device.vision.face as face; face.FaceFinder(); os.write(2, b'after')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b"after"


@pytest.mark.parametrize("words", [["doctor", "--source", str(CLIP_FOLDER / "clip.mp4")], ["demo"]])
def test_windows_without_its_runtime_is_told_what_to_install(tmp_path, monkeypatch, words):
    (tmp_path / "interpreter.py").write_text(
        "raise ImportError('DLL load failed while importing _pywrap_litert_interpreter_wrapper')"
    )
    monkeypatch.setattr("ai_edge_litert.__path__", [str(tmp_path)])
    monkeypatch.delitem(sys.modules, "ai_edge_litert.interpreter", raising=False)
    monkeypatch.setattr("foveal.device.vision.litert.sys", type("Windows", (), {"platform": "win32"}))
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 1
    assert "DLL load failed" in result.output
    assert "Visual C++ Redistributable" in result.output
    assert "Install Foveal again" not in result.output


def install_only(monkeypatch, modules):
    def import_module(name):
        if name not in modules:
            raise ModuleNotFoundError(f"No module named {name!r}")
        return modules[name]

    monkeypatch.setattr(litert, "find_spec", lambda name: modules.get(f"{name}.interpreter"))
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
    with pytest.raises(FovealError, match=r"ai_edge_litert.*Install Foveal again"):
        litert.open_interpreter(b"model")
