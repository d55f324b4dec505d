"""New faults for each showing of a picture, so that the network can neither learn it by heart nor rely on it.

All of it is tensor work, on the device that the shots lie on. Views are [n, 1, rows, columns] in grey levels.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...device.normalise import VIEW_EYES_PX, VIEW_SIZE_PX
from .shots import Shots, Truth
from .views import view_pixels, warp

_NO_FACE_SHARE = 0.015
# Blurred until the iris is lost, an eye counts as absent. The uncertainty alone would not say so: a guess
# from the head's direction is too often near enough.
_OUT_OF_FOCUS_SHARE = 0.02
_IRIS_LOST_SCALES, _IRIS_KEPT_SCALES = (0.05, 0.1), (0.16, 0.35)
# How often fingers come, and how far from an eye: over it, or on the chin or the cheek.
_HANDS = ((0.06, 30.0), (0.22, 85.0))
# Few people wear glasses in a portrait, and many do at a screen.
_GLASSES_SHARE = 0.35
_CHEEK_ROWS = slice(60, 80)
# The harmonics of a tone curve's slope.
_TONE_WAVES = (1, 2, 3, 5)


class _Chance:
    """Draws are one for each view, shaped to broadcast against the views."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.host = np.random.default_rng(seed)
        self._generator, self._device = torch.Generator(device).manual_seed(seed), device

    def uniform(self, low: float, high: float, count: int, cells: tuple[int, ...] = (1, 1)) -> Tensor:
        return (
            torch.rand(count, 1, *cells, generator=self._generator, device=self._device) * (high - low) + low
        )

    def normal(self, count: int, cells: tuple[int, ...] = (1, 1)) -> Tensor:
        return torch.randn(count, 1, *cells, generator=self._generator, device=self._device)

    def cells(self, fewest: int, most: int) -> tuple[int, ...]:
        return tuple(self.host.integers(fewest, most, 2).tolist())

    def some(self, share: float, count: int) -> list[int]:
        return np.flatnonzero(self.host.random(count) < share).tolist()

    def spoil(self, views: Tensor, share: float, fault: Callable[["_Chance", Tensor], Tensor]) -> None:
        if chosen := self.some(share, len(views)):
            views[chosen] = fault(self, views[chosen])


@torch.no_grad()
def augment(shots: Shots) -> tuple[Tensor, Truth]:
    """The views, and their truth, in which an eye that was covered or blurred away is no longer present."""
    chance = _Chance(shots.seed, shots.pictures.device)
    views, present = warp(shots.pictures, shots.view_to_picture), shots.truth.present.clone()
    people = len(views) - shots.photograph_count
    eyes_px = shots.truth.eye_offsets_px + views.new_tensor(VIEW_EYES_PX)
    for share, reach_px in _HANDS:
        if chosen := chance.some(share, people):
            views[chosen], covered = _cover(chance, views[chosen], eyes_px[chosen], reach_px)
            present[chosen] *= ~covered
    if chosen := [people + index for index in chance.some(_GLASSES_SHARE, shots.photograph_count)]:
        views[chosen] = _glasses(chance, views[chosen], eyes_px[chosen])
    if chosen := chance.some(_NO_FACE_SHARE, people):
        views[chosen], present[chosen] = _clutter(chance, len(chosen)), 0
    if chosen := chance.some(_OUT_OF_FOCUS_SHARE, len(views)):
        views[chosen], present[chosen] = _defocus(chance, views[chosen], _IRIS_LOST_SCALES), 0
    # Renders have been through a model of a webcam already.
    chance.spoil(views[people:], 0.5, _cheapen)
    for share, fault in ((0.25, _soften), (0.03, _defocus), (0.5, _shade), (0.2, _glare)):
        chance.spoil(views, share, fault)
    views = _tone(chance, views)
    chance.spoil(views, 0.3, _grain)
    return views.clamp_(0, 255).round_(), shots.truth._replace(present=present)


def _cover(chance: _Chance, views: Tensor, eyes_px: Tensor, reach_px: float) -> tuple[Tensor, Tensor]:
    """Lay fingers over each view, centred up to `reach_px` from an eye. Also gives which eyes they hide."""
    count = len(views)
    eyes_x, eyes_y = eyes_px[:, None, None].unbind(-1)
    side = (chance.uniform(0, 1, count) < 0.5).long()
    radius_px, bearing = reach_px * chance.uniform(0.2, 1, count).sqrt(), chance.uniform(-0.3, 3.44, count)
    centre_x = eyes_x.gather(-1, side) + radius_px * bearing.cos()
    centre_y = eyes_y.gather(-1, side) + radius_px * bearing.sin()
    slant, width_px = chance.uniform(0, math.pi, count), chance.uniform(14, 26, count)
    fingers, length_px = chance.uniform(1, 5, count).floor(), chance.uniform(22, 70, count)

    def depth_and_ridge(xs: Tensor, ys: Tensor) -> tuple[Tensor, Tensor]:
        """How far inside the hand a point is, and how near to the middle of its finger, from 0 to 1."""
        right, down = xs - centre_x, ys - centre_y
        along, across = right * slant.cos() + down * slant.sin(), down * slant.cos() - right * slant.sin()
        ridge = torch.sin(math.pi * (across / width_px + fingers / 2)).abs()
        from_tips_px = length_px - along.abs() - (1 - ridge) * width_px / 2
        return torch.minimum(fingers * width_px / 2 - across.abs(), from_tips_px), ridge

    depth_px, ridge = depth_and_ridge(*view_pixels(views.device))
    hand = _skin_level(views) * chance.uniform(0.3, 1.4, count) * (0.6 + ridge).clamp(max=1)
    opacity = (depth_px / chance.uniform(2, 9, count) + 0.5).clamp(0, 1)
    return views.lerp(hand, opacity), depth_and_ridge(eyes_x, eyes_y)[0][:, 0, 0] > 1.5


