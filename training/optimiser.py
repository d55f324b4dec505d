"""Muon (Jordan and others 2024) for the hidden layers, and AdamW for the rest.

PyTorch's own Muon takes no convolutions and computes in bfloat16, which most CPUs emulate slowly.
"""

import torch
from torch import Tensor
from torch.optim import Optimizer

from .networks.eye import EyeNetwork

_MOMENTUM = 0.92
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def optimisers_for(network: EyeNetwork, learning_rate: float, weight_decay: float) -> list[Optimizer]:
    hidden = [p for p in network.parameters() if p.ndim > 1 and p is not network.last.weight]
    others = [p for p in network.parameters() if p.ndim == 1 or p is network.last.weight]
    return [
        _Muon(hidden, {"lr": learning_rate, "weight_decay": weight_decay}),
        torch.optim.AdamW(others, learning_rate, betas=(0.9, 0.98), weight_decay=0),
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
