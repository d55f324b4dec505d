"""Muon (Jordan and others 2024) for the hidden layers, and AdamW for the rest.

PyTorch's own Muon takes no convolutions and computes in bfloat16, which most CPUs emulate slowly.
"""

import torch
from torch import Tensor
from torch.optim import Optimizer

from .networks.dinov2 import Dinov2
from .networks.eye import EyeNetwork
from .recipe import Recipe

# A pretrained network's early stages know most, so each learns more slowly than the one after it.
_STAGE_DECAY = 0.85
_MOMENTUM = 0.92
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def optimisers_for(network: EyeNetwork, recipe: Recipe) -> list[Optimizer]:
    pretrained = [
        {"params": list(stage.parameters()), "lr": recipe.dinov2_learning_rate * _STAGE_DECAY**depth}
        for module in network.modules()
        if isinstance(module, Dinov2)
        for depth, stage in enumerate([*reversed(module.blocks), module.embeddings])
    ]
    known = {p for group in pretrained for p in group["params"]}
    new = [p for p in network.parameters() if p not in known]
    hidden = [p for p in new if p.ndim > 1 and p is not network.last.weight]
    others = [p for p in new if p.ndim == 1 or p is network.last.weight]
    rate = recipe.learning_rate
    return [
        _Muon(hidden, {"lr": rate, "weight_decay": recipe.weight_decay}),
        torch.optim.AdamW([{"params": others}, *pretrained], rate, betas=(0.9, 0.98), weight_decay=0),
    ]


class _Muon(Optimizer):
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        (group,) = self.param_groups
        for weights in group["params"]:
            velocity = self.state[weights].setdefault("velocity", torch.zeros_like(weights))
            velocity.lerp_(weights.grad, 1 - _MOMENTUM)
            update = _orthogonalise(weights.grad.lerp(velocity, _MOMENTUM).flatten(1))
            # This scale gives the update the size of AdamW's, so that one rate serves both.
            size = 0.2 * max(update.shape) ** 0.5
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(update.reshape(weights.shape), alpha=group["lr"] * size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
