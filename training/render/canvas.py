"""The little of OpenGL that the renderer needs."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Array
from ...common.errors import FovealError

# The columns of a vertex, in the order of vertex.glsl's inputs.
POSITION, IRRADIANCE, NORMAL, DETAIL, PAINT = (
    slice(0, 3),
    slice(3, 6),
    slice(6, 9),
    slice(9, 13),
    slice(13, 17),
)
VERTEX_WIDTH = 17
_INPUTS = {"in_position": 3, "in_irradiance": 3, "in_normal": 3, "in_detail": 4, "in_paint": 4}
_TEXTURE_UNITS = ("room", "skin_map", "iris_map", "strand_map", "behind")


def open_context() -> moderngl.Context:
    # Mesa's own threads only get in the way of one worker a core.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        settings: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
        context = moderngl.create_context(standalone=True, **settings)
    except Exception as error:  # glcontext raises nothing more exact
        raise FovealError(f"cannot start OpenGL ({error}); on Debian run `make egl`") from error
    context.gc_mode = "auto"
    # Pictures are drawn upside down, so that they read back top row first.
    context.front_face = "cw"
    fading = moderngl.ONE_MINUS_SRC_ALPHA
    context.blend_func = (moderngl.SRC_ALPHA, fading, moderngl.ONE, fading)  # pyright: ignore
    return context


def upload(context: moderngl.Context, picture: Array, wrap: bool = False) -> moderngl.Texture:
    rows, columns, channels = np.atleast_3d(picture).shape
    kind = "f1" if picture.dtype == np.uint8 else "f4"
    texture = context.texture((columns, rows), channels, picture.tobytes(), dtype=kind)
    texture.repeat_x, texture.repeat_y = wrap, False
    return texture


def strip_triangles(rows: int, columns: int) -> Array:
    """The triangles of a grid whose vertices are listed row by row."""
    grid = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = (corner.ravel() for corner in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]))
    return np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])


_SHADERS = {path.stem: path.read_text() for path in Path(__file__).parent.glob("*.glsl")}
# The compiler drops the uniforms that a shader does not use, so only the sources can tell a misspelt one.
_DECLARED_UNIFORMS = {
    name
    for names in re.findall(r"^uniform \w+ ([^;]+);", "\n".join(_SHADERS.values()), re.MULTILINE)
    for name in re.findall(r"(?:^|,\s*)(\w+)", names)
}


class Surface:
    """Fixed triangles with one fragment shader. Its vertices and uniforms are given at each draw."""

    def __init__(self, context: moderngl.Context, shader: str, triangles: Array, defines: str = "") -> None:
        def source(*names: str) -> str:
            return "\n".join(["#version 330", defines, *(_SHADERS[name] for name in names)])

        program = context.program(vertex_shader=source("vertex"), fragment_shader=source("common", shader))
        self._uniforms = {
            name: member for name in program if isinstance(member := program[name], moderngl.Uniform)
        }
        for unit, name in enumerate(_TEXTURE_UNITS):
            if name in self._uniforms:
                self._uniforms[name].value = unit

        self._buffer = context.buffer(reserve=(int(triangles.max()) + 1) * VERTEX_WIDTH * 4, dynamic=True)
        # The compiler drops the inputs that a shader does not use.
        used = [name for name in _INPUTS if program.get(name, None) is not None]
        layout = " ".join(f"{width}f" if name in used else f"{width}x4" for name, width in _INPUTS.items())
        indices = context.buffer(triangles.astype(np.int32).tobytes())
        self._array = context.vertex_array(program, [(self._buffer, layout, *used)], indices)

    def draw(self, vertices: Array, **uniforms: ArrayLike | moderngl.Texture) -> None:
        if unknown := uniforms.keys() - _DECLARED_UNIFORMS:
            raise TypeError(f"no shader declares the uniform {min(unknown)}")
        for name, value in uniforms.items():
            if isinstance(value, moderngl.Texture):
                value.use(_TEXTURE_UNITS.index(name))
            elif name in self._uniforms:
                self._uniforms[name].write(np.asarray(value, np.float32).tobytes(order="F"))
        self._buffer.write(vertices[: self._buffer.size // (VERTEX_WIDTH * 4)])
        self._array.render()
