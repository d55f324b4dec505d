"""Where profiles are kept, the names that stand for them, and the one step back that each has."""

import glob
import os
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from ..common.errors import FovealError
from ..common.files import from_home, holds_something, partial_files, whole_file
from ..common.names import plain_name
from .profile_file import read_profile_file

SUFFIX = ".foveal"
DEFAULT_PROFILE = "default"
# After the profile's whole name, so that its owner finds these beside it.
_PREVIOUS_SUFFIX, _CLICKS_SUFFIX = ".previous", ".clicks"
_IN_USE_NAME = "in-use.txt"
# No save takes this long, so an older partial file is not another program's work in progress.
_LONGEST_SAVE_S = 60


def profile_folder() -> Path:
    return Path(os.environ.get("FOVEAL_PROFILES") or user_data_path("foveal", appauthor=False) / "profiles")


def profile_path(name: str | Path) -> Path:
    """A name stands for a file in the user's data folder. With a path separator it is the file itself."""
    if isinstance(name, Path) or "/" in name or os.sep in name:
        return from_home(name)
    if name.endswith(SUFFIX):
        raise FovealError(f"write ./{name} for the file, or {name.removesuffix(SUFFIX)} for a profile's name")
    return profile_folder() / f"{profile_name(name)}{SUFFIX}"


def profile_name(name: str) -> str:
    """The name, if it is plain or the folder has it already, as a file manager's "Anna (copy)"."""
    with suppress(FovealError):
        if plain_name(name, "a profile") == name:
            return name
    return name if name in profile_names() + undoable_names() else plain_name(name, "a profile")


def profile_names() -> list[str]:
    return _names_before(SUFFIX)


def undoable_names() -> list[str]:
    """The profiles, deleted ones too, that have an earlier version to go back to."""
    return _names_before(SUFFIX + _PREVIOUS_SUFFIX)


def deleted_names() -> list[str]:
    return sorted(set(undoable_names()) - set(profile_names()))


def previous_path(path: Path) -> Path:
    return path.with_name(path.name + _PREVIOUS_SUFFIX)


def clicks_path(path: Path) -> Path:
    return path.with_name(path.name + _CLICKS_SUFFIX)


def folder_stamp() -> int:
    """Changes whenever a file in the folder is added, replaced or removed."""
    try:
        return profile_folder().stat().st_mtime_ns // 1000
    except OSError:
        return 0


def keep_as_previous(path: Path) -> None:
    """Copied and not moved, so that there is a profile at every moment of a save."""
    if holds_something(path):
        with whole_file(previous_path(path), private=True) as file:
            file.write(path.read_bytes())


def delete_profile(name: str) -> None:
    """`undo_profile` brings it back."""
    if name not in profile_names():
        raise FovealError(f"there is no profile named {name!r:.80} in {profile_folder()}")
    path = profile_folder() / f"{name}{SUFFIX}"
    if previous_path(path).exists() and os.access(path, os.R_OK) and not zipfile.is_zipfile(path):
        path.unlink()  # It is damaged, and must not take the place of the version that can still help.
    else:
        path.replace(previous_path(path))
    remove_killed_saves(path)


def purge_profile(name: str) -> None:
    """Remove for good all that is stored under the name, and so every picture."""
    path, was_in_use = profile_path(name), last_in_use()
    versions = [path, previous_path(path)]
    # A save writes through a link, so the pictures lie where it leads.
    versions += [each.resolve() for each in versions if each.is_symlink()]
    for each in versions:
        if SUFFIX not in each.suffixes and holds_something(each):
            _refuse_unless_profile(each)
    own = (*versions, clicks_path(path))
    partial = [part for each in own for part in partial_files(each.parent, glob.escape(each.name))]
    if not (found := [each for each in (*own, *partial) if each.exists() or each.is_symlink()]):
        raise FovealError(f"there is no profile named {name!r:.80} in {path.parent}")
    for each in found:
        each.unlink(missing_ok=True)
    if path == profile_folder() / f"{was_in_use}{SUFFIX}":
        remember_in_use(DEFAULT_PROFILE)


def undo_profile(name: str) -> None:
    """Swap the profile with what it last replaced, or bring it back from deletion."""
    path = profile_path(name)
    previous = previous_path(path)
    if not previous.is_file():
        raise FovealError(f"there is no earlier version of the profile {name!r:.80}")
    if not path.exists():
        previous.replace(path)
        return
    # The version that is wanted is put in place first, so that no kill or full disk can lose it.
    with whole_file(previous, private=True) as undone:
        undone.write(path.read_bytes())
        undone.flush()
        with whole_file(path.resolve(), private=True) as restored:
            restored.write(previous.read_bytes())


def remember_in_use(name: str) -> None:
    if name == DEFAULT_PROFILE:
        (profile_folder() / _IN_USE_NAME).unlink(missing_ok=True)
        return
    profile_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with whole_file(profile_folder() / _IN_USE_NAME, private=True) as file:
        file.write(name.encode())


def last_in_use() -> str:
    try:
        return profile_name((profile_folder() / _IN_USE_NAME).read_text("utf-8-sig").strip())
    except (OSError, UnicodeError, FovealError):
        return DEFAULT_PROFILE


def remove_killed_saves(path: Path) -> None:
    """They hold pictures of a face, under hidden names that their owner would never find."""
    for name_pattern in (f"*{SUFFIX}*", f"{glob.escape(path.name)}*", _IN_USE_NAME):
        for partial in partial_files(path.parent, name_pattern):
            with suppress(OSError):  # It has just been finished, or is another user's.
                if time.time() - partial.stat().st_mtime > _LONGEST_SAVE_S:
                    partial.unlink()


def _refuse_unless_profile(path: Path) -> None:
    try:
        read_profile_file(path)
    except FovealError as error:
        raise FovealError(f"{path} is not a profile that can be read, so nothing was removed") from error


def _names_before(suffix: str) -> list[str]:
    return sorted(path.name.removesuffix(suffix) for path in profile_folder().glob(f"*{suffix}"))
