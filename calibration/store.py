"""Where profiles are kept, and the names that stand for them."""

import glob
import os
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from ..common.errors import FovealError
from ..common.files import partial_files
from ..common.names import plain_name

SUFFIX = ".foveal"
DEFAULT_PROFILE = "default"
# No save takes this long, so an older partial file is not another program's work in progress.
_LONGEST_SAVE_S = 60


def profile_folder() -> Path:
    return Path(os.environ.get("FOVEAL_PROFILES") or user_data_path("foveal", appauthor=False) / "profiles")


def profile_path(name: str | Path) -> Path:
    """A name stands for a file in the user's data folder. With a path separator it is the file itself."""
    if isinstance(name, Path) or "/" in name or os.sep in name:
        return Path(name).expanduser()
    if name.endswith(SUFFIX):
        raise FovealError(f"write ./{name} for the file, or {name.removesuffix(SUFFIX)} for a profile's name")
    return profile_folder() / f"{plain_name(name, 'a profile')}{SUFFIX}"


def profile_names() -> list[str]:
    return sorted(path.stem for path in profile_folder().glob(f"*{SUFFIX}"))


def delete_profile(name: str) -> None:
    if name not in profile_names():
        raise FovealError(f"there is no profile named {name!r:.80} in {profile_folder()}")
    for path in (
        profile_folder() / f"{name}{SUFFIX}",
        *partial_files(profile_folder(), glob.escape(name) + SUFFIX),
    ):
        path.unlink(missing_ok=True)


def remove_killed_saves(path: Path) -> None:
    """They hold pictures of a face, under hidden names that their owner would never find."""
    for name_pattern in (f"*{SUFFIX}", glob.escape(path.name)):
        for partial in partial_files(path.parent, name_pattern):
            with suppress(OSError):  # It has just been finished, or is another user's.
                if time.time() - partial.stat().st_mtime > _LONGEST_SAVE_S:
                    partial.unlink()
