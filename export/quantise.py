"""Post-training quantisation, done once so that the TFLite and ONNX files hold the same integers.

Unless the graph must be integer-only, each encoder's first layer stays in float, so that the patches' rare
large values need no range. So does the last layer, whose gaze would otherwise move in steps of 0.4 degrees.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from ..device.vision import columns
from ..device.vision.integer_network import PATCH_ZERO_LEVEL, IntegerScales
from .layers import ACTIVATION_STEPS, FoldedNetwork, Layer, join, run_layers
from .parity import angular_difference_deg

# Seven bits. On x86 without VNNI, onnxruntime adds pairs of products in 16 bits, which eight overflow.
WEIGHT_STEPS = 63
# The ranges tried for each activation, as fractions of the largest value seen.
_RANGE_FRACTIONS = (1.0, 0.8, 0.64, 0.5, 0.4, 0.3)
# A narrower range must gain this much, since other faces will bring values that these views lack.
_WORTHWHILE_GAIN = 0.9
# Added to the inputs' variances, relative to their mean, so that rounding does not overfit the views.
_DAMPING = 0.05
# Keeps a dead layer's step above zero, and a dead channel's bias within 32 bits.
_SMALLEST_RANGE = 1e-3
_LARGEST_BIAS_STEPS = 2**24
# Patches have a spread of 1, and only a glint on a flat face lies further out than this.
_PATCH_RANGE = 6.0
# Room on each side of an output's range, as a share of it, for values that these views lack.
_OUTPUT_MARGIN = 0.05
# No view need show a shut, missing or unclear eye, or a turned head, and the tracker must still be told.
_LEAST_RANGES = (
    (columns.AXIS_DEG, (-30, 30)),
    (columns.GAZE_DEG, (-30, 30)),
    (columns.AXIS_LOG_SIGMA, columns.LOG_SIGMA_LIMITS),
    (columns.GAZE_LOG_SIGMA, columns.LOG_SIGMA_LIMITS),
    (columns.EYE_OFFSET_PX, (-20, 20)),
    (columns.OPENNESS, (0, 1.5)),
    (columns.PRESENCE_LOGIT, (-2, 2)),
    (columns.HEAD_DEG, (-55, 55)),
)
# Bounds the memory that unfolded patches take.
_CHUNK_SIDES = 64


@torch.no_grad()
def quantise(
    network: FoldedNetwork, eyes: Tensor, faces: Tensor, patch_step: float | None = None
) -> FoldedNetwork:
    """Fit 8-bit activations and integer weights to [2n, 1, height, width] patches, sides alternating."""
    eye_codes, face_codes = run_layers(network.eye, eyes), run_layers(network.face, faces)
    joined = join(eye_codes, face_codes)
    exact = run_layers(network.head, joined)

    def head_cost(joined: Tensor) -> float:
        return _cost_deg(run_layers(network.head, joined), exact)

    def rough(patches: Tensor) -> Tensor:
        if patch_step is None:
            return patches
        return (patches / patch_step).round().clamp(-PATCH_ZERO_LEVEL, PATCH_ZERO_LEVEL - 1) * patch_step

    # Integers can be joined only if they share a step.
    joined_step = _best_step(joined, head_cost)
    eye_steps = _output_steps(network.eye, eyes, lambda codes: head_cost(join(codes, face_codes)))
    face_steps = _output_steps(network.face, faces, lambda codes: head_cost(join(eye_codes, codes)))
    head_steps = _output_steps(network.head, joined, lambda outputs: _cost_deg(outputs, exact))

    eye, rough_eye_codes = _round_chain(network.eye, [patch_step, *eye_steps, joined_step], eyes, rough(eyes))
    face, rough_face_codes = _round_chain(
        network.face, [patch_step, *face_steps, joined_step], faces, rough(faces)
    )
    rough_joined = join(rough_eye_codes, rough_face_codes)
    head, _ = _round_chain(network.head, [joined_step, *head_steps, None], joined, rough_joined)
    return network._replace(eye=eye, face=face, head=head, patch_step=patch_step)


@torch.no_grad()
def quantise_wholly(
    network: FoldedNetwork, eyes: Tensor, faces: Tensor
) -> tuple[FoldedNetwork, IntegerScales]:
    """With no float left. Each output is shifted and scaled to fill the 256 levels by itself."""
    patch_step = _PATCH_RANGE / PATCH_ZERO_LEVEL
    network = quantise(network, eyes, faces, patch_step)
    *hidden_layers, last = network.head
    hidden = run_layers(hidden_layers, join(run_layers(network.eye, eyes), run_layers(network.face, faces)))
    lows, highs = last(hidden).flatten(1).aminmax(dim=0)
    for column, (low, high) in _LEAST_RANGES:
        lows[column], highs[column] = lows[column].clamp(max=low), highs[column].clamp(min=high)
    margins = (highs - lows).clamp(min=_SMALLEST_RANGE) * _OUTPUT_MARGIN
    lows, steps = lows - margins, (highs - lows + 2 * margins) / ACTIVATION_STEPS

    # The outputs share a tensor with the eye's code, and so its step.
    code_step, hidden_step = network.eye[-1].output_step, hidden_layers[-1].output_step
    assert code_step is not None
    gains = code_step / steps
    last = replace(
        last, kernel=last.kernel * gains.reshape(-1, 1, 1, 1), bias=(last.bias - lows) * gains, relu=True
    )
    (last,), _ = _round_chain([last], [hidden_step, code_step], hidden, hidden)
    width = len(network.eye[-1].kernel)
    scales = IntegerScales(patch_step, lows.tolist() + [0.0] * width, steps.tolist() + [code_step] * width)
    return network._replace(head=[*hidden_layers, last]), scales


def _progress(layers: list[Layer], label: str) -> Iterable[Layer]:
    return tqdm(layers, label, unit="layer", disable=None, leave=False)


def _cost_deg(outputs: Tensor, exact: Tensor) -> float:
    """Root mean square, so that clipping a few views badly counts for more than the mean would show."""
    differences_deg = angular_difference_deg(outputs.flatten(1).numpy(), exact.flatten(1).numpy())
    return float((differences_deg**2).mean() ** 0.5)


def _output_steps(layers: list[Layer], inputs: Tensor, cost: Callable[[Tensor], float]) -> list[float]:
    """A step for the output of every layer but the last. `cost` judges the last one's output."""
    steps = []
    for index, layer in enumerate(_progress(layers[:-1], "Choosing ranges")):
        inputs = layer(inputs)
        steps.append(
            _best_step(inputs, lambda rough, rest=layers[index + 1 :]: cost(run_layers(rest, rough)))
        )
    return steps


