"""The ground truth of rendered eyes, as the inputs of Garde et al.'s network. No picture is drawn."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ...calibration.geometry import DEFAULT_FOV_DEG, Lens, Setup, angles_of
from ...common.arrays import Array
from ...training.assets.head import LID_POINT_COUNT, Head
from ...training.assets.pack import Assets
from ...training.render.animation import Figure, animate
from ...training.render.person import KAPPA_MEAN_DEG, PUPIL_DEPTH_MM, TOWARDS_NOSE, Avatar
from ...training.render.scene import Pose, Scene

# With the head's shifts, this gives the paper's gaze range of about 24 degrees each way.
SETUP = Setup((300, 200))
LENS = Lens.from_fov(DEFAULT_FOV_DEG, 1280, 720)
_HEAD_SHIFT_MM = 50
_DISTANCES_MM = (350, 550)
_HEAD_TURN_DEG = (10, 10, 5)

_RING_POINT_COUNT = 32
_TURNS = np.linspace(0, 2 * np.pi, _RING_POINT_COUNT, endpoint=False)
_CENTRE_AND_RING = np.vstack([np.zeros(3), np.column_stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS])])
# The pupil, the iris and the lids, of each eye. The lids share their corners.
_OUTLINE_SIZES = [len(_CENTRE_AND_RING), len(_CENTRE_AND_RING), 2 * LID_POINT_COUNT - 2] * 2

# The columns of the features.
HEAD_MM, HEAD_DEG, POINTS_PX, KAPPA_DEG = slice(0, 3), slice(3, 6), slice(6, -4), slice(-4, None)
FEATURE_COUNT = 6 + 2 * sum(_OUTLINE_SIZES) + 4


@dataclass(frozen=True)
class Looks:
    """Both are [people, head positions, targets, ...]."""

    features: Array
    targets: Array

    @property
    def distances_mm(self) -> Array:
        return self.features[..., HEAD_MM][..., 2]


def grid(columns: int, rows: int) -> Array:
    return np.array(list(product(np.linspace(0, 1, columns), np.linspace(0, 1, rows))))


def observe(assets: Assets, people: range, places_a_side: int, targets: Array, shared_kappa: bool) -> Looks:
    """Each person looks at each target from each place in a cube. Their twins differ only in kappa.

    `targets` is [targets, 2], or has its own for each person and place.
    """
    lids_only = Assets(assets.head.with_triangles(assets.head.triangles[:0]), assets.portraits)
    shifts_mm = np.linspace(-_HEAD_SHIFT_MM, _HEAD_SHIFT_MM, places_a_side)
    centre_mm = SETUP.point_mm((0.5, 0.5))
    places_mm = centre_mm + list(product(shifts_mm, shifts_mm, np.linspace(*_DISTANCES_MM, places_a_side)))

    targets = np.broadcast_to(targets, (len(people), len(places_mm), *targets.shape[-2:]))
    features: Array = np.empty((len(people), len(places_mm), targets.shape[2], FEATURE_COUNT), np.float32)
    progress = tqdm(people, "Posing", unit="person", disable=None)
    for number, own, own_targets in zip(progress, features, targets, strict=True):
        random = np.random.default_rng(number)
        person = replace(Avatar.draw(random, lids_only), glasses=None)
        if shared_kappa:
            person = replace(person, eyes=replace(person.eyes, kappa_deg=KAPPA_MEAN_DEG))
        session = Scene.draw(random, person, SETUP)
        for place_mm, rows, targets_mm in zip(places_mm, own, SETUP.point_mm(own_targets), strict=True):
            facing_deg = np.append(angles_of(centre_mm - place_mm), 0)
            head_deg = facing_deg + random.uniform(-1, 1, 3) * _HEAD_TURN_DEG
            for target_mm, row in zip(targets_mm, rows, strict=True):
                pose = Pose(place_mm, head_deg, target_mm, {}, np.zeros(2))
                row[:] = _features(lids_only.head, person, session, pose)
    return Looks(features, targets)


def with_noise(random: Generator, features: Array, noise_px: float) -> Array:
    """Each point errs by `noise_px` along each axis, and so does each whole outline and the head's place.

    Were the points' errors all independent, their number would average them away, as no detector's does.
    """
    if not noise_px:
        return features

    def errors_px(count: int) -> Array:
        return noise_px * random.standard_normal((*features.shape[:-1], count, 2), np.float32)

    noisy = features.copy()
    points_px = errors_px(sum(_OUTLINE_SIZES)) + errors_px(len(_OUTLINE_SIZES)).repeat(_OUTLINE_SIZES, -2)
    noisy[..., POINTS_PX] += points_px.reshape(*features.shape[:-1], -1)
    head_mm = noisy[..., HEAD_MM]
    head_mm[..., :2] += errors_px(1)[..., 0, :] * head_mm[..., 2:] / LENS.focal_px
    return noisy


def _features(head: Head, person: Avatar, session: Scene, pose: Pose) -> Array:
    figure = animate(head, person, session, pose)
    outlines_mm = [_outlines_mm(head, person, session, figure, side) for side in (0, 1)]
    in_head_mm = np.vstack([person.eyes.centres_mm.mean(0), *outlines_mm])
    seen_mm = person.scale * in_head_mm @ figure.head_to_camera.T + pose.position_mm
    points_px = LENS.project(seen_mm[1:])
    return np.concatenate([seen_mm[0], pose.head_deg, points_px.ravel(), person.eyes.kappa_deg.ravel()])


def _outlines_mm(head: Head, person: Avatar, session: Scene, figure: Figure, side: int) -> Array:
    """In the head's frame, whether or not a lid hides them."""
    eyes = person.eyes
    cornea_height_mm = eyes.cornea_radius_mm - (eyes.cornea_radius_mm**2 - eyes.limbus_radius_mm**2) ** 0.5
    shift_x_mm, shift_y_mm = eyes.pupil_shift_mm
    pupil_mm = (shift_x_mm * TOWARDS_NOSE[side], shift_y_mm, eyes.length_mm - PUPIL_DEPTH_MM)
    rings_mm = np.vstack(
        [
            session.pupil_radius_mm * _CENTRE_AND_RING + pupil_mm,
            eyes.limbus_radius_mm * _CENTRE_AND_RING + (0, 0, eyes.length_mm - cornea_height_mm),
        ]
    )
    upper_mm, lower_mm = figure.vertices_mm[head.lids[side]]
    return np.vstack(
        [rings_mm @ figure.eye_rotations[side].T + eyes.centres_mm[side], upper_mm, lower_mm[1:-1]]
    )
