"""DINOv2-small (Oquab and others 2023) as an eye encoder: too slow to track with, but it knows faces."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...common.errors import FovealError
from .hub import hub_weights

HUB_MODEL = "facebook/dinov2-small"
BLOCK_COUNT = 12

_WIDTH, _HEADS, _CELL_PX = 384, 6, 14
# An eye patch is enlarged two and a half times, so that a cell is half an iris wide.
_CELLS = (6, 10)
_PRETRAINED_CELLS = (37, 37)
_KEPT_PER_TOKEN = 32
# Standardised patches have more contrast than ImageNet's pictures.
_CONTRAST = 0.7


class Dinov2(nn.Module):
    OUTPUT_COUNT = (_CELLS[0] * _CELLS[1] + 1) * _KEPT_PER_TOKEN

    def __init__(self, block_count: int) -> None:
        super().__init__()
        self.embeddings = _Embeddings()
        self.blocks = nn.ModuleList(_Block() for _ in range(block_count))
        self.read = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _KEPT_PER_TOKEN), nn.Flatten())

    def forward(self, patches: Tensor) -> Tensor:
        tokens = self.embeddings(patches)
        for block in self.blocks:
            tokens = block(tokens)
        return self.read(tokens)

    def load_pretrained(self, path: Path | None = None) -> None:
        """From the hub's model.safetensors, which is downloaded unless `path` names it."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        path = path or hub_weights(HUB_MODEL, "--dinov2")
        try:
            weights = load_file(path)
            self.embeddings.load_state_dict(_embedding_weights(weights))
            for index, block in enumerate(self.blocks):
                prefix = f"encoder.layer.{index}."
                block.load_state_dict(
                    {name: weights[prefix + _hub_name(name)] for name in block.state_dict()}
                )
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise FovealError(f"{path} is not the model.safetensors of {HUB_MODEL}") from error


class _Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cells = nn.Conv2d(1, _WIDTH, _CELL_PX, _CELL_PX)
        # The class token, and then each cell's place.
        self.places = nn.Parameter(torch.zeros(1, _CELLS[0] * _CELLS[1] + 1, _WIDTH))

    def forward(self, patches: Tensor) -> Tensor:
        enlarged = F.interpolate(patches * _CONTRAST, [count * _CELL_PX for count in _CELLS], mode="bilinear")
        return F.pad(self.cells(enlarged).flatten(2).mT, (0, 0, 1, 0)) + self.places


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(_WIDTH, eps=1e-6) for _ in range(2))
        self.query, self.key, self.value, self.dense = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)
        self.layer_scale1, self.layer_scale2 = (nn.Parameter(torch.ones(_WIDTH)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            layer(normed).unflatten(-1, (_HEADS, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.layer_scale1 * self.dense(attended)
        return tokens + self.layer_scale2 * self.fc2(F.gelu(self.fc1(self.norm2(tokens))))


def _hub_name(name: str) -> str:
    if name.startswith("layer_scale"):
        return f"{name}.lambda1"
    parents = dict.fromkeys(("query", "key", "value"), "attention.attention.")
    parents |= {"dense": "attention.output.", "fc1": "mlp.", "fc2": "mlp."}
    return parents.get(name.partition(".")[0], "") + name


def _embedding_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    places = weights["embeddings.position_embeddings"]
    grid = F.interpolate(places[:, 1:].mT.unflatten(-1, _PRETRAINED_CELLS), _CELLS, mode="bicubic")
    return {
        # A grey picture has the same level in all three colours.
        "cells.weight": weights["embeddings.patch_embeddings.projection.weight"].sum(1, keepdim=True),
        "cells.bias": weights["embeddings.patch_embeddings.projection.bias"],
        "places": torch.cat([weights["embeddings.cls_token"] + places[:, :1], grid.flatten(2).mT], 1),
    }
