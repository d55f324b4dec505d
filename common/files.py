"""Writing a file so that a crash or a full disk leaves the old one as it was."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .errors import FovealError


@contextmanager
def whole_file(path: Path, mode: str = "wb", private: bool = False, **options: Any) -> Iterator[IO[Any]]:
    """Open a file that replaces `path` once the block has ended well. `private` keeps it to its owner."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    permissions = 0o600 if private else 0o666
    try:
        with open(
            partial, mode, opener=lambda name, flags: os.open(name, flags, permissions), **options
        ) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, partial, str(partial)):
            raise FovealError(f"Cannot write {path}: {error.strerror}.") from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def partial_files(folder: Path, name_pattern: str) -> list[Path]:
    """What `whole_file` is writing for the names that match, or left behind when it was killed."""
    return list(folder.glob(f".{name_pattern}.{'[0-9a-f]' * 8}.part"))


def from_home(path: Path | str) -> Path:
    """With a leading ~ spelt out, as a shell would."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise FovealError(
            f"{path!s:.200} starts with an unknown user's home. Your own is written ~/"
        ) from None


def holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def check_replaces_own_kind(path: Path, mark: str) -> None:
    """A result may replace an earlier one, which has `mark` near its start, but never any other file."""
    if holds_something(path):
        with path.open("rb") as file:
            if mark.encode() not in file.read(1000):
                raise FovealError(f"{path} exists and is not an earlier result; choose another name")
