"""Adds Foveal's one command to cloud-init's `user-data`, keeping the rest as its owner wrote it.

Loading and dumping the YAML would lose comments and respell values. So the command is inserted as text, and
the result counts only if PyYAML, which cloud-init uses too, reads it as the old settings plus the command.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import yaml

from ...common.errors import FovealError

MAX_BYTES = 2**20
_HEADER = "#cloud-config"
# PyYAML lets the others through from a value that does not suit its tag, such as `!!bool maybe`.
_UNREADABLE = (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError, TypeError)


class UserData:
    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text if text.strip() else f"{_HEADER}\n{text}", path
        if not re.match(rf"\s*{_HEADER}(?!-)", self._text, re.IGNORECASE):
            raise FovealError(f"{path} must begin with the line {_HEADER} for Foveal to add to it.")
        try:
            loaded = yaml.safe_load(self._text)
        except _UNREADABLE as error:
            # The whole message would quote the file, which holds passwords.
            mark = getattr(error, "problem_mark", None)
            place = f" at line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else ""
            raise FovealError(f"{path} is not valid YAML{place}.") from error
        self._settings: dict[str, Any] = {} if loaded is None else loaded
        if not isinstance(self._settings, dict):
            raise FovealError(f"{path} must hold settings of the form `name: value`.")
        if not isinstance(self._settings.get("runcmd"), list | None):
            raise FovealError(f"{path}: runcmd must be a list of commands.")

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.exists():
            return cls("", path)
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise FovealError(f"{path} must be a file of at most {MAX_BYTES >> 20} MB.")
        try:
            # A byte-order mark is dropped: behind one, cloud-init would not see the header.
            return cls(path.read_bytes().decode("utf-8-sig"), path)
        except UnicodeDecodeError as error:
            raise FovealError(
                f"{path} is not UTF-8 text, which cloud-init needs. Save it as UTF-8."
            ) from error

    @property
    def host_name(self) -> str | None:
        """What the Pi will call itself, unless that is no name for an address."""
        name = self._settings.get("hostname") or self._settings.get("fqdn") or "raspberrypi"
        label = name.partition(".")[0] if isinstance(name, str) else ""
        return label if re.fullmatch(r"[A-Za-z0-9-]{1,63}", label) else None

    @property
    def has_usb_gadget(self) -> bool:
        board = self._settings.get("rpi")
        return isinstance(board, dict) and board.get("enable_usb_gadget") is True

    def with_command(self, command: list[str]) -> str:
        """The text with `command` first in `runcmd`, where no `exit` or `reboot` can come before it."""
        commands = self._settings.get("runcmd") or []
        if command in commands:
            return self._text
        wanted, entry = self._settings | {"runcmd": [command, *commands]}, json.dumps(command)
        line_end = "\r\n" if "\r\n" in self._text else "\n"
        for start, end, insertion in self._edits(entry):
            edited = self._text[:start] + insertion.replace("\n", line_end) + self._text[end:]
            with suppress(*_UNREADABLE):
                if yaml.safe_load(edited) == wanted:
                    return edited
        raise FovealError(
            f"Cannot add to the runcmd of {self._path} without changing something else. "
            f"Add the item {entry} to it yourself, and run this again."
        )

    def _edits(self, entry: str) -> Iterator[tuple[int, int, str]]:
        """Spans of the text, each with what might replace it. The tidiest comes first."""
        root = yaml.compose(self._text, yaml.SafeLoader)
        pairs = root.value if isinstance(root, yaml.MappingNode) else []
        # Of two keys with the same name, the last counts.
        commands = next((value for key, value in reversed(pairs) if key.value == "runcmd"), None)
        if commands is None:
            end, new_line = len(self._text), "" if self._text.endswith("\n") else "\n"
            yield end, end, f"{new_line}runcmd:\n  - {entry}\n"
            if pairs:
                yield _first_in(root, f"runcmd: [{entry}]")
        elif isinstance(commands, yaml.SequenceNode):
            yield _first_in(commands, entry if commands.flow_style else f"- {entry}")
        else:
            yield commands.start_mark.index, commands.end_mark.index, f" [{entry}]"


def _first_in(collection: Any, item: str) -> tuple[int, int, str]:
    start = collection.start_mark
    if collection.flow_style:
        return start.index + 1, start.index + 1, f"{item}, "
    return start.index, start.index, f"{item}\n{' ' * start.column}"
