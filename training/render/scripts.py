"""Scripted behaviour for rendered video: fixations with a moving head, and blinks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...calibration.routine.plan import LAYOUTS
from ...common.plane import Point
from .scene import Pose, Scene

# The routine's, row by row.
NINE_TARGETS = tuple(sorted(LAYOUTS[9], key=lambda target: target[::-1]))
# The share of the way to its goal that the head goes in a frame.
_HEAD_EASING = 0.2
_BLINK_CLOSURES = (0.9, 1.0, 0.85)


def fixate(
    random: Generator,
    scene: Scene,
    targets: Sequence[Point],
    frames_each: int,
    sway: float,
    blink_at: Sequence[int] = (),
) -> Iterator[tuple[Point, Pose]]:
    """Poses at 30 frames a second. A `sway` of 1 moves the head by some 2 cm and 4 degrees."""
    phases, rates_hz = random.uniform(0, 2 * np.pi, 6), random.uniform(0.15, 0.5, 6)
    closures = {start + step: closure for start in blink_at for step, closure in enumerate(_BLINK_CLOSURES)}
    head_deg = None
    for frame, target in enumerate(target for target in targets for _ in range(frames_each)):
        waves = sway * np.sin(phases + 2 * np.pi * rates_hz * frame / 30)
        pose = scene.looking_at(scene.setup.point_mm(target), 20 * waves[:3], 4 * waves[3:])
        head_deg = pose.head_deg if head_deg is None else head_deg + _HEAD_EASING * (pose.head_deg - head_deg)
        yield target, replace(pose, head_deg=head_deg, closure=closures.get(frame, 0.0))
