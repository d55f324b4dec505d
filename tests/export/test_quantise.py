from dataclasses import replace

import torch

from foveal.export.layers import ACTIVATION_STEPS, fold, join, run_layers
from foveal.export.quantise import WEIGHT_STEPS, quantise


def run(network, eyes, faces):
    return run_layers(network.head, join(run_layers(network.eye, eyes), run_layers(network.face, faces)))


def test_only_the_first_and_last_layers_stay_in_float(make_network, patches):
    network = quantise(fold(make_network()), *patches)
    layers = [layer for chain in (network.eye, network.face, network.head) for layer in chain]
    assert [layer.name for layer in layers if layer.kernel_steps is None] == ["eye0", "face0", "head2"]
    assert [layer.name for layer in layers if layer.output_step is None] == ["head2"]


def test_weights_are_whole_steps_within_seven_bits(make_network, patches):
    for layer in quantise(fold(make_network()), *patches).eye[1:]:
        levels = layer.kernel / layer.kernel_steps.reshape(-1, 1, 1, 1)
        assert (levels - levels.round()).abs().max() < 1e-3
        assert WEIGHT_STEPS // 2 < levels.round().abs().max() < 64


def test_rounding_beats_taking_the_nearest_step(make_network, patches):
    network = fold(make_network())
    fitted = quantise(network, *(sides[:96] for sides in patches)).eye[1]
    first, exact = network.eye[:2]
    steps = fitted.kernel_steps.reshape(-1, 1, 1, 1)
    held_out = first(patches[0][96:])

    def error(kernel):
        return (replace(exact, kernel=kernel)(held_out) - exact(held_out)).std()

    assert error(fitted.kernel) < 0.8 * error((exact.kernel / steps).round() * steps)


def test_a_rare_large_value_does_not_set_the_range(make_network, patches):
    network = fold(make_network())
    eyes, faces = patches[0].clone(), patches[1]
    eyes[0, 0, 16, 28] = 40
    first = quantise(network, eyes, faces).eye[0]
    assert first.output_step * ACTIVATION_STEPS < 0.9 * network.eye[0](eyes).max()


def test_a_channel_without_weights_keeps_its_bias(make_network, patches):
    network = fold(make_network())
    network.eye[2].kernel[0] = 0
    network.eye[2].bias[0] = 500
    before, layer = quantise(network, *patches).eye[1:3]
    _, bias = layer.integers(before.output_step)
    assert torch.isclose(bias[0] * layer.kernel_steps[0] * before.output_step, torch.tensor(500.0))


def test_a_dead_layer_still_gives_finite_outputs(make_network, patches):
    network = fold(make_network())
    network.face[1].bias[:] = -1000
    assert run(quantise(network, *patches), *patches).isfinite().all()
