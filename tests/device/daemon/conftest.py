from contextlib import ExitStack, contextmanager

import pytest
from rendered_person import SETUP, FakeCamera
from waiting import PATIENCE_S, first

from foveal.device.client import Client
from foveal.device.daemon.core import Daemon
from foveal.device.daemon.settings import Settings
from foveal.device.daemon.web.server import serving_in_background


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """Neither the screens nor the settings of whoever runs the tests."""
    monkeypatch.setattr("foveal.device.daemon.profiles.listed_screens_mm", list)
    monkeypatch.setattr("foveal.device.daemon.settings.default_settings_path", lambda: tmp_path / "none.toml")
    monkeypatch.delenv("FOVEAL_TOKEN", raising=False)


@pytest.fixture
def camera():
    camera = FakeCamera()
    yield camera
    camera.answering.set()


@pytest.fixture
def serve(camera, tmp_path):
    """Starts a daemon on the fake camera and a free port, and gives its address."""
    defaults = {"port": 0, "recordings": tmp_path / "recordings", "setup": {"screen_mm": SETUP.screen_mm}}
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            serving_in_background(Daemon(Settings(**defaults | settings), camera.open))
        )


@pytest.fixture
def address(serve):
    return serve()


@pytest.fixture
def client(address):
    """Connected, and past the first valid sample."""
    with Client(address.url(), PATIENCE_S) as client:
        first(client.samples(), lambda sample: sample.valid)
        yield client


@pytest.fixture
def files_limited_to():
    """Within the block, the system itself refuses to write past this many bytes of a file."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size_bytes):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