def _glasses(chance: _Chance, views: Tensor, eyes_px: Tensor) -> Tensor:
    """Draw two rims, and lenses that reflect a screen."""
    count, skin = len(views), _skin_level(views)
    xs, ys = view_pixels(views.device)
    bridge_x, bridge_y = eyes_px.mean(1)[:, None, None, None].unbind(-1)
    right_px = xs - bridge_x - 2 * chance.normal(count)
    down_px = ys - bridge_y - chance.uniform(-2, 14, count)

    # From an ellipse to nearly a rectangle.
    half_width_px, half_height_px = chance.uniform(28, 35, count), chance.uniform(16, 30, count)
    across = (right_px.abs() - chance.uniform(39, 44, count)).abs() / half_width_px
    power = chance.uniform(2, 4.5, count)
    in_lens_px = (
        1 - (across**power + (down_px.abs() / half_height_px) ** power) ** (1 / power)
    ) * half_height_px

    screen_x = right_px - right_px.sign() * chance.uniform(20, 50, count) - 12 * chance.normal(count)
    screen_y = down_px + 0.1 * chance.normal(count) * screen_x - 9 * chance.normal(count)
    in_screen_px = torch.minimum(
        chance.uniform(4, 26, count) - screen_x.abs(), chance.uniform(3, 16, count) - screen_y.abs()
    )
    windows = _enlarged(chance.uniform(0.3, 1, count, chance.cells(3, 24)))
    screen = (in_screen_px / chance.uniform(1, 5, count)).clamp(0, 1) * windows
    reflected = screen * chance.uniform(-0.3, 1, count).clamp(min=0) + 0.25 * chance.uniform(0, 1, count) ** 2
    views = views.lerp(views * chance.uniform(0.7, 1, count) + skin * reflected, in_lens_px.clamp(0, 1))

    rim = (chance.uniform(0.7, 2, count) ** 2 - in_lens_px.abs()).clamp(0, 1)
    return views.lerp(1.3 * skin * chance.uniform(0.2, 1, count) ** 3, rim)


def _clutter(chance: _Chance, count: int) -> Tensor:
    """Blobs and edges of any size, which are not a face."""
    blobs = chance.normal(count, chance.cells(2, 40)) * chance.uniform(2, 60, count)
    return _enlarged(
        blobs + chance.uniform(40, 200, count), "bicubic" if chance.host.random() < 0.7 else "nearest"
    )


def _cheapen(chance: _Chance, views: Tensor) -> Tensor:
    """A photograph as a webcam would see it: smaller, flatter and noisy."""
    count, small = len(views), _shrunk(views, chance.host.uniform(0.5, 0.85))
    small = small * chance.uniform(0.3, 1, count) + 50 * chance.uniform(0, 1, count) ** 2
    return _enlarged(small + chance.normal(count, small.shape[2:]) * chance.uniform(0, 2.5, count))


def _soften(chance: _Chance, views: Tensor) -> Tensor:
    return views.lerp(_enlarged(_shrunk(views, 0.5)), chance.uniform(0.1, 1, len(views)))


def _defocus(chance: _Chance, views: Tensor, scales: tuple[float, float] = _IRIS_KEPT_SCALES) -> Tensor:
    return _enlarged(_shrunk(views, chance.host.uniform(*scales)), "bicubic")


def _shade(chance: _Chance, views: Tensor) -> Tensor:
    return views * _enlarged(1 + (0.17 * chance.normal(len(views), chance.cells(2, 6))).clamp(-0.7, 1))


def _glare(chance: _Chance, views: Tensor) -> Tensor:
    spots = chance.uniform(0, 1, len(views), chance.cells(4, 14)) ** 5 * 0.75 * _skin_level(views)
    return views + _enlarged(spots, "bicubic").clamp_(min=0)


def _tone(chance: _Chance, views: Tensor) -> Tensor:
    """Any rising curve, since cameras differ far more than by a gamma. Some burn the skin out."""
    count, levels = len(views), torch.linspace(0, 1, 256, device=views.device)
    waves = levels.new_tensor(_TONE_WAVES)[:, None] * math.pi
    amplitudes = (0.2 * chance.normal(count, (len(waves), 1))).clamp(-0.3, 0.3)
    curves = levels + (amplitudes * torch.sin(waves * levels) / waves).sum(2, keepdim=True)
    ceilings = _skin_level(views) / 255 * chance.uniform(0.8, 1.1, count) + 0.03
    ceilings += chance.uniform(0, 1, count) > 0.12
    curves = 255 * torch.minimum(curves, ceilings + 0.05 * (curves - ceilings))
    return curves.flatten(1).gather(1, views.clamp_(0, 255).round_().flatten(1).long()).view_as(views)


def _grain(chance: _Chance, views: Tensor) -> Tensor:
    return views + chance.normal(len(views), views.shape[2:]) * chance.uniform(0.5, 2, len(views))


def _skin_level(views: Tensor) -> Tensor:
    return views[..., _CHEEK_ROWS, :].mean((2, 3), keepdim=True)


def _shrunk(views: Tensor, scale: float) -> Tensor:
    size = [round(side * scale) for side in views.shape[2:]]
    return F.interpolate(views, size, mode="bilinear", antialias=True)


def _enlarged(cells: Tensor, mode: str = "bilinear") -> Tensor:
    return F.interpolate(cells, VIEW_SIZE_PX[::-1], mode=mode)
