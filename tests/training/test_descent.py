import numpy as np
import pytest
import torch
from torch import nn

from foveal.common.errors import FovealError
from foveal.training.descent import descend, trapezoid


def line_at(step):
    inputs = np.random.default_rng(step).normal(size=(16, 2)).astype(np.float32)
    return inputs, inputs @ np.float32([[2], [-1]])


def fit(steps, dropout=0.0, **options):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Dropout(dropout), nn.Linear(2, 1, bias=False))
    optimiser = torch.optim.SGD(network.parameters(), 0.1, momentum=0.5)

    def loss_of(batch):
        return nn.functional.mse_loss(network(batch[0]), batch[1])

    history = descend(network, optimiser, line_at, loss_of, steps, **options)
    return network[1].weight.detach()[0], history


def test_it_fits_a_line_and_records_each_checkpoint():
    weights, history = fit(50, checkpoint_steps=20, validate=lambda: {"grad": torch.is_grad_enabled()})
    assert weights.tolist() == pytest.approx([2, -1], abs=1e-3)
    assert [(row["step"], row["grad"]) for row in history] == [(20, False), (40, False), (50, False)]
    assert history[-1]["train_loss"] < history[0]["train_loss"] / 100


def test_the_schedule_scales_the_learning_rate():
    still, half, whole = (fit(1, schedule=lambda _, share=share: share)[0] for share in (0, 0.5, 1))
    assert not torch.equal(still, whole)
    torch.testing.assert_close(half, (still + whole) / 2)


def test_a_resumed_run_is_the_unbroken_run_even_with_dropout(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    options = {"dropout": 0.5, "schedule": trapezoid, "checkpoint_steps": 3}
    with pytest.raises(KeyboardInterrupt):
        fit(8, state_path=tmp_path / "state.pt", on_checkpoint=interrupt, **options)
    seen = []
    resumed = fit(8, state_path=tmp_path / "state.pt", on_checkpoint=lambda h: seen.append(len(h)), **options)
    whole = fit(8, **options)
    assert seen == [2, 3]
    assert torch.equal(resumed[0], whole[0])
    assert resumed[1] == whole[1]


def test_a_damaged_state_is_named(tmp_path):
    (tmp_path / "state.pt").write_bytes(b"not a state")
    with pytest.raises(FovealError, match="damaged"):
        fit(1, state_path=tmp_path / "state.pt")
