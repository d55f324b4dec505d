"""Windows and macOS, on fakes."""

import json
import plistlib
import shutil
import subprocess
import sys

import fake_systems
import pytest
from waiting import until

from foveal.common.errors import FovealError
from foveal.device.pointer import login

ARGUMENTS = ["--profile", "Zoë's $HOME 100% & `co`", "--config", "C:\\my files\\"]


def run_on(*words):
    return subprocess.run([sys.executable, fake_systems.__file__, *words], capture_output=True, text=True)


def test_windows_gets_real_pixels_buttons_and_keys():
    left_down, left_up, right_down, right_up = (["mouse", flag, 0] for flag in (2, 4, 8, 16))
    assert json.loads(run_on("win32").stdout) == [
        *(["dpi", 2], ["move", -50, 20], left_down, left_up, left_down, left_up, right_down, right_up),
        *(left_down, ["move", 7, 8], left_up, ["mouse", 0x800, -120]),
        *(["key", code, up] for code in (0x41, 0x0D) for up in (0, 2)),
    ]


def test_macos_gets_the_count_of_a_double_click_and_a_drag():
    assert json.loads(run_on("darwin").stdout) == [
        ["MouseMoved", -50, 20],
        *([f"LeftMouse{edge}", -50, 20, count] for count in (1, 2) for edge in ("Down", "Up")),
        *([f"RightMouse{edge}", -50, 20, 1] for edge in ("Down", "Up")),
        *(["LeftMouseDown", -50, 20], ["LeftMouseDragged", 7, 8], ["LeftMouseUp", 7, 8], ["wheel", -10]),
        *(["key", code, down] for code in (0, 0x24) for down in (True, False)),
    ]


def test_macos_without_leave_is_a_clear_error():
    assert "Privacy & Security, Accessibility" in run_on("darwin", "untrusted").stderr


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setattr(login, "entry_path", lambda: tmp_path / "folder/entry.desktop")

    def written_on(platform, arguments=ARGUMENTS):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            return login.start_at_login(arguments)

    return written_on


def test_a_launch_agent_holds_the_arguments(entry):
    agent = plistlib.loads(entry("darwin").read_bytes())
    assert (agent["ProgramArguments"][-5:], agent["RunAtLoad"]) == (["pointer", *ARGUMENTS], True)


def test_a_batch_file_keeps_text_as_text(entry):
    ending = '"--profile" "Zoë\'s $HOME 100%% & `co`" "--config" "C:\\my files\\\\"\r\n'
    assert entry("win32").read_bytes().decode().endswith(ending)
    for bad in ('a" & calc', "a\nb"):
        with pytest.raises(FovealError, match="cannot hold"):
            entry("win32", [bad])


@pytest.mark.skipif(not shutil.which("gio"), reason="gio is not installed")
def test_glib_starts_the_desktop_entry_with_the_arguments(entry, tmp_path, monkeypatch):
    told = tmp_path / "b"
    script = "import sys, json, os; open('a', 'w').write(json.dumps(sys.argv[1:])); os.link('a', 'b')"
    monkeypatch.setattr(login, "_START", ("-c", script))
    monkeypatch.chdir(tmp_path)
    subprocess.run(["gio", "launch", entry("linux", [*ARGUMENTS, 'say "so"'])], check=True)
    until(told.exists)
    assert json.loads(told.read_text()) == [*ARGUMENTS, 'say "so"']
