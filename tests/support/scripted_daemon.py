"""A daemon on loopback whose samples are a script's, so that a test does not hang on a camera's timing."""

import json
import queue
import sys
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from scripted_user import DESK, ScriptedUser
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from foveal.device.stream.messages import encode

STATUS = {
    "time_s": 0,
    "calibrating": False,
    "profile": {"name": "default", "calibrated": True},
    "screen": {"size_mm": DESK.first_mm, "origin": "settings", "others_mm": []},
    "setup": {"screen_mm": DESK.first_mm},
}
# A script's clock stands still between its deeds, so its samples must not count as stale.
POINTER_COMMAND = [
    sys.executable,
    "-c",
    "import foveal.device.pointer.session as s, foveal.cli.pointer as p; s._STALE_S = 1e9; p.command()",
]


@contextmanager
def scripted_daemon():
    """Gives its `port`, its `user`, the `requests` that it has had, and `hang_up`."""
    outgoing, requests = queue.SimpleQueue(), []

    def talk(connection):
        with suppress(ConnectionClosed):
            while True:
                while not outgoing.empty():
                    if (text := outgoing.get()) is None:
                        return
                    connection.send(text)
                try:
                    request = json.loads(connection.recv(0.03))
                except TimeoutError:
                    connection.send('{"type": "tick"}')
                    continue
                requests.append(request)
                connection.send(json.dumps(STATUS | {"type": "reply", "id": request["id"]}))

    with serve(talk, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        user = ScriptedUser(lambda sample: outgoing.put(encode(sample)))
        port = server.socket.getsockname()[1]
        yield SimpleNamespace(port=port, user=user, requests=requests, hang_up=lambda: outgoing.put(None))
