"""Real people's normalised eye patches, from UT Multi-view or MPIIGaze, in one form."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError

PATCH_SIZE_PX = (60, 36)
# The patches come with no distance. Heads were on a chin rest.
_CHIN_REST_MM = 600.0


@dataclass(frozen=True)
class Subject:
    """One person's pictures. Side 0 is the eye on the picture's left, which is their right.

    Attributes:
        eyes: [pictures, 2 sides, 36, 60], grey, equalised and unmirrored.
        poses: [pictures, 2 sides, any], the head's pose for a network that sees side 0 mirrored.
        targets: [pictures, 2], fractions of the screen.
        target_ids: Pictures of one look share an id, and must not be parted between training and test.
    """

    name: str
    screen_mm: tuple[float, float]
    eyes: Array
    poses: Array
    targets: Array
    target_ids: Array
    distances_mm: Array

    @property
    def screen_deg(self) -> Array:
        """The screen's width and height, at the degrees a millimetre of its middle."""
        return np.degrees(np.divide(self.screen_mm, np.median(self.distances_mm)))

    def only(self, chosen: Array) -> "Subject":
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[chosen] for name, value in arrays.items()})

    def at(self, target_ids: Array) -> "Subject":
        return self.only(np.isin(self.target_ids, target_ids))


def tested_people(subjects: list[Subject], count: int | None, least_target_count: int) -> list[Subject]:
    """The first `count` people, or all of them, once everyone is known to have enough targets."""
    if count and count > len(subjects):
        raise FovealError(f"the data hold {len(subjects)} people, so {count} cannot be tested")
    for subject in subjects:
        if (target_count := len(np.unique(subject.target_ids))) < least_target_count:
            raise FovealError(
                f"{subject.name} has {target_count} targets; this study needs {least_target_count}"
            )
    return subjects[:count]


def fingerprint(subjects: list[Subject]) -> str:
    return f"{zlib.crc32(b''.join(each.eyes.tobytes() + each.targets.tobytes() for each in subjects)):08x}"


def read_ut_multiview(path: Path, cameras: slice = slice(None)) -> list[Subject]:
    """The file holds no head pose. Which camera saw which eye stands in for it."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            images, targets_mm = archive["images"], archive["target_mm"]
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, TypeError) as error:
        raise FovealError(f"{path} is not an .npz file that holds `images` and `target_mm`") from error
    layout = (*images.shape[:2], 2, *images.shape[3:4], *PATCH_SIZE_PX[::-1])
    if images.shape != layout or images.dtype != np.uint8 or targets_mm.shape != (*layout[:2], 2):
        raise FovealError(
            f"{path} must hold `images`, bytes of [people, targets, 2, cameras, 36, 60], "
            "and `target_mm`, of [people, targets, 2]"
        )
    images = images[:, :, ::-1, cameras].swapaxes(2, 3)
    _, target_count, camera_count = images.shape[:3]
    if not images.size or not np.isfinite(targets_mm).all():
        raise FovealError(f"{path} lacks the cameras that this study uses, or some targets' places")
    target_ids = np.arange(target_count).repeat(camera_count)
    poses = np.tile(
        np.eye(2 * camera_count, dtype=np.float32).reshape(camera_count, 2, -1), (target_count, 1, 1)
    )
    # The grid of targets is centred on the screen.
    width_mm, height_mm = (targets_mm.min((0, 1)) + targets_mm.max((0, 1))).tolist()
    return [
        Subject(
            f"s{number:02}",
            (width_mm, height_mm),
            eyes.reshape(-1, *eyes.shape[2:]),
            poses,
            own_targets_mm[target_ids] / (width_mm, height_mm),
            target_ids,
            np.full(len(target_ids), _CHIN_REST_MM),
        )
        for number, (eyes, own_targets_mm) in enumerate(zip(images, targets_mm, strict=True))
    ]
