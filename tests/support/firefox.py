"""Drives a stock Firefox over WebDriver BiDi. Playwright needs a build of its own."""

import itertools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

from waiting import PATIENCE_S, until
from websockets.sync.client import connect

ENTER = "\ue007"


def firefox_path():
    return os.environ.get("FOVEAL_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        answer = self._send(
            "script.evaluate",
            expression=f"JSON.stringify({expression})",
            target={"context": self._context},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"].get("value", "null"))

    def press(self, key):
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self._send("input.performActions", context=self._context, actions=[keyboard])

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(2 * PATIENCE_S))).get("id") != number:
            pass
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def firefox(folder):
    """A tab in a window that does not fill the screen. The browser keeps its files in `folder`."""

    def port():
        with suppress(OSError, ValueError):
            return json.loads((folder / "WebDriverBiDiServer.json").read_text())["ws_port"]

    command = [firefox_path(), "--headless", "--profile", folder, "--remote-debugging-port", "0"]
    screen = {"MOZ_HEADLESS_WIDTH": "1024", "MOZ_HEADLESS_HEIGHT": "576"}
    # Mozilla's own switch for tests: the browser connects to nothing but this machine.
    offline = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "HOME": str(folder)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | screen | offline, **quiet) as process:
        try:
            with connect(
                f"ws://127.0.0.1:{until(port)}/session", proxy=None, open_timeout=PATIENCE_S
            ) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
