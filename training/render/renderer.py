"""Draws a posed person with OpenGL. It needs no GPU and no display."""

from functools import lru_cache
from typing import Any

import moderngl
import numpy as np

from ...calibration.geometry import Lens
from ...common.arrays import Array
from ..assets.head import LID_POINT_COUNT, LIGHT_DIRECTIONS, Head
from . import meshes
from .animation import Figure
from .canvas import IRRADIANCE, NORMAL, POSITION, Surface, open_context, strip_triangles, upload
from .chance import LUMINANCE
from .glasses import SHEET_COLUMNS, Glasses
from .person import TOWARDS_NOSE, Avatar
from .room import CAMERA_TO_ROOM, spread_light
from .scene import Scene

_NEAR_MM, _FAR_MM = 100.0, 2500.0
# Brows, nose and cheeks among the 68 landmarks: what auto-exposure meters on.
_METERED_LANDMARKS = [19, 24, 27, 29, 2, 14]
_TYPICAL_ALBEDO = 0.35
# Keeps the eye's sheet behind the rims of the lids.
_EYE_SET_BACK_MM = 2.5


class Renderer:
    """Call `seat` for each scene, then `draw` for each frame."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self._context = context = open_context()
        self._bare_skin = Surface(context, "skin", head.triangles)
        self._shadowed_skin = Surface(context, "skin", head.triangles, "#define GLASSES")
        self._eye = Surface(context, "eye", strip_triangles(2, LID_POINT_COUNT))
        lash, lash_size = (
            strip_triangles(meshes.LASH_ROWS, LID_POINT_COUNT),
            meshes.LASH_ROWS * LID_POINT_COUNT,
        )
        self._lashes = Surface(
            context, "strands", np.concatenate([lash + lid * lash_size for lid in range(4)])
        )
        self._fringe = Surface(context, "strands", strip_triangles(meshes.FRINGE_ROWS, meshes.FRINGE_COLUMNS))
        self._arm = Surface(context, "skin", strip_triangles(2, 3))
        self._glasses = Surface(context, "glasses", strip_triangles(2, SHEET_COLUMNS))
        self._targets = lru_cache(maxsize=4)(self._make_targets)
        self._person: Avatar | None = None

    def seat(self, person: Avatar, scene: Scene) -> None:
        context = self._context
        with context:
            if person is not self._person:
                self._person = person
                self._skin_vertices = meshes.skin(self.head, person)
                self._transfer = meshes.light_transfer(self.head, self._skin_vertices[:, NORMAL])
                self._skin_map = upload(context, person.skin_map)
                self._iris_map = upload(context, person.eyes.iris_map, wrap=True)
                self._lash_map = upload(context, person.lids.lash_map)
                self._fringe_map = upload(context, person.hair.fringe_map)
            self._scene = scene
            self._panorama = upload(context, scene.room.panorama, wrap=True)
            self._light_sources = scene.room.light_sources()

    def draw(self, figure: Figure, lens: Lens, size_px: tuple[int, int], turn: Array) -> Array:
        """RGBA with premultiplied alpha, from a camera that is rotated by `turn` from the real one."""
        person, scene, context = self._person, self._scene, self._context
        assert person is not None, "nobody is seated"
        head_to_room = CAMERA_TO_ROOM @ figure.head_to_camera
        light = spread_light(self._light_sources, head_to_room)
        irradiance = self._transfer @ light
        on_face = irradiance[self.head.landmarks[_METERED_LANDMARKS]].mean(0)
        shared = self._shared_uniforms(person, figure, on_face) | {
            "to_clip": _to_clip(turn @ figure.head_to_camera, figure.camera_mm, lens, size_px),
            "to_room": head_to_room,
            "key_direction": scene.room.key_direction @ head_to_room,
        }

        with context:
            picture, copy = self._targets(size_px)
            picture.use()
            picture.clear()
            context.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
            self._draw_skin(person, figure, irradiance, shared)
            context.enable_only(moderngl.DEPTH_TEST)
            lids_mm = figure.vertices_mm[self.head.lids]
            for side in (0, 1):
                uniforms = self._eye_uniforms(person, figure, side, light)
                self._eye.draw(meshes.eye_sheet(lids_mm[side], side), **shared, **uniforms)

            context.enable(moderngl.BLEND)
            lashes = meshes.lashes(lids_mm, person, figure.upper_lid_drop_mm, on_face)
            self._lashes.draw(lashes, **shared, strand_map=self._lash_map)
            if scene.glasses:
                context.copy_framebuffer(copy, picture)
                self._draw_glasses(scene.glasses, on_face, shared | {"behind": copy.color_attachments[0]})
            if person.hair.fringe_end_mm is not None:
                fringe = meshes.fringe(person, person.hair.fringe_end_mm, on_face)
                self._fringe.draw(fringe, **shared, strand_map=self._fringe_map)
            return np.frombuffer(picture.read(components=4), np.uint8).reshape(*size_px[::-1], 4)

    def _make_targets(self, size_px: tuple[int, int]) -> tuple[moderngl.Framebuffer, moderngl.Framebuffer]:
        context = self._context
        picture, copy = context.texture(size_px, 4), context.texture(size_px, 4)
        copy.repeat_x = copy.repeat_y = False
        return context.framebuffer([picture], context.depth_renderbuffer(size_px)), context.framebuffer(
            [copy]
        )

    def _shared_uniforms(self, person: Avatar, figure: Figure, on_face: Array) -> dict[str, Any]:
        webcam, glasses = self._scene.webcam, self._scene.glasses
        # Auto-exposure and white balance each go only part of the way.
        albedo = np.sqrt(_TYPICAL_ALBEDO * (person.skin_rgb @ LUMINANCE))
        cast = (on_face @ LUMINANCE) ** 0.35 * on_face**0.65
        uniforms = {
            "camera": figure.camera_mm,
            "exposure": webcam.face_level * webcam.white_balance / (albedo * cast),
            "room": self._panorama,
        }
        if glasses:
            uniforms["lens_shape"] = glasses.lens_shape
            uniforms["rim_shape"] = (glasses.centre_y_mm, glasses.depth_mm, *glasses.rims_mm)
        return uniforms

    def _draw_skin(self, person: Avatar, figure: Figure, irradiance: Array, shared: dict[str, Any]) -> None:
        self._skin_vertices[:, POSITION] = figure.vertices_mm
        self._skin_vertices[:, IRRADIANCE] = irradiance
        (self._shadowed_skin if self._scene.glasses else self._bare_skin).draw(
            self._skin_vertices,
            **shared,
            skin_map=self._skin_map,
            lid_colour=0.75 * person.skin_rgb,
            unfolded=np.clip(figure.upper_lid_drop_mm / 8, person.lids.fold_hidden, 0.9),
            gloss=person.gloss,
            shadow_strength=0.6 * self._scene.room.key_share,
        )

    def _eye_uniforms(self, person: Avatar, figure: Figure, side: int, light: Array) -> dict[str, Any]:
        eyes = person.eyes
        reaching = light * (0.2 + 0.8 * self.head.visibility[side - 2])[:, None] * (5 / len(light))
        pupil_mm = self._scene.pupil_radius_mm
        return {
            "set_back_mm": _EYE_SET_BACK_MM,
            "centre": eyes.centres_mm[side],
            "eye_to_head": figure.eye_rotations[side],
            "anatomy": (eyes.length_mm, eyes.cornea_radius_mm, eyes.limbus_radius_mm, pupil_mm),
            "pupil_shift": eyes.pupil_shift_mm * (TOWARDS_NOSE[side], 1),
            "lid_shadow": eyes.lid_shadow,
            # Diffuse light to first order in the surface's normal.
            "ambient": reaching.sum(0) / 4,
            "light_gradient": reaching.T @ LIGHT_DIRECTIONS / 2,
            "sclera_colour": eyes.sclera_rgb,
            "flesh_colour": (0.65 * person.skin_rgb + (0.07, 0.03, 0.025)) * (1, 0.8, 0.85),
            "caruncle_start": eyes.caruncle_start,
            "wetness": eyes.wetness,
            "iris_map": self._iris_map,
        }

    def _draw_glasses(self, glasses: Glasses, on_face: Array, shared: dict[str, Any]) -> None:
        self._context.disable(moderngl.BLEND)
        for side in (0, 1):
            arm = meshes.vertices_of(glasses.arm(side), on_face, (*glasses.colour_rgb, 1))
            arm[:, NORMAL] = (0, 0, 1)
            self._arm.draw(arm, **shared)
        positions_mm, normals = glasses.sheet()
        front = meshes.vertices_of(positions_mm, on_face, (*glasses.colour_rgb, glasses.shine))
        front[:, NORMAL] = normals
        self._glasses.draw(
            front,
            **shared,
            bend_per_mm=glasses.bend_per_mm,
            curvature_per_mm=glasses.curvature_per_mm,
            coating=glasses.coating_rgb,
        )
        self._context.enable(moderngl.BLEND)


def _to_clip(head_to_view: Array, camera_mm: Array, lens: Lens, size_px: tuple[int, int]) -> Array:
    width, height = size_px
    depth_scale = (_FAR_MM + _NEAR_MM) / (_FAR_MM - _NEAR_MM)
    projection = np.array(
        [
            (2 * lens.focal_px / width, 0, (2 * lens.centre_x_px + 1) / width - 1),
            (0, 2 * lens.focal_px / height, (2 * lens.centre_y_px + 1) / height - 1),
            (0, 0, depth_scale),
            (0, 0, 1),
        ]
    )
    to_clip = projection @ np.column_stack([head_to_view, -head_to_view @ camera_mm])
    to_clip[2, 3] -= _NEAR_MM * (1 + depth_scale)
    return to_clip
