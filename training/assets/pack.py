"""Prepares the renderer's assets once and keeps them in the user's cache folder."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ...common.files import whole_file
from . import sources
from .head import Head, build_head
from .portraits import Portraits, build_portraits

# Raise it whenever a change to this package changes what it builds.
PACK_VERSION = 1


@dataclass(frozen=True)
class Assets:
    head: Head
    portraits: Portraits

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            np.savez(file, **vars(self.head), **vars(self.portraits))

    @classmethod
    def load(cls, path: Path) -> "Assets":
        with np.load(path) as pack:
            head = Head(*(pack[field.name] for field in fields(Head)))
            return cls(head, Portraits(*(pack[field.name] for field in fields(Portraits))))


def prepare_assets(source_folder: Path | None) -> Path:
    """The path of the pack, built first if need be. With no folder, the sources are downloaded."""
    cache = user_cache_path("foveal")
    path = cache / f"render-assets-{PACK_VERSION}.npz"
    if not path.exists():
        checksums = sources.pinned_checksums()
        if source_folder is None:
            source_folder = cache / "sources"
            sources.download(source_folder, checksums)
        files = sources.read_folder(source_folder, checksums)
        head = build_head(files)
        Assets(head, build_portraits(files, head)).save(path)
    return path
