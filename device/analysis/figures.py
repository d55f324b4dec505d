"""Gaze on the screen, as inline SVG whose size does not grow with the recording's length."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import cv2
import numpy as np

from ...common.arrays import Array
from ...common.plane import Point, Size
from ...common.quiet import native_stderr_silenced
from ..sources import read_image
from ..stream.events import FixationEvent
from ..stream.trials import Box
from .markup import data_url, shortened, svg
from .trial import WHOLE_SCREEN

MAX_PATH_FIXATIONS = 200

_WIDTH = 960
_MAX_STIMULUS_PX = 1600
_HEAT_COLUMNS = 240
# About a degree at a laptop's distance.
HEAT_SIGMA_MM = 9.0
# The numbers of fixations that are nearer than this would hide each other, so they share a label.
_LABEL_REACH = 44
_MAX_NUMBERS_IN_LABEL = 4


def stimulus_url(path: Path, max_px: int = _MAX_STIMULUS_PX) -> str:
    """Encoded afresh, which also leaves the file's metadata behind. What is transparent is on white."""
    picture = np.atleast_3d(read_image(path))
    with native_stderr_silenced():
        stored = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is not None and stored.shape == (*picture.shape[:2], 4) and stored.dtype.kind == "u":
        cover = stored[..., 3:].astype(np.float32) / np.iinfo(stored.dtype.name).max
        picture = (255 - (255 - picture) * cover).round().astype(np.uint8)
    scale = min(max_px / max(picture.shape[:2]), 1)
    size_px = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return data_url("jpeg", cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA))


@dataclass(frozen=True)
class Scene:
    """What gaze is drawn over. Boxes are in fractions of its size."""

    size_mm: Size
    picture_url: str | None = None
    picture_box: Box = WHOLE_SCREEN
    areas: Mapping[str, Box] = field(default_factory=dict)

    @property
    def height(self) -> int:
        return max(round(_WIDTH * self.size_mm[1] / self.size_mm[0]), 1)

    def drawn(self, name: str, content: str) -> str:
        picture = (
            f'<image href="{self.picture_url}" {self._at(self.picture_box)}/>' if self.picture_url else ""
        )
        areas = "".join(
            f'<g class="area"><rect {self._at(box)}/><text x="{max(box[0], 0) * _WIDTH + 8:.0f}" '
            f'y="{max(box[1], 0) * self.height + 18:.0f}">{escape(shortened(area, 24))}</text></g>'
            for area, box in self.areas.items()
        )
        paper = f'<rect class="paper" {self._at(WHOLE_SCREEN)}/>'
        return svg(name, _WIDTH, self.height, paper + picture + areas + content)

    def _at(self, box: Box) -> str:
        left, top, right, bottom = np.multiply(box, (_WIDTH, self.height) * 2)
        return f'x="{left:.0f}" y="{top:.0f}" width="{right - left:.0f}" height="{bottom - top:.0f}"'


def gaze_counts(points: Array, side: int = _HEAT_COLUMNS, weights: Array | None = None) -> Array:
    """A square grid over the fractions from 0 to 1. Points that are NaN or outside count nowhere."""
    inside = ((points >= 0) & (points < 1)).all(axis=1)
    columns, rows = (points[inside] * side).astype(np.int32).T
    counts = np.bincount(rows * side + columns, None if weights is None else weights[inside], side**2)
    return counts.reshape(side, side).astype(np.float32)


def heat_map(counts: Array, scene: Scene, name: str = "Heat map") -> str:
    sigma_x, sigma_y = (min(HEAT_SIGMA_MM / side_mm, 1) * len(counts) for side_mm in scene.size_mm)
    heat = cv2.GaussianBlur(counts, (0, 0), sigma_x, sigmaY=sigma_y, borderType=cv2.BORDER_CONSTANT)
    heat /= heat.max() or 1
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_PLASMA)
    opacity = (200 * np.sqrt(np.minimum(3 * heat, 1))).astype(np.uint8)
    url = data_url("png", np.dstack([colours, opacity]))
    size = f'width="{_WIDTH}" height="{scene.height}"'
    return scene.drawn(name, f'<image href="{url}" {size} preserveAspectRatio="none"/>')


def is_on_screen(fixation: FixationEvent) -> bool:
    return 0 <= fixation.x <= 1 and 0 <= fixation.y <= 1


def scan_path(fixations: Sequence[FixationEvent], start_s: float, scene: Scene) -> str:
    """A fixation off the screen is drawn hollow, at the nearest edge."""
    fixations = fixations[:MAX_PATH_FIXATIONS]
    size = np.array([_WIDTH, scene.height])
    places = [tuple((np.clip((each.x, each.y), 0, 1) * size).round().tolist()) for each in fixations]
    parts = [f'<polyline class="jumps" points="{" ".join(f"{x:g},{y:g}" for x, y in places)}"/>']
    labels: dict[Point, list[int]] = {}
    for number, (fixation, (x, y)) in enumerate(zip(fixations, places, strict=True), 1):
        radius = np.clip(26 * math.sqrt(fixation.duration_s), 8, 45)
        when = f"{number}: at {fixation.time_s - start_s:.2f} s, for {fixation.duration_s:.2f} s"
        kind = "stop" if is_on_screen(fixation) else "stop off"
        circle = f'<circle cx="{x:g}" cy="{y:g}" r="{radius:.0f}"/>'
        parts.append(f'<g class="{kind}"><title>{when}</title>{circle}</g>')
        near = (place for place in labels if math.dist(place, (x, y)) < _LABEL_REACH)
        labels.setdefault(next(near, (x, y)), []).append(number)
    for place, numbers in labels.items():
        more = "\N{HORIZONTAL ELLIPSIS}" * (len(numbers) > _MAX_NUMBERS_IN_LABEL)
        text = ", ".join(map(str, numbers[:_MAX_NUMBERS_IN_LABEL])) + more
        margin = np.array([5 * len(text) + 4, 12])
        x, y = np.clip(place, margin, size - margin)
        parts.append(f'<text class="order" x="{x:g}" y="{y:g}">{text}</text>')
    return scene.drawn("Scan path", "".join(parts))
