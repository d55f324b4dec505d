"""One person at one screen: the set-up, the light, their posture, and what they do in each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...calibration.geometry import Setup, angles_of, direction_of, rotation_about, unit
from ...common.arrays import Array
from .chance import log_uniform, sometimes
from .glasses import Glasses
from .person import Avatar
from .room import CAMERA_TO_ROOM, Room
from .sensor import Sensor

# How often each expression is held, and at most how strongly.
_EXPRESSION_HABITS = {
    "squint": (0.25, 1.0),
    "cheek": (0.12, 0.8),
    "frown": (0.15, 0.7),
    "inner_brow": (0.15, 0.7),
    "outer_brow": (0.15, 0.7),
    "smile": (0.2, 0.7),
}
# Past these turns of the eye in the head, people move the head instead.
_EYE_REACH_DEG = ((-38, -40), (38, 26))


@dataclass(frozen=True)
class Pose:
    """
    Attributes:
        position_mm: The point between the eyes, in the camera's frame.
        head_deg: Yaw and pitch of the face, as `angles_of` gives them, and roll.
        target_mm: What the person looks at.
        lid_drift_mm: How far the upper and lower lids are from their rest, upwards.
        closure: 0 is open and 1 shut.
    """

    position_mm: Array
    head_deg: Array
    target_mm: Array
    expression: dict[str, float]
    lid_drift_mm: Array
    closure: float = 0.0

    @property
    def head_to_room(self) -> Array:
        yaw, pitch, roll = self.head_deg
        return rotation_about(1, -yaw) @ rotation_about(0, -pitch) @ rotation_about(2, roll)


@dataclass(frozen=True)
class Scene:
    setup: Setup
    room: Room
    webcam: Sensor
    glasses: Glasses | None
    position_mm: Array
    head_bias_deg: Array
    head_follow: Array  # the share of each look that the head makes, in yaw and pitch
    restlessness: float
    expression: dict[str, float]
    lid_drift_mm: Array
    pupil_radius_mm: float

    @classmethod
    def draw(cls, random: Generator, person: Avatar, setup: Setup | None = None) -> "Scene":
        setup = setup or _draw_setup(random)
        distance_mm = random.uniform(330, 600) + 0.35 * setup.screen_mm[0]
        aim_mm = setup.point_mm((0.5, 0.5)) * (1, 0.3, 0)
        position_mm = aim_mm + distance_mm * np.array([*random.normal(0, 0.09, 2), 1])
        corners = unit(setup.point_mm([(0, 0), (1, 1)]) - position_mm) @ CAMERA_TO_ROOM
        return cls(
            setup=setup,
            room=Room.draw(random, corners),
            webcam=Sensor.draw(random),
            glasses=person.glasses and person.glasses.put_on(random),
            position_mm=position_mm,
            # People hold the head above their line of sight more often than below it.
            head_bias_deg=random.normal((0, 8, 0), (7, 9, 4)),
            head_follow=random.uniform(0, 0.75, 2) ** 2,
            restlessness=log_uniform(random, 0.25, 1.5),
            expression=_draw_expression(random),
            lid_drift_mm=random.normal(0, (0.3, 0.2)),
            pupil_radius_mm=random.uniform(1.2, 3.0),
        )

    def looking_at(self, target_mm: Array, shift_mm: Array, turn_deg: Array) -> Pose:
        """The usual posture for a target, with the head then shifted and turned."""
        position_mm = self.position_mm + shift_mm
        gaze_deg = angles_of(target_mm - position_mm)
        facing_deg = angles_of(self.setup.point_mm((0.5, 0.5)) - position_mm)
        head_deg = np.append(facing_deg + self.head_follow * (gaze_deg - facing_deg), 0)
        head_deg += self.head_bias_deg + turn_deg
        head_deg[:2] = gaze_deg - (gaze_deg - head_deg[:2]).clip(*_EYE_REACH_DEG)
        return Pose(position_mm, head_deg, target_mm, self.expression, self.lid_drift_mm)

    def draw_pose(self, random: Generator) -> Pose:
        """A frame for training: mostly at the screen, at times far off it, turned away or blinking."""
        target_mm = self.setup.point_mm(random.uniform(-0.1, 1.1, 2))
        if random.random() < 0.12:
            look_deg = angles_of(-self.position_mm) + random.uniform((-38, -38), (38, 24))
            target_mm = self.position_mm + self.position_mm[2] * direction_of(look_deg)
        turn_deg = random.normal(0, self.restlessness, 3) * (5, 4, 3)
        # Within one sitting, so that the personal fit in the loss must carry over to a turned head.
        chance = random.random()
        if chance < 0.5:
            turn_deg += random.normal(0, (24, 12, 8) if chance < 0.1 else (14, 10, 5))
        usual = self.looking_at(target_mm, random.normal(0, 20 * self.restlessness, 3), turn_deg)
        return Pose(
            usual.position_mm,
            usual.head_deg,
            target_mm,
            _draw_expression(random) if random.random() < 0.2 else self.expression,
            self.lid_drift_mm + random.normal(0, (0.25, 0.12)),
            closure=min(sometimes(random, 0.09, 0.1, 1.6), 1.0),
        )


def _draw_setup(random: Generator) -> Setup:
    width_mm = log_uniform(random, 250, 560)
    height_mm = width_mm * random.uniform(0.56, 0.67)
    gap_mm = random.uniform(6, 35)
    places = [(width_mm / 2, -gap_mm), (width_mm / 2, height_mm + gap_mm), (-gap_mm, height_mm / 2)]
    x_mm, y_mm = random.choice(places, p=[0.82, 0.12, 0.06])
    return Setup((width_mm, height_mm), (x_mm, y_mm, 0.0))


def _draw_expression(random: Generator) -> dict[str, float]:
    return {name: sometimes(random, often, 0, most) for name, (often, most) in _EXPRESSION_HABITS.items()}
