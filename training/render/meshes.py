"""The vertices of each part of a person, laid out for the shaders."""

import numpy as np

from ...common.arrays import Array
from ..assets.head import LID_POINT_COUNT, LIGHT_DIRECTIONS, Head, smoothstep, vertex_normals
from ..assets.portraits import MAP_SIZE_PX, map_px
from .canvas import DETAIL, IRRADIANCE, NORMAL, PAINT, POSITION, VERTEX_WIDTH
from .person import TOWARDS_NOSE, Avatar

LASH_ROWS = 3
FRINGE_ROWS = 3
FRINGE_COLUMNS = 9
_ALONG_LID = np.linspace(-1, 1, LID_POINT_COUNT)
_LASH_RGB = (0.02, 0.015, 0.012)


def vertices_of(
    positions_mm: Array, irradiance: Array | float, paint: tuple[float, ...] = (0, 0, 0, 0)
) -> Array:
    vertices = np.zeros((positions_mm.size // 3, VERTEX_WIDTH), np.float32)
    vertices[:, POSITION] = positions_mm.reshape(-1, 3)
    vertices[:, IRRADIANCE] = irradiance
    vertices[:, PAINT] = paint
    return vertices


def skin(head: Head, person: Avatar) -> Array:
    """All but the positions and the light, which change with every frame."""
    vertices = vertices_of(person.vertices_mm, 0.0)
    vertices[:, NORMAL] = vertex_normals(person.vertices_mm, head.triangles)
    x, y, z = head.neutral_mm.T
    margin = head.neutral_mm[head.lids[1, 0]]
    above_lid_mm = y - np.interp(np.abs(x), margin[:, 0], margin[:, 1])
    over_eye = smoothstep(16, 10, np.abs(np.abs(x) - margin[:, 0].mean()))
    fold = smoothstep(0.4, 1.3, above_lid_mm) * smoothstep(10, 6, above_lid_mm) * over_eye
    vertices[:, DETAIL][:, :3] = np.column_stack([(map_px(head.neutral_mm) + 0.5) / MAP_SIZE_PX, fold])

    hairline_mm = person.hair.hairline_mm - (person.hair.hairline_mm - 12) * smoothstep(-22, -52, z)
    hair = smoothstep(-5, 5, y - hairline_mm + 80 * smoothstep(-105, -125, z))
    shirt = smoothstep(3, -3, y + 165 + 0.35 * (z + 60))
    vertices[:, PAINT][:, :3] = np.where(y[:, None] > -100, person.hair.colour_rgb, person.shirt_rgb)
    vertices[:, PAINT][:, 3] = np.maximum(hair, shirt)

    # Lashes that point at the camera hide behind their own roots, which are seen as a dark line.
    midline = head.neutral_mm[head.lids[1]].mean(0)
    upper = smoothstep(-1, 0.5, y - np.interp(np.abs(x), midline[:, 0], midline[:, 1]))
    along = smoothstep(-1, 9, np.abs(x) - margin[0, 0]) * smoothstep(4, 0, np.abs(x) - margin[-1, 0])
    width_mm = person.lids.lash_line_mm
    line = upper * along * smoothstep(1.3 * width_mm, 0.5 * width_mm, above_lid_mm) * (z > -20)
    vertices[line > 0, PAINT] = (*_LASH_RGB, 0)
    vertices[:, PAINT][:, 3] += line * person.lids.lash_line_opacity
    return vertices


def light_transfer(head: Head, normals: Array) -> Array:
    """[vertices, LIGHT_DIRECTIONS]: times the light from each direction, the light on each vertex."""
    # Skin scatters light a little way round the edge of a shadow.
    facing = np.maximum(normals @ LIGHT_DIRECTIONS.T + 0.15, 0)
    direct = facing * head.visibility
    blocked = 1 - direct.sum(1) / facing.sum(1)
    transfer = direct + np.outer(blocked, 0.25 * np.maximum(LIGHT_DIRECTIONS[:, 2] + 0.3, 0))
    # The portraits already hold the shading of their studio, most of which is divided out.
    studio = 0.55 + 0.6 * np.maximum(LIGHT_DIRECTIONS[:, 2], 0)
    transfer *= 3 / len(LIGHT_DIRECTIONS)
    return transfer / np.maximum(transfer @ studio, 0.3)[:, None] ** 0.75


def eye_sheet(lids_mm: Array, side: int) -> Array:
    """A sheet across one eye's opening, a little larger than it."""
    overlap_mm = 1.5
    positions = lids_mm.copy()
    positions[..., 1] += np.array([[overlap_mm], [-overlap_mm]])
    positions[..., 0] += overlap_mm * _ALONG_LID**5
    vertices = vertices_of(positions, 0.0)
    below_upper, above_lower = lids_mm[0, :, 1] - positions[..., 1], positions[..., 1] - lids_mm[1, :, 1]
    nasal = np.tile(_ALONG_LID * TOWARDS_NOSE[side], 2)
    vertices[:, DETAIL][:, :3] = np.column_stack([below_upper.ravel(), above_lower.ravel(), nasal])
    return vertices


def lashes(lids_mm: Array, person: Avatar, upper_lid_drop_mm: float, irradiance: Array) -> Array:
    """Four curled strips, one for each lid of [2 sides, 2 lids, points, 3]."""
    style = person.lids
    nasal = np.outer(TOWARDS_NOSE, _ALONG_LID)[:, None, None]
    outwards = np.linspace(0, 1, LASH_ROWS)[:, None]
    # Lashes turn down with the lid that they grow from.
    upper_rad = style.lash_lift - 0.3 - upper_lid_drop_mm / 11 + 0.5 * outwards
    lift_rad = np.array([upper_rad, -0.6 - 0.3 * outwards])
    reach_mm = (
        style.lash_length_mm * np.array([1, 0.55])[:, None, None] * outwards * (1 - 0.6 * nasal.clip(0))
    )

    positions = np.repeat(lids_mm[:, :, None], LASH_ROWS, axis=2)
    positions[..., 0] += reach_mm * (0.45 * _ALONG_LID - 0.15 * TOWARDS_NOSE[:, None, None, None])
    positions[..., 1] += reach_mm * np.sin(lift_rad)
    positions[..., 2] += reach_mm * np.cos(lift_rad) + 0.2
    vertices = vertices_of(positions, irradiance, (*_LASH_RGB, 0))
    opacity = np.array(style.lash_opacity)[:, None, None] * smoothstep(0.95, 0.5, nasal)
    details = np.stack(np.broadcast_arrays(_ALONG_LID / 2 + 0.5, outwards, opacity), -1)
    vertices[:, DETAIL][:, :3] = details.reshape(-1, 3)
    return vertices


def fringe(person: Avatar, end_mm: float, irradiance: Array) -> Array:
    across, down = np.meshgrid(np.linspace(-1, 1, FRINGE_COLUMNS), np.linspace(0, 1, FRINGE_ROWS))
    heights_mm = 80 + down * (end_mm - 80 - 12 * across**4)
    depths_mm = 21 - 42 * np.abs(across) ** 3 - 8 * (1 - down) ** 2
    vertices = vertices_of(
        np.dstack([72 * across, heights_mm, depths_mm]), irradiance, (*person.hair.colour_rgb, 0)
    )
    vertices[:, DETAIL][:, :3] = np.dstack([across / 2 + 0.5, down, np.full_like(down, 1.2)]).reshape(-1, 3)
    return vertices
