"""Fixation and blink detection on rendered people, whose every fixation and blink is known.

One film at 60 frames a second serves every rate. Each distinct pose is rendered once, and each frame of it
gets its own sway and sensor noise.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ...calibration.geometry import LAPTOP_SCREEN_MM, Setup
from ...calibration.routine.plan import LAYOUTS
from ...common.arrays import Array
from ...common.plane import Point
from ...device import Tracker
from ...device.stream.events import BlinkEvent, FixationEvent
from ...device.stream.messages import Message
from ...device.stream.pipeline import Pipeline
from ...training.render.person import Avatar
from ...training.render.scene import Scene
from ...training.render.sensor import GOOD_WEBCAM
from ...training.render.studio import Studio
from .scores import Scores, TrueEvent

_SETUP = Setup(LAPTOP_SCREEN_MM)
_SIZE_PX = (640, 480)
_EYES_MM = np.array([0, 15, 500])
_FILM_HZ = 60
# Each rate, with the share of its frames that is dropped at random.
_CAMERAS = tuple(product((15, 30, 60), (0.0, 0.2)))
_SACCADES_DEG = (1, 2, 4, 8, 14)
_FIXATIONS_S = (0.15, 0.25, 0.4, 0.8)
_BLINKS_S = (0.1, 0.1, 0.2, 0.2, 0.3)
_SWAY_PX, _SWAY_HZ = 3.0, np.array([0.23, 0.37])
_NOISELESS_WEBCAM = replace(GOOD_WEBCAM, blur_px=0.1, noise=0.0, sharpening=0.0, veil=0.0, jpeg_quality=100)


@dataclass
class Script:
    """`frames` holds each frame's target, and how far the lids are closed."""

    frames: list[tuple[Point, float]] = field(default_factory=list)
    fixations: list[TrueEvent] = field(default_factory=list)
    blinks: list[TrueEvent] = field(default_factory=list)


def write_script(random: Generator) -> Script:
    """Every length of fixation once after every size of saccade. Each of the longest holds a blink."""
    script, place = Script(), np.array([0.5, 0.5])
    blinks_s = iter(random.permutation(_BLINKS_S))
    steps = random.permutation(list(product(_SACCADES_DEG, _FIXATIONS_S))).tolist()
    # The first gives the detector its measure of the noise.
    for saccade_deg, fixation_s in [(max(_SACCADES_DEG), 0.5), *steps]:
        start, place = place, _jump(random, place, saccade_deg)
        # The main sequence: a saccade takes 21 ms, and 2.2 ms more for each degree.
        flight_count = round((0.021 + 0.0022 * saccade_deg) * _FILM_HZ)
        for x, y in np.linspace(start, place, flight_count + 1)[1:-1]:
            script.frames.append(((x, y), 0.0))

        time_s, closures = len(script.frames) / _FILM_HZ, np.zeros(round(fixation_s * _FILM_HZ))
        if fixation_s == max(_FIXATIONS_S):
            blink_s, first = next(blinks_s), len(closures) // 3
            count = round(blink_s * _FILM_HZ)
            # Lids fall twice as fast as they rise.
            shape = np.interp((np.arange(count) + 0.5) / count, (0, 0.25, 0.5, 1), (0, 1, 1, 0))
            closures[first : first + count] = (4 * shape).round() / 4
            script.blinks.append(TrueEvent(time_s + first / _FILM_HZ, blink_s, f"lasting {blink_s:.1f} s"))
        script.fixations.append(TrueEvent(time_s, fixation_s, _group(saccade_deg, fixation_s)))
        script.frames += [((place[0], place[1]), closure) for closure in closures]
    return script


