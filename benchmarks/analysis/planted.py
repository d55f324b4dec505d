"""A study with a planted effect: two pictures, of which one is preferred from a moment on."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...calibration.geometry import LAPTOP_SCREEN_MM, Setup
from ...calibration.quality import Quality, Viewing, measure_target
from ...calibration.routine.plan import DEFAULT_CHECK_LIMIT_DEG, VALIDATION_TARGETS
from ...calibration.sample import Reason, Sample
from ...common.plane import Point
from ...device.stream.messages import Message, Notice
from ...device.stream.pipeline import Pipeline
from ...device.stream.recording import RecordingFile, end_notice, start_notice
from ...device.stream.trials import Areas, Box, TrialEnd, TrialKeeper, TrialStart

SETUP = Setup(LAPTOP_SCREEN_MM)
RATE_HZ = 30
TRIAL_S, PAUSE_S = 3.0, 0.5
_VIEWING = Viewing(SETUP.screen_mm, 500)
_BOXES: dict[str, Box] = {"left": (0.05, 0.22, 0.38, 0.78), "right": (0.62, 0.22, 0.95, 0.78)}
# Where eyes rest on each picture.
_SPOTS = {"left": ((0.19, 0.44), (0.24, 0.56)), "right": ((0.76, 0.44), (0.81, 0.56))}
_CENTRE = (0.5, 0.5)
_LOOK_S = (0.25, 0.6)
_BLINK_EVERY_S, _BLINK_S = 4.3, 0.13
_CHECK_TARGET_S = 0.6
# About seven degrees.
_DRIFT = (0.17, 0.08)
_BLOCK_TRIALS = 12
_MADE_UNIX_S = 1_800_000_000

# From where someone looks, whether they blink, and the time, to what the tracker says.
Eyes = Callable[[Point, bool, float], Sample]


@dataclass(frozen=True)
class Effect:
    """Until `onset_s` both pictures are looked at alike. Then the target gets `preference` of the looks."""

    preference: float = 0.7
    onset_s: float = 1.0


NO_EFFECT = Effect(preference=0.5)


def simulated_eyes(random: Generator) -> Eyes:
    """With a webcam's bias and noise, and no pictures."""
    bias = random.normal(0, (0.02, 0.035))

    def eyes(place: Point, blinking: bool, time_s: float) -> Sample:
        x, y = random.normal(place + bias, (0.012, 0.025)).tolist()
        jitter = random.normal(0, 1, 6).tolist()
        face = {"head_x_mm": jitter[0], "head_y_mm": 15 + jitter[1], "head_z_mm": 500 + jitter[2]}
        face |= dict(zip(("head_yaw_deg", "head_pitch_deg", "head_roll_deg"), jitter[3:], strict=True))
        face |= dict.fromkeys(("openness", "left_openness", "right_openness"), 0.11 if blinking else 0.93)
        if blinking:
            return Sample(time_s, False, Reason.BLINK, **face)
        return Sample(time_s, True, None, x, y, 2.51, 21.93, 38 * (x - 0.5), -22 * y, **face, screen=0)

    return eyes


