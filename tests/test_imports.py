import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# As in docs/architecture.md: each may import only from those before it.
FOLDERS = ("common", "calibration", "device", "analysis", "training", "export", "benchmarks", "cli")


def imports_of(folder):
    """The file and the full name of everything that is imported, inside functions too."""
    found = []
    for path in (ROOT / folder).rglob("*.py"):
        file = path.relative_to(ROOT)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found += [(file, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = ".".join(("foveal", *file.parent.parts))
                module = resolve_name("." * node.level + (node.module or ""), package)
                found += [(file, f"{module}.{alias.name}") for alias in node.names]
    assert found
    return found


def uses_of(folder, forbidden):
    prefixes = tuple(f"{name}." for name in forbidden)
    return [f"{file}: {name}" for file, name in imports_of(folder) if f"{name}.".startswith(prefixes)]


@pytest.mark.parametrize("folder", FOLDERS[:-1])
def test_imports_run_one_way(folder):
    assert uses_of(folder, [f"foveal.{later}" for later in FOLDERS[FOLDERS.index(folder) + 1 :]]) == []


def test_relative_imports_are_seen():
    assert uses_of("device", ["foveal.calibration"])


def test_calibration_has_no_camera_or_network_code():
    assert uses_of("calibration", ["cv2", "ai_edge_litert", "onnxruntime", "torch", "socket"]) == []


def test_device_needs_nothing_of_training():
    assert uses_of("device", ["torch", "scipy", "polars", "moderngl", "matplotlib"]) == []


def test_device_keeps_its_modules_in_rooms():
    assert len(list((ROOT / "device").glob("*.py"))) <= 10
