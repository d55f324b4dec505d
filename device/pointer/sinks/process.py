"""Keeps the sink in a child process, so that no button stays held when the pointer dies, even by kill -9.

The child reads actions from a pipe. However the parent ends, the pipe closes, and the child lets go.
"""

import importlib
import json
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Self

import msgspec

from ....common.errors import FovealError, how_to_install
from ..actions import Button, ButtonName, Input
from ..box import Box
from .sink import Sink

_READY = b"ready\n"
_EXIT_S = 5.0


class SinkProcess:
    """Use it in a `with` block. `desktop` holds all the screens, in the pixels of `Move`."""

    def __init__(self, name: str, desktop: Box) -> None:
        self._name, self._desktop = name, desktop
        self._held: set[ButtonName] = set()
        self._child = subprocess.Popen(
            # -P: a file in the working folder must not stand in for a module.
            [sys.executable, "-P", "-m", __name__, name, json.dumps(desktop)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # Out of reach of a signal to the parent's group.
            start_new_session=True,
        )
        assert self._child.stdin
        assert self._child.stdout
        self._pipe, self._answers = self._child.stdin, self._child.stdout
        if (answer := self._answers.readline()) != _READY:
            self.close()
            raise FovealError(answer.decode().strip() or f"The output {name} could not start.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, action: Input) -> None:
        try:
            self._pipe.write(msgspec.json.encode(action) + b"\n")
        except OSError as error:
            raise self._failure() from error
        _note(action, self._held)

    def check(self) -> None:
        if self._child.poll() is not None:
            raise self._failure()

    def close(self) -> None:
        self._pipe.close()
        try:
            killed = self._child.wait(_EXIT_S) != 0
        except subprocess.TimeoutExpired:
            self._child.kill()
            killed = bool(self._child.wait())
        self._answers.close()
        held, self._held = self._held, set()
        if killed and held:
            with suppress(FovealError), SinkProcess(self._name, self._desktop) as heir:
                for button in held:
                    heir.send(Button(button, False))

    def _failure(self) -> FovealError:
        cause = self._answers.readline().decode().strip()
        return FovealError(cause or f"The output {self._name} has stopped.")


def open_sink(name: str, desktop: Box) -> Sink:
    try:
        module = importlib.import_module(f".{name}", __package__)
    except ModuleNotFoundError as error:
        raise FovealError(
            f"This needs {error.name}, which is not installed. {how_to_install('pointer')}"
        ) from error
    except ImportError as error:  # pynput's, when it finds no display.
        raise FovealError(f"The output {name} cannot start: {str(error).splitlines()[0]}") from error
    return getattr(module, f"{name.title()}Sink")(desktop)


def _note(action: Input, held: set[ButtonName]) -> None:
    if isinstance(action, Button):
        (held.add if action.down else held.discard)(action.button)


def _serve(sink: Sink) -> None:
    held: set[ButtonName] = set()
    try:
        for line in sys.stdin.buffer:
            action = msgspec.json.decode(line, type=Input)
            sink.do(action)
            _note(action, held)
    finally:
        for button in held:
            sink.button(button, False)


def _main(name: str, desktop: str) -> None:
    # A service manager signals both processes. The child outlasts that, and ends with the pipe.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    try:
        sink = open_sink(name, Box(*json.loads(desktop)))
        sys.stdout.buffer.write(_READY)
        sys.stdout.flush()
        _serve(sink)
    except FovealError as error:
        sys.stdout.buffer.write(f"{error}\n".encode())
        sys.exit(1)


if __name__ == "__main__":
    _main(*sys.argv[1:])