def _best_step(activations: Tensor, cost: Callable[[Tensor], float]) -> float:
    """Narrow the range for as long as the finer step gains more, in degrees, than the clipping loses."""
    widest_step = max(activations.max().item(), _SMALLEST_RANGE) / ACTIVATION_STEPS
    best_step, best_cost = widest_step, float("inf")
    for fraction in _RANGE_FRACTIONS:
        step = widest_step * fraction
        trial_cost = cost((activations / step).round_().clamp_(max=ACTIVATION_STEPS).mul_(step))
        if not trial_cost < best_cost * _WORTHWHILE_GAIN:
            break
        best_step, best_cost = step, trial_cost
    return best_step


def _round_chain(
    layers: list[Layer], steps: list[float | None], exact: Tensor, rough: Tensor
) -> tuple[list[Layer], Tensor]:
    """Quantise layers in turn, and give their output. `steps` are those of the input and of each output.

    `exact` is the float network's input to the chain, and `rough` the quantised one's.
    """
    rounded = []
    shown = _progress(layers, "Rounding weights")
    for layer, input_step, output_step in zip(shown, steps[:-1], steps[1:], strict=True):
        result = replace(layer, output_step=output_step)
        if input_step is not None and output_step is not None:
            result = _round_weights(result, rough, input_step)
        # Bias correction: cancel the shift in each channel's mean that all rounding so far has left.
        shift = _mean_response(result, rough) - _mean_response(layer, exact)
        result = replace(result, bias=result.bias - shift)
        exact, rough = layer(exact), result(rough)
        rounded.append(result)
    return rounded, rough


def _mean_response(layer: Layer, inputs: Tensor) -> Tensor:
    mean_input = inputs.mean(0, keepdim=True)
    return F.conv2d(mean_input, layer.kernel, layer.bias, layer.stride, layer.padding).mean((0, 2, 3))


def _round_weights(layer: Layer, inputs: Tensor, input_step: float) -> Layer:
    """Round one input's weights at a time, and let the inputs that resemble it make up for the error.

    This is the method of GPTQ (Frantar et al.). It wins back what the eighth bit would give.
    """
    weights = layer.kernel.flatten(1).double()
    widest = weights.abs().amax(1).clamp(min=_SMALLEST_RANGE)
    steps = torch.maximum(widest / WEIGHT_STEPS, layer.bias.abs() / input_step / _LARGEST_BIAS_STEPS)

    covariance = _patch_covariance(layer, inputs)
    covariance.diagonal().add_(_DAMPING * covariance.diagonal().mean() + input_step**2 / 12)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    spill = torch.linalg.cholesky(inverse).T.contiguous()

    levels = (weights / steps[:, None]).T.contiguous()
    for index, row in enumerate(levels):
        whole = row.round().clamp(-WEIGHT_STEPS, WEIGHT_STEPS)
        levels[index + 1 :].addr_(spill[index, index + 1 :] / spill[index, index], whole - row)
        levels[index] = whole
    kernel = (levels.T * steps[:, None]).reshape(layer.kernel.shape)
    return replace(layer, kernel=kernel.float().contiguous(), kernel_steps=steps.float())


def _patch_covariance(layer: Layer, inputs: Tensor) -> Tensor:
    """The covariance of the values under the kernel. Their mean is left to bias correction."""

    def patches(sides: Tensor) -> Tensor:
        unfolded = F.unfold(sides, layer.kernel.shape[2:], padding=layer.padding, stride=layer.stride)
        return unfolded.transpose(1, 2).flatten(0, 1)

    mean_patches = patches(inputs.mean(0, keepdim=True))
    mean = mean_patches.mean(0)
    products = torch.zeros(len(mean), len(mean))
    for chunk in inputs.split(_CHUNK_SIDES):
        centred = patches(chunk) - mean
        products.addmm_(centred.T, centred)
    return products.double() / (len(inputs) * len(mean_patches))
