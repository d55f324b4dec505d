"""Turns real sessions into shards like the renderer's: the eye region of each picture, and its labels."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from ...calibration.acceptance import CalibrationError
from ...calibration.features import EyeFeatures
from ...calibration.geometry import Setup, unit
from ...calibration.profile import Evidence
from ...common.errors import FovealError
from ...common.tables import TargetRow
from ...device.sources import read_frame
from ...device.tracker import Tracker
from ...device.vision.eye_region import with_crop
from .. import distributed
from .sessions import Session
from .shards import CROPS_PATTERN, FRAMES_PER_SESSION, LabelledImage, write_shard

# A session's shards, and a person's sessions.
Shards = list[Path]
Person = list[Shards]

# Bounds the memory that a session of any length needs.
_PICTURES_PER_SHARD = 256


def crop_sessions(sessions: list[Session], folder: Path, warn: Callable[[str], None]) -> list[Person]:
    """Shards that `folder` already has are not made again. A session that is of no use is left out."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    total = sum(len(session.pictures) for session in sessions)
    people: dict[Path, Person] = defaultdict(list)
    problems = []
    hidden = True if distributed.rank() else None
    with tqdm(desc="Finding eyes", total=total, unit="picture", disable=hidden) as bar:
        for session in sessions:
            shards, problem = _crop(session, folder, bar.update)
            if shards:
                people[session.person].append(shards)
            if problem:
                problems.append(f"{'part of ' if shards else ''}{session.path}: {problem}")
    if not people:
        raise FovealError(f"no session can be trained on; {problems[0]}")
    for problem in problems:
        warn(f"Left out {problem}.")
    return list(people.values())


def _crop(session: Session, folder: Path, advance: Callable[[int], object]) -> tuple[Shards, str | None]:
    shards, problem = [], None
    parts = math.ceil(len(session.pictures) / _PICTURES_PER_SHARD)
    for part in range(parts):
        # Strided, so that every shard covers the whole screen.
        pictures = session.pictures[part::parts]
        path = folder / CROPS_PATTERN.replace("*", _fingerprint(pictures, session.setup))
        try:
            if not path.exists():
                write_shard(path, _labelled_images(pictures, session.setup))
            shards.append(path)
        except CalibrationError as error:
            problem = str(error)
        advance(len(pictures))
    return shards, problem


def _fingerprint(pictures: list[TargetRow], setup: Setup) -> str:
    facts = [(hashlib.sha256(row.image.read_bytes()).digest(), row.x, row.y) for row in pictures]
    return hashlib.sha256(repr((setup, facts)).encode()).hexdigest()[:16]


def _labelled_images(pictures: list[TargetRow], setup: Setup) -> list[LabelledImage]:
    tracker = Tracker(setup=setup)
    frames = (read_frame(row.image).image for row in pictures)
    observed = [
        (with_crop(tracker.observe(frame), frame), (row.x, row.y))
        for frame, row in zip(frames, pictures, strict=True)
    ]
    # What a calibration would refuse, such as eyes that ignore the targets, would teach the network lies.
    tracker.fit(observed)
    seen = [
        (each.features, Evidence(each.crop, target))
        for each, target in observed
        if each.features and each.crop
    ]
    if len(seen) < FRAMES_PER_SESSION:
        raise CalibrationError(
            f"it needs {FRAMES_PER_SESSION} pictures that show the eyes, and has {len(seen)}"
        )
    return [_labelled_image(eyes, evidence, setup) for eyes, evidence in seen]


def _labelled_image(eyes: EyeFeatures, evidence: Evidence, setup: Setup) -> LabelledImage:
    image = LabelledImage.of_crop(*evidence.crop)
    image.label["gaze"] = unit(setup.point_mm(evidence.target) - eyes.origin_mm)
    return image
