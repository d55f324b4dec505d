"""Confirmed clicks as calibration targets. They are numbers that the network gave, and hold no picture."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.arrays import Array
from ..common.errors import FovealError
from ..common.files import whole_file
from ..common.plane import Point
from .features import EyeFeatures
from .geometry import Setup
from .observation import Observation, stack_features
from .personal import CalibrationData

MAX_CLICKS = 300
# People often click while they already look at the next thing.
_STRAY_SHARE = 0.2
# Clicks that lie close together in time share a posture, and so an offset.
_SAME_SESSION_WITHIN_S = 600.0
_CLICKS_PER_SESSION = 25
_HALF_LIFE_CLICKS, _HALF_LIFE_S = 200, 60 * 86400.0
_MAX_FILE_BYTES = 8 * 2**20


class Click(NamedTuple):
    eyes: EyeFeatures
    true_deg: Array
    time_unix_s: float

    @classmethod
    def of(cls, frames: Sequence[Observation], point: Point, setup: Setup, time_unix_s: float) -> "Click":
        """From the usable frames of one steady look at `point`."""
        eyes = stack_features(frames)
        true_deg = eyes.angles_to(np.array(point), setup).mean(0)
        return cls(EyeFeatures(*(values.mean(0) for values in eyes)), true_deg, time_unix_s)


@dataclass(frozen=True)
class Clicks:
    """The latest ones, in order. `owner` names the calibration and the weights that they belong to."""

    owner: str
    kept: tuple[Click, ...] = ()

    def plus(self, click: Click) -> "Clicks":
        return Clicks(self.owner, (*self.kept, click)[-MAX_CLICKS:])

    def sessions(self) -> Iterator[tuple[float, CalibrationData]]:
        """Each with the time of its first click. Older clicks count for less."""
        times_s = np.array([click.time_unix_s for click in self.kept])
        later_counts, ages_s = np.arange(len(times_s))[::-1], (times_s[-1:] - times_s).clip(0)
        shares = 0.5 ** (later_counts / _HALF_LIFE_CLICKS + ages_s / _HALF_LIFE_S).clip(None, 20)
        pauses = np.flatnonzero(np.abs(np.diff(times_s)) > _SAME_SESSION_WITHIN_S) + 1
        for run in np.split(np.arange(len(times_s)), pauses) if self.kept else ():
            # Cut from the end, so that the latest session is always a full one.
            for part in np.split(
                run,
                range(len(run) % _CLICKS_PER_SESSION or _CLICKS_PER_SESSION, len(run), _CLICKS_PER_SESSION),
            ):
                eyes, true_deg, _ = zip(*(self.kept[index] for index in part), strict=True)
                ids = np.arange(len(part))
                data = CalibrationData(
                    EyeFeatures.stack(eyes), np.array(true_deg), ids, False, shares[part], _STRAY_SHARE
                )
                yield float(times_s[part[0]]), data

    def save(self, path: Path) -> None:
        if not self.kept:
            path.unlink(missing_ok=True)
            return
        eyes, true_deg, times_unix_s = zip(*self.kept, strict=True)
        arrays = EyeFeatures.stack(eyes)._asdict() | {"true_deg": true_deg, "times_unix_s": times_unix_s}
        with whole_file(path, private=True) as file:
            np.savez(file, allow_pickle=False, owner=self.owner, **arrays)

    @classmethod
    def load(cls, path: Path, owner: str, like: EyeFeatures) -> "Clicks":
        """None are kept of another calibration or other weights. `like` is any one frame's features."""
        if not path.is_file():
            return cls(owner)
        try:
            with path.open("rb") as file, np.load(file) as stored:
                if sum(member.file_size for member in stored.zip.infolist()) > _MAX_FILE_BYTES:
                    raise ValueError("too large")
                if stored["owner"] != owner:
                    return cls(owner)
                *eyes, true_deg, times_s = arrays = [
                    stored[name] for name in (*EyeFeatures._fields, "true_deg", "times_unix_s")
                ]
            shapes = [(len(times_s), *np.shape(values)) for values in (*like, (0, 0), 0)]
            if [values.shape for values in arrays] != shapes or not all(
                np.isfinite(each).all() for each in arrays
            ):
                raise ValueError("unsound")
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            EOFError,
            AttributeError,
            zipfile.BadZipFile,
        ) as error:
            raise FovealError(f"{path} is damaged, so what clicks had taught is lost") from error
        rows = zip(map(EyeFeatures, *eyes), true_deg, times_s.tolist(), strict=True)
        return cls(owner, tuple(Click(*row) for row in rows)[-MAX_CLICKS:])
