"""Turns a pose into the shape of the face and the rotation of each eye, and states the truth."""

from dataclasses import dataclass

import numpy as np

from ...calibration.geometry import angles_of, direction_of, unit
from ...common.arrays import Array
from ..assets.head import MOVEMENTS, Head
from .person import MID_LID, TOWARDS_NOSE, Avatar
from .room import CAMERA_TO_ROOM
from .scene import Pose, Scene

_SIDEWAYS_REACH_DEG = 35
# However they rest, people keep their eyes open enough to see.
_NARROWEST_GAP_MM = 3.8
_BLINK = MOVEMENTS.index("blink")


@dataclass(frozen=True)
class Truth:
    """What a frame shows, in the camera's frame. Pairs are side 0 and side 1."""

    eyes_mm: Array  # midway between each eye's corners, as seen through any glasses
    optical_axes: Array
    visual_axes: Array
    head_direction: Array
    lid_gaps_mm: Array


@dataclass(frozen=True)
class Figure:
    """A posed head, in its own frame."""

    vertices_mm: Array
    eye_rotations: Array
    upper_lid_drop_mm: float
    head_to_camera: Array
    camera_mm: Array
    truth: Truth


def animate(head: Head, person: Avatar, scene: Scene, pose: Pose) -> Figure:
    head_to_camera = CAMERA_TO_ROOM @ pose.head_to_room
    camera_mm, target_mm = (
        (np.array([np.zeros(3), pose.target_mm]) - pose.position_mm) @ head_to_camera / person.scale
    )
    visual_axes = unit(target_mm - person.eyes.centres_mm)
    # The head's frame is the room's when it faces the camera, so the same angles serve.
    turns_deg = angles_of(visual_axes @ CAMERA_TO_ROOM)
    kappa_deg = person.eyes.kappa_deg * np.column_stack([-TOWARDS_NOSE, (1, 1)])
    optical_axes = direction_of(turns_deg - kappa_deg) @ CAMERA_TO_ROOM

    weights = _movement_weights(head, person, pose, turns_deg)
    movements = head.movements_mm.reshape(weights.size, -1)
    vertices_mm = person.vertices_mm + (weights.ravel() @ movements).reshape(-1, 3)

    # At rest, so that the point does not move with the gaze that it is there to measure.
    eyes_mm = person.vertices_mm[head.lids[:, 0, [0, -1]]].mean(1)
    if scene.glasses:
        eyes_mm = scene.glasses.apparent(eyes_mm, camera_mm)
    middles = head.lids[..., MID_LID]
    truth = Truth(
        eyes_mm=person.scale * eyes_mm @ head_to_camera.T + pose.position_mm,
        optical_axes=optical_axes @ head_to_camera.T,
        visual_axes=visual_axes @ head_to_camera.T,
        head_direction=head_to_camera[:, 2],
        lid_gaps_mm=(vertices_mm[middles, 1] @ (1, -1)).clip(min=0),
    )
    drop_mm = float((person.vertices_mm - vertices_mm)[middles[:, 0], 1].mean())
    rotations = np.array([_listing_rotation(axis) for axis in optical_axes])
    return Figure(vertices_mm, rotations, drop_mm, head_to_camera, camera_mm, truth)


def _movement_weights(head: Head, person: Avatar, pose: Pose, turns_deg: Array) -> Array:
    """[2 sides, MOVEMENTS]."""
    lids = person.lids
    pitch_deg = turns_deg[:, 1:]
    follow = np.where(pitch_deg > 0, lids.follow_up_mm_per_deg, lids.follow_down_mm_per_deg)
    upper_mm, lower_mm = (follow * pitch_deg + lids.rest_mm + pose.lid_drift_mm).T
    inwards = -TOWARDS_NOSE * turns_deg[:, 0] * lids.follow_sideways / _SIDEWAYS_REACH_DEG
    named = pose.expression | {
        "upper_up": upper_mm.clip(0, 4.5),
        "upper_down": (-upper_mm).clip(0, 8),
        "lower_up": lower_mm.clip(0, 3),
        "lower_down": (-lower_mm).clip(0, 4),
        "look_in": inwards.clip(0, 1),
        "look_out": (-inwards).clip(0, 1),
    }
    weights = np.zeros((2, len(MOVEMENTS)), np.float32)
    for name, weight in named.items():
        weights[:, MOVEMENTS.index(name)] = weight

    for side, middles in enumerate(head.lids[..., MID_LID]):
        widening_mm = head.movements_mm[side][:, middles, 1] @ (1, -1)
        gap_mm = person.vertices_mm[middles, 1] @ (1, -1) + weights[side] @ widening_mm
        # Lids overlap a little when shut, or a slit of eye would show beside the middle.
        wanted_mm = max(gap_mm, _NARROWEST_GAP_MM) * (1 - pose.closure) - 0.7 * pose.closure
        weights[side, _BLINK] = (wanted_mm - gap_mm) / widening_mm[_BLINK]
    return weights


def _listing_rotation(axis: Array) -> Array:
    """Listing's law: the eye reaches any direction by one turn from straight ahead."""
    x, y, z = axis
    cross = -x * y / (1 + z)
    return np.array([(1 - x * x / (1 + z), cross, x), (cross, 1 - y * y / (1 + z), y), (-x, -y, z)])
