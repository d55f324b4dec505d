"""Tells what kind of training data each path holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...common.errors import FovealError
from . import mpiifacegaze
from .provenance import ORIGINS_NAME, Origin, read_origins, saved_sessions
from .sessions import TARGETS_NAME, Session, read_session
from .shards import PHOTOGRAPHS_PATTERN, SHARD_PATTERN


@dataclass(frozen=True)
class Data:
    render_shards: list[Path] = field(default_factory=list)
    sessions: list[Session] = field(default_factory=list)
    photograph_shards: list[Path] = field(default_factory=list)

    @property
    def origins(self) -> list[Origin]:
        """Of all real pictures, which include those that renders have as skins."""
        skinned = [shard for shard in self.render_shards if shard.with_name(ORIGINS_NAME).exists()]
        folders = dict.fromkeys(shard.parent for shard in self.photograph_shards + skinned)
        labelled = [origin for folder in folders for origin in read_origins(folder)]
        return labelled + [session.origin for session in self.sessions]


def find_data(
    paths: Sequence[Path], settings: dict[str, Any] | None = None, origin: Origin | None = None
) -> Data:
    """`settings`, which are fields of `Setup`, and `origin` describe the saved sessions among them."""
    shards: list[Path] = []
    photographs: list[Path] = []
    sessions: list[Session] = []
    for path in paths:
        if found := sorted(path.glob(SHARD_PATTERN)):
            shards += found
        elif found := sorted(path.glob(PHOTOGRAPHS_PATTERN)):
            photographs += found
        elif people := mpiifacegaze.people_in(path):
            sessions += [session for person in people for session in mpiifacegaze.read_person(person)]
        elif tables := [path] if path.is_file() else sorted(path.rglob(TARGETS_NAME)):
            sessions += [read_session(table, settings or {}, origin or saved_sessions()) for table in tables]
        else:
            raise FovealError(
                f"{path} holds no renders from `foveal render`, no photographs from `foveal label`, "
                f"no {TARGETS_NAME} from `foveal calibrate --save-frames`, "
                "and no MPIIFaceGaze with whole pictures"
            )
    # What is named twice could be both held out and trained on.
    return Data(
        list({shard.resolve(): shard for shard in shards}.values()),
        list({session.path.resolve(): session for session in sessions}.values()),
        list({shard.resolve(): shard for shard in photographs}.values()),
    )
