"""Starting at login, in each system's own way for one user."""

import plistlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_config_path

from ...common.errors import FovealError
from ...common.files import whole_file

# -P: a file in the working folder must not stand in for a module.
_START = ("-P", "-c", "from foveal.cli.main import main; main()", "pointer")


def entry_path() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/LaunchAgents/foveal.pointer.plist"
    if sys.platform == "win32":
        return (
            user_config_path(roaming=True)
            / "Microsoft/Windows/Start Menu/Programs/Startup/foveal-pointer.cmd"
        )
    return user_config_path() / "autostart/foveal-pointer.desktop"


def start_at_login(arguments: Sequence[str]) -> Path:
    """`foveal pointer` with these arguments, from the present folder."""
    command, folder = [sys.executable, *_START, *arguments], str(Path.cwd())
    if not all(word.isprintable() for word in (*command, folder)):
        raise FovealError("A command that starts at login cannot hold a control character.")
    write = {"darwin": _launch_agent, "win32": _batch_file}.get(sys.platform, _desktop_entry)
    path = entry_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path, private=True) as file:  # The arguments may hold a token.
        file.write(write(command, folder))
    return path


def _launch_agent(command: list[str], folder: str) -> bytes:
    agent = {"Label": "foveal.pointer", "ProgramArguments": command, "WorkingDirectory": folder}
    return plistlib.dumps(agent | {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}})


def _batch_file(command: list[str], folder: str) -> bytes:
    if any('"' in word for word in command):
        raise FovealError("A command that starts at login cannot hold a double quote.")
    # Inside quotes, only % means anything to cmd. A final backslash would escape the quote for Python.
    quoted = ['"' + re.sub(r"(\\+)$", r"\1\1", word).replace("%", "%%") + '"' for word in (folder, *command)]
    return f'@chcp 65001 >nul\r\n@start "Foveal pointer" /min /d {" ".join(quoted)}\r\n'.encode()


def _desktop_entry(command: list[str], folder: str) -> bytes:
    """The specification has two layers of escapes: the command's, and then every value's."""
    words = ('"' + re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%") + '"' for word in command)
    values = {"Type": "Application", "Name": "Foveal pointer", "Exec": " ".join(words), "Path": folder}
    lines = (name + "=" + value.replace("\\", "\\\\") for name, value in values.items())
    return "\n".join(["[Desktop Entry]", *lines, ""]).encode()
