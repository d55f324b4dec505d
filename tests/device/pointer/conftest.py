import os

import desktops
import pytest


@pytest.fixture(params=["x11", "sway"])
def desktop(request, monkeypatch):
    """A desktop of the test's own, for this process's children. Gives its sink's name and its watcher."""
    with getattr(desktops, request.param)() as (environment, watcher):
        for name in os.environ.keys() - environment.keys():
            monkeypatch.delenv(name)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield {"x11": "desktop", "sway": "wlroots"}[request.param], watcher
