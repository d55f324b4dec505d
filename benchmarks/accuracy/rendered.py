"""Accuracy on rendered people who were not trained on, where the truth is exact.

Each is filmed at 720p in front of a 15-inch screen, and goes through the whole tracker.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ...calibration.acceptance import CalibrationError
from ...calibration.geometry import LAPTOP_SCREEN_MM, Setup, angle_between_deg, unit
from ...common.arrays import Array
from ...common.plane import Point
from ...device import Sample, Tracker
from ...device.vision.eye_region import with_crop
from ...training.render.chance import LUMINANCE
from ...training.render.person import MID_LID, Avatar
from ...training.render.scene import Scene
from ...training.render.scripts import NINE_TARGETS
from ...training.render.sensor import GOOD_WEBCAM
from ...training.render.studio import Studio
from ..report import format_table

SETUP = Setup(LAPTOP_SCREEN_MM)
SIZE_PX = (1280, 720)
FRAMES_PER_FIXATION = 3
_TEST_TARGET_COUNT = 4
_CALIBRATIONS = {0: (), 1: (4,), 5: (0, 2, 4, 6, 8), 9: range(9)}
_LIGHTS = (
    ("good", GOOD_WEBCAM),
    ("dark", replace(GOOD_WEBCAM, face_level=0.04, noise=3.5, denoising=3.0)),
    ("good", GOOD_WEBCAM),
    ("overexposed", replace(GOOD_WEBCAM, face_level=1.6)),
)


@dataclass(frozen=True)
class FilmedFixation:
    target: Point
    eyes_mm: Array
    frames: list[Array]


def measure_rendered(studio: Studio, tracker: Tracker, people: int) -> dict[str, list[float]]:
    """For each condition, each person's mean error in degrees over a fixation. NaN means no gaze at all."""
    errors: dict[str, list[float]] = defaultdict(list)
    for index in tqdm(range(people), unit="person", disable=None, leave=False):
        for condition, error_deg in _measure_person(studio, tracker, index):
            errors[condition].append(error_deg)
    return dict(sorted(errors.items()))


def format_errors(errors: dict[str, list[float]]) -> str:
    rows = []
    for condition, by_person in errors.items():
        tracked = [error for error in by_person if not np.isnan(error)]
        averages = [f"{average(tracked):.2f}" if tracked else "-" for average in (np.mean, np.median)]
        rows.append([condition, str(len(by_person)), str(len(by_person) - len(tracked)), *averages])
    return format_table(("Degrees over a fixation", "people", "failed", "mean", "median"), rows)


def _measure_person(studio: Studio, tracker: Tracker, index: int) -> Iterator[tuple[str, float]]:
    # Training draws its people from seeds of two numbers.
    random = np.random.default_rng([0, index, 2])
    person = Avatar.draw(random, studio.assets)
    light, webcam = _LIGHTS[index % len(_LIGHTS)]
    scene = replace(Scene.draw(random, person, SETUP), webcam=webcam)

    def film(targets: Sequence[Point], shift_mm: float = 0, turn_deg: float = 0) -> list[FilmedFixation]:
        return [_film(studio, random, person, scene, target, shift_mm, turn_deg) for target in targets]

    observed = [
        [(with_crop(tracker.observe(f), f), fixation.target) for f in fixation.frames]
        for fixation in film(NINE_TARGETS)
    ]
    targets = [(x, y) for x, y in random.uniform(0.05, 0.95, (_TEST_TARGET_COUNT, 2))]
    still = film(targets)
    error_deg = np.nan
    for count, chosen in _CALIBRATIONS.items():
        tracker.use(None, SETUP)
        try:
            if count:
                tracker.fit(frame for place in chosen for frame in observed[place])
            error_deg = _error_deg(tracker, still)
        except CalibrationError:
            error_deg = np.nan
        if light == "good":
            yield f"targets: {count}", error_deg

    yield f"light: {light}", error_deg
    if light == "good" and tracker.profile:
        yield from ((group, error_deg) for group in _groups(studio, person))
        yield "moved: 10 cm", _error_deg(tracker, film(targets, shift_mm=100))
        yield "moved: 15 degrees", _error_deg(tracker, film(targets, turn_deg=15))


def _groups(studio: Studio, person: Avatar) -> list[str]:
    albedo = person.skin_rgb @ LUMINANCE
    heights_mm = person.vertices_mm[studio.assets.head.lids[..., MID_LID], 1] + person.lids.rest_mm
    gap_mm = heights_mm.mean(0) @ (1, -1)
    return [
        f"skin: {'dark' if albedo < 0.2 else 'medium' if albedo < 0.36 else 'light'}",
        f"eyes: {'narrow' if gap_mm < 8.5 else 'wide'}",
        f"glasses: {'yes' if person.glasses else 'no'}",
    ]


def _film(
    studio: Studio,
    random: Generator,
    person: Avatar,
    scene: Scene,
    target: Point,
    shift_mm: float,
    turn_deg: float,
) -> FilmedFixation:
    """The head is displaced in a random direction, and sways a little from frame to frame."""
    shift, turn = shift_mm * unit(random.normal(size=3)), turn_deg * np.append(unit(random.normal(size=2)), 0)
    frames = []
    for _ in range(FRAMES_PER_FIXATION):
        pose = scene.looking_at(
            SETUP.point_mm(target), shift + random.normal(0, 2, 3), turn + random.normal(0, 0.7, 3)
        )
        frames.append(studio.frame(random, person, scene, pose, SIZE_PX)[0])
    return FilmedFixation(target, scene.position_mm + shift, frames)


def _error_deg(tracker: Tracker, fixations: Sequence[FilmedFixation]) -> float:
    errors = []
    for fixation in fixations:
        samples: list[Sample] = [tracker.process(frame) for frame in fixation.frames]
        if points := [(sample.x, sample.y) for sample in samples if sample.valid]:
            seen_mm, true_mm = (
                SETUP.point_mm([np.mean(np.array(points), axis=0), fixation.target]) - fixation.eyes_mm
            )
            errors.append(angle_between_deg(seen_mm, true_mm))
    return float(np.mean(errors)) if errors else np.nan
