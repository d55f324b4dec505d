from contextlib import contextmanager

import pytest

from foveal.common.errors import FovealError
from foveal.device.client import NoDaemonError
from foveal.device.pointer import keep_going as module

GONE, NO_DESKTOP = NoDaemonError("Gone."), FovealError("No desktop.")


def run(monkeypatch, *tries):
    """Each try is how far it gets, and what it then raises. Returns what was said and what ended it."""
    monkeypatch.setattr(module, "_RETRY_S", 0)
    left, said = iter([*tries, ("connect", KeyboardInterrupt())]), []

    @contextmanager
    def connect(_):
        stage, error = next(left)
        if stage == "connect":
            raise error
        yield stage, error

    def work(plan, on_ready):
        if plan[0] == "ready":
            on_ready()
        raise plan[1]

    with pytest.raises((FovealError, KeyboardInterrupt)) as end:
        module.keep_going(connect, work, lambda line: said.append(line.split(".")[0]))
    return said, end.value


@pytest.mark.parametrize("first", [("connect", GONE), ("start", NO_DESKTOP)])
def test_an_error_at_the_first_start_ends_it(monkeypatch, first):
    assert run(monkeypatch, first) == ([], first[1])


def test_it_outlasts_any_absence_of_the_daemon_and_a_crash(monkeypatch):
    said, end = run(monkeypatch, ("ready", GONE), *[("connect", GONE)] * 100, ("ready", KeyError(1)))
    assert said == ["The pointer is ready", "Gone", "The pointer is ready", "KeyError(1) Trying again"]
    assert isinstance(end, KeyboardInterrupt)


def test_it_ends_with_its_desktop(monkeypatch):
    assert run(monkeypatch, ("ready", NO_DESKTOP), *[("start", NO_DESKTOP)] * 40)[1] is NO_DESKTOP