class _Sitting:
    def __init__(self, eyes: Eyes, random: Generator) -> None:
        self._eyes, self._random = eyes, random
        self._pipeline, self._trials, self._frame = Pipeline(SETUP.screen_mm), TrialKeeper(), 0
        self._points: list[Point | None] = []
        self.drift = (0.0, 0.0)
        self.on_target_after_onset: list[bool] = []

    @property
    def now_s(self) -> float:
        return round(self._frame / RATE_HZ, 6)

    def look(self, place: Point, duration_s: float) -> Iterator[Message]:
        """A drift is planted as eyes that the tracker sees beside where they mean to look."""
        self._points, place = [], (place[0] + self.drift[0], place[1] + self.drift[1])
        for _ in range(round(duration_s * RATE_HZ)):
            sample = self._eyes(place, self.now_s % _BLINK_EVERY_S > _BLINK_EVERY_S - _BLINK_S, self.now_s)
            self._points.append(sample.point)
            yield from self._pipeline.add(sample, self.now_s, self._frame)
            self._frame += 1

    def validate(self) -> tuple[list[Message], Quality]:
        messages, scores = [], []
        for target in VALIDATION_TARGETS:
            messages += self.look(target, _CHECK_TARGET_S)
            scores.append(measure_target(target, self._points, _CHECK_TARGET_S, _VIEWING))
        return messages, Quality.of(scores)

    def trial(self, participant: str, side: str, effect: Effect) -> Iterator[Message]:
        other = "right" if side == "left" else "left"
        yield from self.look(_CENTRE, PAUSE_S)
        areas: Areas = {"target": _BOXES[side], "distractor": _BOXES[other]}
        start = TrialStart(self.now_s, participant, {"side": side}, f"star-{side}.png", areas=areas)
        yield from self._trials.start(start)
        for until_s, preference in ((effect.onset_s, 0.5), (TRIAL_S, effect.preference)):
            while (left_s := start.time_s + until_s - self.now_s) > 0.5 / RATE_HZ:
                on_target = self._random.random() < preference
                spots = _SPOTS[side if on_target else other]
                yield from self.look(
                    spots[self._random.integers(2)], min(self._random.uniform(*_LOOK_S), left_s)
                )
                self.on_target_after_onset += [on_target] * len(self._points) * (until_s == TRIAL_S)
        yield from self._trials.end(TrialEnd(self.now_s))

    def finish(self) -> list[Message]:
        return [*self._pipeline.finish(), end_notice(self.now_s)]


def record_participant(
    path: Path, eyes: Eyes, random: Generator, effect: Effect, trial_count: int = 24, drifts: bool = False
) -> float:
    """A validation, then blocks of trials with a check after each. A drift sets in during the first block.

    Returns the share of the time after the onset that the target really got, as chance had it.
    """
    name, sitting = path.stem, _Sitting(eyes, random)
    own = Effect(effect.preference + random.normal(0, 0.03), effect.onset_s + random.normal(0, 0.04))

    def messages() -> Iterator[Message]:
        yield start_notice(0.0, None)
        samples, quality = sitting.validate()
        profile = {
            "name": name,
            "calibrated": True,
            "time_unix_s": _MADE_UNIX_S,
            "validation": asdict(quality.mean),
        }
        parts = {
            "camera": {"nominal_rate_hz": RATE_HZ},
            "screen": {"origin": "settings"},
            "setup": asdict(SETUP),
        }
        yield Notice("status", {"time_s": 0.0, "profile": profile, **parts})
        yield from samples
        for number, side in enumerate(random.permutation(np.resize(list(_BOXES), trial_count)).tolist(), 1):
            sitting.drift = _DRIFT if drifts and number > _BLOCK_TRIALS // 2 else (0.0, 0.0)
            yield from sitting.trial(name, side, own)
            if number % _BLOCK_TRIALS == 0 or number == trial_count:
                samples, quality = sitting.validate()
                passed = (quality.mean.accuracy_deg or np.inf) <= DEFAULT_CHECK_LIMIT_DEG
                result = {"profile": name, "mode": "check", "passed": passed, "after": asdict(quality)}
                yield from (*samples, Notice("calibration", {"time_s": sitting.now_s, **result}))
        yield from sitting.finish()

    with closing(RecordingFile(path)) as file:
        for message in messages():
            file.write(message)
    return float(np.mean(sitting.on_target_after_onset))


def draw_stimuli(folder: Path) -> None:
    """A star, which is the target, and a disc."""
    size_px = np.array([1032, 582])
    turns = np.arange(10) * np.pi / 5
    star_px = np.column_stack([np.sin(turns), -np.cos(turns)]) * np.resize([150, 62], 10)[:, None]
    centres_px = {side: np.reshape(box, (2, 2)).mean(axis=0) * size_px for side, box in _BOXES.items()}
    for side, other in (("left", "right"), ("right", "left")):
        picture = np.full((*size_px[::-1], 3), 250, np.uint8)
        cv2.fillPoly(picture, [(star_px + centres_px[side]).astype(np.int32)], (90, 150, 60), cv2.LINE_AA)
        cv2.circle(picture, centres_px[other].astype(int).tolist(), 125, (150, 140, 130), -1, cv2.LINE_AA)
        (folder / f"star-{side}.png").write_bytes(cv2.imencode(".png", picture)[1].tobytes())
