"""The pixel work of `device/normalise.py` for a whole batch, as tensors. The tests hold the two together."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...device.normalise import CONTRAST_FLOOR, EYE_COLUMNS, EYE_ROWS, VIEW_SIZE_PX


def warp(pictures: Tensor, view_to_picture: Tensor) -> Tensor:
    """uint8 [n, rows, columns] to float views, [n, 1, 112, 176]."""
    count, rows, columns = pictures.shape
    # grid_sample counts from -1 at one edge to 1 at the other.
    to_grid = [(2 / columns, 0, 1 / columns - 1), (0, 2 / rows, 1 / rows - 1), (0, 0, 1)]
    xs, ys = view_pixels(pictures.device)
    points = torch.stack(torch.broadcast_tensors(xs, ys, xs.new_ones(()))).flatten(1)
    projected = view_to_picture.new_tensor(to_grid) @ view_to_picture @ points
    grid = (projected[:, :2] / projected[:, 2:]).view(count, 2, len(ys), len(xs)).permute(0, 2, 3, 1)
    return F.grid_sample(pictures[:, None].float(), grid, padding_mode="border", align_corners=False)


def view_pixels(device: torch.device) -> tuple[Tensor, Tensor]:
    """x as a row and y as a column, which broadcast to the view."""
    xs, ys = (torch.arange(side_px, dtype=torch.float32, device=device) for side_px in VIEW_SIZE_PX)
    return xs, ys[:, None]


def network_inputs(views: Tensor, face_patch_px: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Eyes and faces as [2n, 1, rows, columns], sides alternating."""
    first, second = (views[..., EYE_ROWS, columns] for columns in EYE_COLUMNS)
    face = _standardise(F.avg_pool2d(views, VIEW_SIZE_PX[0] // face_patch_px[0]))
    return _alternate(_standardise(first), _standardise(second)), _alternate(face, face)


def _standardise(patches: Tensor) -> Tensor:
    centred = patches - patches.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((2, 3), keepdim=True).sqrt() + CONTRAST_FLOOR)


def _alternate(first: Tensor, second: Tensor) -> Tensor:
    return torch.stack([first, second.flip(-1)], 1).flatten(0, 1)