def measure_events(
    studio: Studio, make_tracker: Callable[[Setup], Tracker], people: int
) -> dict[str, dict[str, Scores]]:
    scores: dict[str, dict[str, Scores]] = {"Fixations": defaultdict(Scores), "Blinks": defaultdict(Scores)}
    for index in tqdm(range(people), unit="person", disable=None, leave=False):
        # Training draws its people from seeds of two numbers.
        random = np.random.default_rng([0, index, 3])
        film, script = filming(studio, random), write_script(random)
        calibrated = make_tracker(_SETUP)
        calibrated.calibrate((film(target, 0.0, 0.0), target) for target in LAYOUTS[9] for _ in range(3))
        watchers = {camera: _Watcher(make_tracker(_SETUP)) for camera in _CAMERAS}
        for watcher in watchers.values():
            watcher.tracker.use(calibrated.profile, _SETUP)

        for number, (target, closure) in enumerate(script.frames):
            frame = film(target, closure, number / _FILM_HZ)
            for (rate_hz, dropped_share), watcher in watchers.items():
                if number % (_FILM_HZ // rate_hz) == 0 and random.random() >= dropped_share:
                    watcher.watch(frame, number / _FILM_HZ)
        for (rate_hz, dropped_share), watcher in watchers.items():
            column = f"{rate_hz} fps" + (f" -{dropped_share:.0%}" if dropped_share else "")
            scores["Fixations"][column].add(script.fixations, watcher.fixations())
            scores["Blinks"][column].add(script.blinks, watcher.blinks())
    return scores


class _Watcher:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self._pipeline = tracker, Pipeline(_SETUP.screen_mm)
        self._messages: list[Message] = []

    def watch(self, frame: Array, time_s: float) -> None:
        self._messages += self._pipeline.add(self.tracker.process(frame, time_s), time_s, 0)

    def fixations(self) -> list[FixationEvent]:
        self._messages += self._pipeline.finish()
        return [event for event in self._messages if isinstance(event, FixationEvent) and event.ended]

    def blinks(self) -> list[BlinkEvent]:
        return [event for event in self._messages if isinstance(event, BlinkEvent)]


def filming(studio: Studio, random: Generator) -> Callable[[Point, float, float], Array]:
    """A new person, as a function from a target, a closure and a time to a frame."""
    person = Avatar.draw(random, studio.assets)
    scene = replace(
        Scene.draw(random, person, _SETUP),
        webcam=_NOISELESS_WEBCAM,
        position_mm=_EYES_MM,
        # A head that followed the eyes would have to jump with them.
        head_follow=np.zeros(2),
    )

    @lru_cache(maxsize=8)
    def render(target: Point, closure: float) -> Array:
        pose = scene.looking_at(_SETUP.point_mm(target), np.zeros(3), np.zeros(3))
        frame, _ = studio.frame(random, person, scene, replace(pose, closure=closure), _SIZE_PX)
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def film(target: Point, closure: float, time_s: float) -> Array:
        shift = np.column_stack([np.eye(2), _SWAY_PX * np.sin(2 * np.pi * _SWAY_HZ * time_s)])
        swayed = cv2.warpAffine(render(target, closure), shift, _SIZE_PX, borderMode=cv2.BORDER_REPLICATE)
        frame = cv2.imdecode(np.frombuffer(GOOD_WEBCAM.capture(random, swayed), np.uint8), cv2.IMREAD_COLOR)
        assert frame is not None
        return frame

    return film


def _jump(random: Generator, start: Array, size_deg: float) -> Array:
    """A place on the screen at about this angle from `start`."""
    reach = _EYES_MM[2] * np.tan(np.radians(size_deg)) / np.array(_SETUP.screen_mm)
    while True:
        turn = random.uniform(0, 2 * np.pi)
        end = start + reach * (np.cos(turn), np.sin(turn))
        if (np.abs(end - 0.5) < 0.45).all():
            return end


def _group(saccade_deg: float, fixation_s: float) -> str:
    return f"{'over 0.2 s' if fixation_s > 0.2 else 'of 0.15 s'}, after {saccade_deg:2.0f} deg"
