"""Trains or fine-tunes the eye network. A run's folder holds all that is needed to resume it."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import torch
from torch import Tensor

from ..common.errors import FovealError
from ..common.files import whole_file
from . import processes
from .curves import save_curves
from .data.augment import Batch
from .data.batches import Batches
from .data.crops import crop_sessions
from .data.discover import Data
from .data.shards import CROPS_FOLDER, Renders
from .descent import History, descend, trapezoid
from .losses import drift, loss_terms, total_loss
from .networks.eye import EyeNetwork, Shape, checkpoint_of, weights_id
from .optimiser import optimisers_for
from .recipe import Recipe

NETWORK_NAME = "network.pt"
STATE_NAME = "state.pt"


@dataclass(frozen=True)
class Result:
    """Errors on what was held out, named as in the curves. `before` is empty unless it was a fine-tuning."""

    network: EyeNetwork
    before: dict[str, float]
    after: dict[str, float]


def train(
    recipe: Recipe,
    data: Data,
    run: Path,
    device: str,
    *,
    start: EyeNetwork | None = None,
    workers: int = 0,
    warn: Callable[[str], None] = print,
) -> Result:
    """Train a new network, or fine-tune a copy of `start`, or resume either."""
    if (run / NETWORK_NAME).exists() and not (run / STATE_NAME).exists():
        raise FovealError(f"{run} holds a network but no {STATE_NAME} to resume from; use another folder")
    if data.sessions and start is None:
        raise FovealError("real pictures label only gaze, so they need a network to start from")
    if start and recipe.shape not in (Shape(), start.shape):
        raise FovealError(
            "fine-tuning keeps the network's size: leave channels and `hidden` out of the recipe"
        )
    cv2.setNumThreads(1)
    renders = Renders(data.render_shards)
    real = crop_sessions(data.sessions, run / CROPS_FOLDER, warn) if data.sessions else []
    batches = Batches(recipe, renders, real)
    held_out = {"": batches.held_out_renders(), "real_": batches.held_out_sessions()}

    torch.manual_seed(recipe.seed)
    network = _placed(copy.deepcopy(start) if start else EyeNetwork(recipe.shape), device)
    teacher = _placed(copy.deepcopy(start), device).eval().requires_grad_(False) if start and real else None
    for session in data.sessions:
        if session.origin not in network.real_data:
            network.real_data.append(session.origin)
    processes.share_batch_norms(network)

    def terms_of(batch: Batch) -> dict[str, Tensor]:
        if start:
            # Batch norms keep their statistics: a few faces would shift them for everybody.
            network.eval()
        rows = _rows(network, batch, device)
        terms = loss_terms(rows, batch)
        if teacher:
            terms["drift"] = drift(rows, _rows(teacher, batch, device), batch)
        return terms | {"loss": total_loss(terms)}

    @torch.no_grad()
    def validate() -> dict[str, float]:
        return {
            prefix + name: term.item()
            for prefix, batch in held_out.items()
            if batch
            for name, term in terms_of(batch).items()
        }

    def save(history: History) -> None:
        with whole_file(run / NETWORK_NAME) as file:
            torch.save(checkpoint_of(network), file)
        save_curves(history, run)

    before = validate() if start else {}
    history = descend(
        network,
        optimisers_for(network, recipe.learning_rate, recipe.weight_decay),
        batches.at,
        terms_of,
        recipe.steps,
        schedule=trapezoid,
        validate=validate,
        checkpoint_steps=recipe.checkpoint_steps,
        state_path=run / STATE_NAME,
        identity=asdict(recipe) | batches.identity() | {"first weights": start and weights_id(start)},
        on_checkpoint=save,
        workers=workers,
    )
    if processes.rank() == 0:
        # A stop just after the last state was saved would have left these a checkpoint behind.
        save(history)
    return Result(network, before, history[-1])


def _placed(network: EyeNetwork, device: str) -> EyeNetwork:
    return network.to(device).to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]


def _rows(network: EyeNetwork, batch: Batch, device: str) -> Tensor:
    eyes, faces = (torch.from_numpy(patches).to(device) for patches in (batch.eyes, batch.faces))
    # A face's two sides see each other.
    return processes.run_in_shares(network, eyes, faces, rows_together=2)
