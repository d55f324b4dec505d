import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner
from rendered_person import VIDEO_PATH
from waiting import until

from foveal.cli.pointer import command
from foveal.common.errors import FovealError
from foveal.device.client import Client
from foveal.device.pointer import login, system


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("foveal.device.daemon.settings.default_settings_path", lambda: tmp_path / "none.toml")
    monkeypatch.setattr(login, "entry_path", lambda: tmp_path / "entry")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.delenv("FOVEAL_TOKEN", raising=False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dwell-s nan", "nan is not from 0.3 to 5"),
        ("--head-gain 0", "0 is not from 0.2 to 5"),
        ("--output usb --mode zoom", "cannot see the screen"),
        ("--mode mouse --no-learn", "nothing but learn"),
    ],
)
def test_bad_flags_are_refused(flags, cause):
    result = CliRunner().invoke(command, flags.split())
    assert (result.exit_code, cause in result.output) == (2, True)


def test_a_daemon_on_another_machine_is_never_obeyed(monkeypatch):
    def refuse(*_):
        raise OSError("Cannot assign requested address")

    monkeypatch.setattr(socket.socket, "bind", refuse)
    monkeypatch.setattr("foveal.device.client.Client", None)
    assert "is not this machine" in str(CliRunner().invoke(command, ["--port", "0"]).exception)


def test_a_library_that_qt_lacks_is_named(monkeypatch):
    class Unloadable:
        def __getattr__(self, _):
            raise ImportError("libglib-2.0.so.0: cannot open shared object file")

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "PySide6.QtCore", Unloadable())
        with pytest.raises(FovealError, match="Qt cannot load: libglib"), system.only_pointer():
            pass


def test_at_login_keeps_the_other_flags_and_can_be_undone(tmp_path, monkeypatch):
    flags = ["--mode", "zoom", "--at-login", "--dwell-s", "1.5"]
    monkeypatch.setattr(sys, "argv", ["foveal", "pointer", *flags])
    assert CliRunner().invoke(command, flags).exit_code == 0
    entry = (tmp_path / "entry").read_text()
    assert ("zoom" in entry, "1.5" in entry, "at-login" in entry) == (True, True, False)
    CliRunner().invoke(command, ["--not-at-login"])
    assert not (tmp_path / "entry").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the desktop is Xvfb")
def test_it_starts_a_daemon_with_its_settings_and_ends_cleanly(tmp_path):
    from desktops import running, x11

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = tmp_path / "settings.toml"
    settings.write_text(f"source = '{VIDEO_PATH}'\nloop = true\nport = {port}\nscreen_mm = '300x170'")
    start = [sys.executable, "-c", "from foveal.cli.pointer import command; command()", "--config", settings]
    with x11() as (environment, _):
        environment["XDG_CACHE_HOME"] = str(tmp_path)
        with running(start, env=environment, stdout=subprocess.PIPE, text=True) as pointer:
            assert "ready" in pointer.stdout.readline()
            with Client(f"http://127.0.0.1:{port}", 30) as client:
                assert client.request("status")["screen"]["size_mm"] == [300, 170]
                until(lambda: client.request("status")["calibrating"])
    assert pointer.returncode == 0
