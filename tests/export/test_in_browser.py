"""The shipped models in Chromium, on LiteRT.js and onnxruntime-web, against their test vectors."""

import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from browser import chromium, chromium_path

from foveal.device.model import SHIPPED_FOLDER, SHIPPED_NAMES
from foveal.device.vision import columns
from foveal.export.parity import angular_difference_deg

HERE = Path(__file__).parent
pytestmark = [
    pytest.mark.skipif(not chromium_path(), reason="it needs Chromium"),
    pytest.mark.skipif(not (HERE / "node_modules").is_dir(), reason="it needs `npm install` in tests/export"),
]


class Files(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.directory = str(SHIPPED_FOLDER.parent if path.split("/")[1] in SHIPPED_NAMES else HERE)
        return super().translate_path(path)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def page():
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server, chromium() as browser:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origin, page, elsewhere = f"http://127.0.0.1:{server.server_port}/", browser.new_page(), []
        page.route(
            lambda url: not url.startswith(origin), lambda route: elsewhere.append(route.abort() or route)
        )
        page.goto(f"{origin}run_vectors.html", timeout=120_000)
        yield page
        server.shutdown()
    assert not elsewhere


@pytest.mark.parametrize("backend", ["tflite", "onnx"])
@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_the_browser_gives_the_vectors_outputs(page, name, backend):
    cases = json.loads((SHIPPED_FOLDER.with_name(name) / "vectors.json").read_text())["cases"]
    expected = np.concatenate([case["outputs"][f"int8.{backend}"] for case in cases])
    rows = np.reshape(page.evaluate("given => runVectors(given)", [f"/{name}", backend]), expected.shape)
    assert angular_difference_deg(rows, expected).max() < 0.5
    assert np.abs(rows - expected).mean() < 0.03 * np.abs(expected).mean()
    # The cases differ by far more than that.
    assert np.ptp(expected[::2, columns.GAZE_DEG], axis=0).max() > 5
