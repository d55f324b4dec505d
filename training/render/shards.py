"""A folder of renders: written in parallel, a shard of people at a time, and resumable.

Person `n` depends only on the seed, any skins and `n`, so neither the number of workers nor an interruption
changes what is rendered.
"""

import json
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ...common.errors import FovealError
from ...common.files import whole_file
from ..assets.pack import Assets
from ..data.provenance import read_origins, write_origins
from ..data.shards import FRAMES_PER_PERSON, SHARD_PATTERN, read_labels, write_shard
from .skins import Skins, frontal_photographs
from .studio import Studio

PEOPLE_PER_SHARD = 32


def render_people(
    folder: Path, people: int, seed: int, assets_path: Path, workers: int, skins: Path | None = None
) -> int:
    """Bring the folder up to `people` people. Returns how many pictures that took.

    `skins` is a folder from `foveal label`.
    """
    _claim(folder, seed, skins)
    shards = [
        range(first, min(first + PEOPLE_PER_SHARD, people)) for first in range(0, people, PEOPLE_PER_SHARD)
    ]
    missing = [shard for shard in shards if not _is_rendered(folder, shard)]
    to_render = sum(map(len, missing)) * FRAMES_PER_PERSON
    total = people * FRAMES_PER_PERSON

    # An OpenGL context does not survive a fork.
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        with tqdm(
            desc="Rendering", total=total, initial=total - to_render, unit="picture", disable=None
        ) as bar:
            for count in pool.map(partial(_render_shard, folder, seed, assets_path, skins), missing):
                bar.update(count)
    finally:
        pool.shutdown(cancel_futures=True)
    return to_render


def _claim(folder: Path, seed: int, skins: Path | None) -> None:
    checksum = skins and zlib.crc32(b"".join(each.jpeg for each in frontal_photographs(skins)))
    # With skins, a render resembles a real person.
    folder.mkdir(mode=0o700 if skins else 0o777, parents=True, exist_ok=True)
    record = folder / "render.json"
    if not record.exists() and not any(folder.glob(SHARD_PATTERN)):
        with whole_file(record, "w") as file:
            json.dump({"seed": seed, "skins": checksum}, file)
    try:
        started = json.loads(record.read_text())
        used = started["seed"]
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise FovealError(
            f"{record} is missing or damaged, so the seed is unknown; use another folder"
        ) from error
    if used != seed:
        raise FovealError(f"{folder} holds renders from seed {used}; use that seed or another folder")
    if started.get("skins") != checksum:
        raise FovealError(f"{folder} was started with other --skins; use the same or another folder")
    if skins:
        write_origins(folder, read_origins(skins))


def _shard_path(folder: Path, people: range) -> Path:
    return folder / SHARD_PATTERN.replace("*", f"{people.start:07}")


def _is_rendered(folder: Path, people: range) -> bool:
    path = _shard_path(folder, people)
    return path.exists() and len(read_labels(path)) >= len(people) * FRAMES_PER_PERSON


@cache
def _worker_studio(assets_path: Path, skins: Path | None) -> Studio:
    threadpool_limits(1)
    cv2.setNumThreads(1)
    assets = Assets.load(assets_path)
    return Studio(
        Assets(assets.head.eye_region(), assets.portraits),
        skins and Skins(frontal_photographs(skins), assets.head),
    )


def _render_shard(folder: Path, seed: int, assets_path: Path, skins: Path | None, people: range) -> int:
    studio = _worker_studio(assets_path, skins)
    shots = [shot for person in people for shot in studio.eye_regions(np.random.default_rng([seed, person]))]
    write_shard(_shard_path(folder, people), shots)
    return len(shots)
