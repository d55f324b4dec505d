"""Whether the stated error still holds when the camera or the face changes after a calibration.

Each change is made by editing the test pictures of a trial set's `nine` trials.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

import cv2
import numpy as np
from tqdm import tqdm

from ..calibration.acceptance import CalibrationError
from ..common.arrays import Array
from ..common.plane import Point
from ..device import Setup, Tracker
from ..device.sources import read_image
from .accuracy.trials import Trial
from .report import format_table

_PICTURES_PER_TRIAL = 7


@dataclass(frozen=True)
class Look:
    picture: Array
    eyes_px: Array
    target: Point


@dataclass
class Outcome:
    """`warned` has one entry for each calibration, and the others one for each valid sample."""

    frame_count: int = 0
    errors_mm: list[float] = field(default_factory=list)
    stated_mm: list[float] = field(default_factory=list)
    warned: list[bool] = field(default_factory=list)


def zoomed(look: Look, factor: float, roll_deg: float = 0.0) -> Array:
    """As a camera that frames the face by itself: about the middle column, at the eyes' height."""
    rows, columns = look.picture.shape[:2]
    warp = cv2.getRotationMatrix2D((columns / 2, float(look.eyes_px[:, 1].mean())), roll_deg, factor)
    return cv2.warpAffine(look.picture, warp, (columns, rows), borderMode=cv2.BORDER_REPLICATE)


def grafted(look: Look, donor: Look, sides: Sequence[int]) -> Array:
    """With these eyes taken from another picture of the same person."""
    picture, separation_px = look.picture, math.dist(*look.eyes_px)
    scale, size_px = separation_px / math.dist(*donor.eyes_px), picture.shape[1::-1]
    for side in sides:
        warp = np.column_stack([scale * np.eye(2), look.eyes_px[side] - scale * donor.eyes_px[side]])
        box = (look.eyes_px[side].tolist(), (0.6 * separation_px, 0.36 * separation_px), 0)
        shape = cv2.ellipse(np.zeros(picture.shape[:2], np.float32), box, (1,), -1)
        share = cv2.GaussianBlur(shape, (0, 0), separation_px / 40)
        picture = cv2.blendLinear(cv2.warpAffine(donor.picture, warp, size_px), picture, share, 1 - share)
    return picture


def measure_trust(trials: Sequence[Trial], make_tracker: Callable[[Setup], Tracker]) -> dict[str, Outcome]:
    """A trial's name gives its person, as in `nine/PERSON/SESSION`."""
    nine = [trial for trial in trials if trial.protocol == "nine"]
    outcomes: dict[str, Outcome] = defaultdict(Outcome)
    for index, trial in enumerate(tqdm(nine, unit="trial", disable=None, leave=False)):
        tracker = make_tracker(trial.setup)
        try:
            profile = tracker.calibrate(
                (read_image(each.path), each.target) for each in trial.calibration
            ).profile
        except CalibrationError:
            continue
        others = [each for each in nine if each.name.rpartition("/")[0] != trial.name.rpartition("/")[0]]
        for change, shown in _changed(tracker, trial, others[index % len(others)] if others else None):
            tracker.use(profile, trial.setup)
            outcome = outcomes[change]
            for picture, target in shown:
                sample = tracker.process(picture)
                outcome.frame_count += 1
                if sample.point and sample.error_mm:
                    outcome.errors_mm.append(math.hypot(*np.subtract(sample.point, target) * trial.screen_mm))
                    outcome.stated_mm.append(sample.error_mm)
            outcome.warned.append(bool(tracker.warnings))
    return outcomes


def format_trust(outcomes: dict[str, Outcome]) -> str:
    rows = [
        [
            change,
            f"{len(each.errors_mm) / each.frame_count:.0%}",
            *(f"{median(values):.0f}" for values in (each.errors_mm, each.stated_mm)),
            f"{np.less_equal(each.errors_mm, each.stated_mm).mean():.0%}",
            f"{fmean(each.warned):.0%}",
        ]
        for change, each in outcomes.items()
        if each.errors_mm
    ]
    return format_table(("change", "valid", "error mm", "stated mm", "within", "warned"), rows)


def _changed(
    tracker: Tracker, trial: Trial, other: Trial | None
) -> Iterator[tuple[str, list[tuple[Array, Point]]]]:
    looks = _looks(tracker, trial)
    if not looks:
        return
    leftmost, topmost = (
        min(looks, key=lambda look: math.dist(look.target, at)) for at in ((0, 0.5), (0.5, 0))
    )
    changes: dict[str, Callable[[Look], Array]] = {
        "none": lambda look: look.picture,
        "mirrored": lambda look: cv2.flip(look.picture, 1),
        "zoomed 1.2 times": lambda look: zoomed(look, 1.2),
        "zoomed 2 times": lambda look: zoomed(look, 2),
        "rolled 20 degrees": lambda look: zoomed(look, 1, 20),
        "rolled 45 degrees": lambda look: zoomed(look, 1, 45),
        "one eye turned": lambda look: grafted(look, leftmost, [0]),
        "eye contact effect": lambda look: grafted(look, topmost, [0, 1]),
        "blurred": lambda look: cv2.GaussianBlur(look.picture, (0, 0), math.dist(*look.eyes_px) / 22),
    }
    for name, change in changes.items():
        yield name, [(change(look), look.target) for look in looks]
    if other:
        yield "another person", [(look.picture, look.target) for look in _looks(tracker, other)]


def _looks(tracker: Tracker, trial: Trial) -> list[Look]:
    looks = []
    for each in trial.test[:: max(len(trial.test) // _PICTURES_PER_TRIAL, 1)]:
        seen = tracker.observe(picture := read_image(each.path))
        if seen.usable and seen.region:
            looks.append(Look(picture, seen.region.eyes_px, each.target))
    return looks
