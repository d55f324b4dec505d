"""Gradient descent on any PyTorch module, with a schedule, checkpoints and progress."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from ..common.errors import FovealError
from ..common.files import whole_file
from . import distributed

AnyBatch = TypeVar("AnyBatch")
History = list[dict[str, float]]

_WARM_UP_SHARE = 0.02
_COOL_DOWN_SHARE = 0.7


def constant(progress: float) -> float:
    return 1.0


def trapezoid(progress: float) -> float:
    """A short warm-up, a plateau, and a long straight fall to zero."""
    return min(progress / _WARM_UP_SHARE, 1, (1 - progress) / _COOL_DOWN_SHARE)


def choose_device(name: str | None = None) -> str:
    """`name` if PyTorch can use it, and without a name the best that there is."""
    if name == "cuda" and not torch.cuda.is_available():
        raise FovealError("PyTorch finds no CUDA device; use --device cpu")
    return name or ("cuda" if torch.cuda.is_available() else "cpu")


def descend(
    network: nn.Module,
    optimiser: Optimizer | Sequence[Optimizer],
    batch_at: Callable[[int], AnyBatch],
    loss_of: Callable[[AnyBatch], Tensor | Mapping[str, Tensor]],
    steps: int,
    *,
    schedule: Callable[[float], float] = constant,
    gradient_limit: float | None = None,
    validate: Callable[[], Mapping[str, float]] | None = None,
    checkpoint_steps: int | None = None,
    state_path: Path | None = None,
    identity: Mapping[str, Any] | None = None,
    on_checkpoint: Callable[[History], None] | None = None,
    workers: int = 0,
    label: str | None = "Training",
) -> History:
    """Train `network` where it lies, on the CPU or CUDA, and leave it in evaluation mode.

    Inside `distributed.joined`, only the first process saves and shows progress.

    Args:
        optimiser: Its learning rates are the peak ones.
        batch_at: The batch of a step, counted from 0. If that is all it depends on, a resumed run is the
            same run. A tensor or an array, or a tuple of them, arrives as tensors on the network's device.
        loss_of: Runs the network on a batch. Gives the loss, or terms to record of which "loss" is minimised.
        schedule: The share of the peak learning rate, given the share of the run that is done.
        gradient_limit: A longer gradient is scaled down to this length.
        validate: Figures to record at each checkpoint. It runs in evaluation mode, without gradients.
        checkpoint_steps: The steps between checkpoints. The last step is always one.
        state_path: The file that each checkpoint replaces, and that the run resumes from.
        identity: Plain values that must be as they were for the run to resume.
        on_checkpoint: Given the history after each checkpoint.
        workers: How many other processes call `batch_at`.
        label: Names the progress bar. None hides it.

    Returns:
        A row a checkpoint: `step`, what `validate` gave, and each term's recent mean as `train_NAME`.
    """
    optimisers = [optimiser] if isinstance(optimiser, Optimizer) else list(optimiser)
    peak_rates = [group["lr"] for group in _groups(optimisers)]
    identity = {"steps": steps, **(identity or {})}
    history = _resume(state_path, identity, network, optimisers) if state_path else []
    done = int(history[-1]["step"]) if history else 0
    device = next(network.parameters()).device

    batches = _load(batch_at, range(done, steps), workers)
    leads = distributed.rank() == 0
    hidden = None if label and leads else True
    recent: dict[str, list[float]] = defaultdict(list)
    network.train()
    with tqdm(batches, label, steps, initial=done, unit="step", disable=hidden) as progress:
        for step, batch in enumerate(progress, done + 1):
            terms = loss_of(moved(batch, device))
            terms = {"loss": terms} if isinstance(terms, Tensor) else terms
            network.zero_grad()
            terms["loss"].backward()
            if gradient_limit:
                nn.utils.clip_grad_norm_(network.parameters(), gradient_limit)
            for group, peak_rate in zip(_groups(optimisers), peak_rates, strict=True):
                group["lr"] = peak_rate * schedule(step / (steps + 1))
            for each in optimisers:
                each.step()
            for name, term in terms.items():
                recent[f"train_{name}"].append(term.item())

            if step % (checkpoint_steps or steps) == 0 or step == steps:
                network.eval()
                with torch.no_grad():
                    figures = validate() if validate else {}
                history.append({"step": step, **figures, **{name: fmean(v) for name, v in recent.items()}})
                recent.clear()
                progress.set_postfix(loss=history[-1]["train_loss"])
                if state_path and leads:
                    _save(state_path, identity, network, optimisers, history)
                if on_checkpoint and leads:
                    on_checkpoint(history)
                network.train()
    for group, peak_rate in zip(_groups(optimisers), peak_rates, strict=True):
        group["lr"] = peak_rate
    network.eval()
    return history


class _Steps(Dataset[Any]):
    def __init__(self, batch_at: Callable[[int], Any]) -> None:
        self._batch_at = batch_at

    def __getitem__(self, index: int) -> Any:
        return self._batch_at(index)


def _load(batch_at: Callable[[int], Any], steps: range, workers: int) -> Iterator[Any]:
    # Otherwise the loader draws from the global generator, and a resumed run drops out other units.
    yield from DataLoader(
        _Steps(batch_at), batch_size=None, sampler=steps, num_workers=workers, generator=torch.Generator()
    )


def moved(batch: Any, device: torch.device | str) -> Any:
    if isinstance(batch, tuple | list):
        # A named tuple stays one.
        return getattr(batch, "_make", tuple)(moved(part, device) for part in batch)
    return batch.to(device) if isinstance(batch, Tensor) else batch


def _groups(optimisers: list[Optimizer]) -> list[dict[str, Any]]:
    return [group for optimiser in optimisers for group in optimiser.param_groups]


def _save(
    path: Path, identity: Mapping[str, Any], network: nn.Module, optimisers: list[Optimizer], history: History
) -> None:
    state = {
        "identity": identity,
        "weights": network.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in optimisers],
        "random": torch.get_rng_state(),
        # NumPy's numbers would make the file one that only an unsafe load can read.
        "history": [{name: float(value) for name, value in row.items()} for row in history],
    }
    with whole_file(path) as file:
        torch.save(state, file)


def _resume(
    path: Path, identity: Mapping[str, Any], network: nn.Module, optimisers: list[Optimizer]
) -> History:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        return []
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        started, optimiser_states = state["identity"], state["optimisers"]
    except Exception as error:  # torch.load has no error type of its own
        raise FovealError(f"{path} is damaged; train into another folder") from error
    check_same_run(path.parent, started, identity)
    network.load_state_dict(state["weights"])
    for optimiser, optimiser_state in zip(optimisers, optimiser_states, strict=True):
        optimiser.load_state_dict(optimiser_state)
    torch.set_rng_state(state["random"])
    return [row | {"step": int(row["step"])} for row in state["history"]]


def check_same_run(folder: Path, started: Mapping[str, Any], identity: Mapping[str, Any]) -> None:
    """Work in a folder may be resumed only with what it was started with."""
    for name, value in identity.items():
        if (began_with := started.get(name)) != value:
            raise FovealError(
                f"{folder} was started with {name} = {began_with}, not {value}; use another folder"
            )
