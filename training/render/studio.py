"""Photographs rendered people: eye regions for training, and whole frames for tests and the demo."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ...calibration.geometry import Lens, rotation_about, unit
from ...common.arrays import Array
from ...device.normalise import VirtualCamera
from ..assets.pack import Assets
from ..data.shards import FRAMES_PER_SESSION, LABEL, SESSIONS_PER_PERSON, LabelledImage
from .animation import Truth, animate
from .chance import log_uniform, sometimes
from .person import Avatar
from .renderer import Renderer
from .scene import Pose, Scene
from .skins import Skins

# The normalised view with a margin, drawn finer than most webcams see it.
_REGION_PX = (288, 192)
_REGION_EYE_SEPARATION_PX = 114
_REGION_EYES_AT_PX = (143.5, 66.0)
# From 640x480 at arm's length to 720p close up. The view itself has 80.
_SEEN_EYE_SEPARATION_PX = (44, 130)


class Studio:
    def __init__(self, assets: Assets, skins: Skins | None = None) -> None:
        self.assets, self._skins = assets, skins
        self._renderer = Renderer(assets.head)

    def eye_regions(self, random: Generator) -> Iterator[LabelledImage]:
        """FRAMES_PER_PERSON pictures of a new person, scene by scene."""
        person = Avatar.draw(random, self.assets)
        if self._skins:
            person = replace(person, skin_map=self._skins.over(random, person.skin_map))
        for _ in range(SESSIONS_PER_PERSON):
            scene = Scene.draw(random, person)
            self._renderer.seat(person, scene)
            shrink = min(log_uniform(random, *_SEEN_EYE_SEPARATION_PX) / _REGION_EYE_SEPARATION_PX, 1)
            for _ in range(FRAMES_PER_SESSION):
                yield self._eye_region(random, person, scene, shrink)

    def frame(
        self, random: Generator, person: Avatar, scene: Scene, pose: Pose, size_px: tuple[int, int]
    ) -> tuple[Array, Truth]:
        """A whole BGR frame, through the lens that the scene's set-up describes."""
        figure = animate(self.assets.head, person, scene, pose)
        oversampling = 2 if size_px[0] < 1000 else 1
        drawn_px = (size_px[0] * oversampling, size_px[1] * oversampling)
        self._renderer.seat(person, scene)
        drawn = self._renderer.draw(
            figure, Lens.from_fov(scene.setup.fov_deg, *drawn_px), drawn_px, np.eye(3)
        )
        jpeg = scene.webcam.capture(random, _over(drawn, scene.room.backdrop, size_px))
        frame = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert frame is not None
        return frame, figure.truth

    def _eye_region(self, random: Generator, person: Avatar, scene: Scene, shrink: float) -> LabelledImage:
        pose = scene.draw_pose(random)
        figure = animate(self.assets.head, person, scene, pose)
        truth = figure.truth
        pinhole = Lens(1.0, 0.0, 0.0)
        aim = VirtualCamera.aimed_at(pinhole.project(truth.eyes_mm), pinhole)

        # Off centre and askew, so that neither the picture's edge nor its blocks tell where the eyes are.
        turn = rotation_about(2, random.normal(0, 3)) @ aim.rotation
        centre_px = random.uniform(-10, 10, 2) + _REGION_EYES_AT_PX
        lens = Lens(_REGION_EYE_SEPARATION_PX / 2 / np.tan(aim.half_separation_rad), *centre_px)
        drawn = self._renderer.draw(figure, lens, _REGION_PX, turn)

        steps = round(96 * shrink)  # whole multiples of 3 by 2 keep the pixels square
        scale = steps / 96
        seen = Lens(lens.focal_px * scale, *((centre_px + 0.5) * scale - 0.5))
        clean = _over(drawn, scene.room.backdrop, (3 * steps, 2 * steps))
        jpeg = scene.webcam.capture(random, clean, smear_px=sometimes(random, 0.06, 1, 7) * scale)

        label = (
            (seen.focal_px, seen.centre_x_px, seen.centre_y_px),
            seen.project(truth.eyes_mm @ turn.T),
            truth.optical_axes @ turn.T,
            turn @ unit(pose.target_mm - truth.eyes_mm.mean(0)),
            turn @ truth.head_direction,
            truth.lid_gaps_mm,
            1,
        )
        return LabelledImage(jpeg, np.array(label, LABEL))


def _over(drawn_rgba: Array, backdrop: Array, size_px: tuple[int, int]) -> Array:
    drawn = cv2.resize(drawn_rgba, size_px, interpolation=cv2.INTER_AREA)
    uncovered = cv2.cvtColor(255 - drawn[..., 3], cv2.COLOR_GRAY2RGB)
    behind = cv2.multiply(cv2.resize(backdrop, size_px), uncovered, scale=1 / 255)
    return cv2.add(cv2.cvtColor(drawn, cv2.COLOR_RGBA2RGB), behind)
