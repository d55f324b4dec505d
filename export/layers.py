"""The network as a list of plain convolutions, which the quantiser and both file writers share."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.errors import FovealError
from ..training.networks.eye import EyeNetwork

# An 8-bit ReLU output is a whole number of steps from 0 to this.
ACTIVATION_STEPS = 255


@dataclass(frozen=True)
class Layer:
    """A convolution and its ReLU. A dense layer is a convolution whose kernel covers its whole input.

    Attributes:
        kernel: [outputs, inputs, height, width]. It and `bias` always hold real values.
        kernel_steps: Each output channel's weights are whole multiples of its step. None is float.
        output_step: The same for the layer's output.
    """

    name: str
    kernel: Tensor
    bias: Tensor
    stride: int = 1
    padding: int = 0
    relu: bool = True
    kernel_steps: Tensor | None = None
    output_step: float | None = None

    def __call__(self, inputs: Tensor) -> Tensor:
        """Compute in float what the runtimes compute in integers."""
        outputs = F.conv2d(inputs, self.kernel, self.bias, self.stride, self.padding)
        if self.output_step is not None:
            return outputs.div_(self.output_step).round_().clamp_(0, ACTIVATION_STEPS).mul_(self.output_step)
        return outputs.relu_() if self.relu else outputs

    def integers(self, input_step: float) -> tuple[Tensor, Tensor]:
        """The int8 kernel, and the int32 bias in steps of the products that it is added to."""
        assert self.kernel_steps is not None
        kernel = self.kernel / self.kernel_steps.reshape(-1, 1, 1, 1)
        bias = self.bias / (self.kernel_steps * input_step)
        return kernel.round().to(torch.int8), bias.round().to(torch.int32)


class FoldedNetwork(NamedTuple):
    """Two encoders, and the head that reads their `join`.

    Attributes:
        patch_step: The patches are whole multiples of it, on both sides of zero. None is float.
    """

    eye: list[Layer]
    face: list[Layer]
    head: list[Layer]
    face_patch_px: tuple[int, int]
    patch_step: float | None = None


def run_layers(layers: list[Layer], inputs: Tensor) -> Tensor:
    for layer in layers:
        inputs = layer(inputs)
    return inputs


def join(eyes: Tensor, faces: Tensor) -> Tensor:
    """For each side: its own eye's code, the other eye's, and the face's."""
    others = eyes.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    return torch.cat([eyes, others, faces], 1)


@torch.no_grad()
def fold(network: EyeNetwork) -> FoldedNetwork:
    """Fold the batch norms and the output scale into the weights before them."""
    head = _fold_chain("head", nn.Sequential(network.mix, network.last), (1, 1))
    last, scale = head[-1], network.output_scale
    head[-1] = replace(last, kernel=last.kernel * scale.reshape(-1, 1, 1, 1), bias=last.bias * scale)
    return FoldedNetwork(
        _fold_chain("eye", network.eye, network.shape.eye_patch_px),
        _fold_chain("face", network.face, network.shape.face_patch_px),
        head,
        network.shape.face_patch_px,
    )


def _fold_chain(name: str, chain: nn.Module, size_px: tuple[int, int]) -> list[Layer]:
    layers: list[Layer] = []
    columns, rows = size_px
    for module in chain.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            kernel = module.weight.detach()
            bias = torch.zeros(len(kernel)) if module.bias is None else module.bias.detach()
            if isinstance(module, nn.Conv2d):
                stride, padding = module.stride[0], int(module.padding[0])
            else:
                kernel, stride, padding = kernel.reshape(len(kernel), -1, rows, columns), 1, 0
            layers.append(Layer(f"{name}{len(layers)}", kernel.contiguous(), bias, stride, padding, False))
            rows = (rows + 2 * padding - kernel.shape[2]) // stride + 1
            columns = (columns + 2 * padding - kernel.shape[3]) // stride + 1
        elif isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            layers[-1] = _with_batch_norm(layers[-1], module)
        elif isinstance(module, nn.ReLU):
            layers[-1] = replace(layers[-1], relu=True)
        elif not isinstance(module, nn.Sequential | nn.Flatten | nn.Dropout):
            raise FovealError(f"cannot export a network that holds a {type(module).__name__} layer")
    return layers


def _with_batch_norm(layer: Layer, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> Layer:
    assert norm.running_mean is not None
    assert norm.running_var is not None
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = (layer.bias - norm.running_mean) * gain + norm.bias
    return replace(layer, kernel=layer.kernel * gain.reshape(-1, 1, 1, 1), bias=bias)
