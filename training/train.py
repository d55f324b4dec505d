"""Trains or fine-tunes the eye network. A run's folder holds all that is needed to resume it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from msgspec.structs import asdict
from torch import Tensor, nn

from ..common.errors import FovealError
from ..common.files import whole_file
from . import distributed
from .curves import save_curves
from .data.augment import augment
from .data.batches import Batches
from .data.crops import crop_sessions
from .data.discover import Data
from .data.provenance import DINOV2
from .data.shards import CROPS_FOLDER, ShardSet
from .data.shots import Shots
from .data.views import network_inputs
from .descent import History, descend, moved, trapezoid
from .losses import drift, loss_terms, photograph_terms, total_loss
from .networks.dinov2 import Dinov2
from .networks.eye import EyeNetwork, Shape, checkpoint_of, weights_id
from .optimiser import optimisers_for
from .recipe import Recipe

NETWORK_NAME = "network.pt"
STATE_NAME = "state.pt"
_GRADIENT_LIMIT = 5.0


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
    dinov2_weights: Path | None = None,
    workers: int = 0,
    warn: Callable[[str], None] = print,
) -> Result:
    """Train a new network, or fine-tune a copy of `start`, or resume either.

    A new teacher begins from `dinov2_weights`, which are downloaded if they are not given.
    """
    if (run / NETWORK_NAME).exists() and not (run / STATE_NAME).exists():
        raise FovealError(f"{run} holds a network but no {STATE_NAME} to resume from; use another folder")
    if data.sessions and start is None:
        raise FovealError("real pictures label only gaze, so they need a network to start from")
    if start and recipe.shape not in (Shape(), start.shape):
        raise FovealError(
            "fine-tuning keeps the network's size: leave channels and `hidden` out of the recipe"
        )
    cv2.setNumThreads(1)
    with distributed.first_process_first():
        real = crop_sessions(data.sessions, run / CROPS_FOLDER, warn) if data.sessions else []
    batches = Batches(recipe, ShardSet(data.render_shards), real, ShardSet(data.photograph_shards))
    held_out = {"": batches.held_out_renders(), "real_": batches.held_out_sessions()}

    torch.manual_seed(recipe.seed)
    network = _placed(copy.deepcopy(start) if start else _new_network(recipe.shape, dinov2_weights), device)
    network.learns_from(data.origins)
    first = _placed(copy.deepcopy(start), device).eval().requires_grad_(False) if start and real else None
    parallel = distributed.in_parallel(network)

    def terms_of(shots: Shots, run_network: nn.Module = parallel) -> dict[str, Tensor]:
        if start:
            # Batch norms keep their statistics: a few faces would shift them for everybody.
            network.eval()
        views, truth = augment(shots)
        patches = network_inputs(views, network.shape.face_patch_px)
        with torch.autocast(device, torch.bfloat16, enabled=recipe.bfloat16):
            rows = run_network(*patches)
        frames = len(views) - shots.photograph_count
        people, sides = truth.part(slice(frames)), slice(2 * frames)
        terms = loss_terms(rows[sides], people)
        if shots.photograph_count:
            terms |= photograph_terms(rows[2 * frames :], truth.part(slice(frames, None)))
        if first:
            terms["drift"] = drift(rows[sides], first(*(each[sides] for each in patches)), people)
        return terms | {"loss": total_loss(terms)}

    @torch.no_grad()
    def validate() -> dict[str, float]:
        return {
            prefix + name: term.item()
            for prefix, shots in held_out.items()
            if shots
            for name, term in terms_of(moved(shots, device), network).items()
        }

    def save(history: History) -> None:
        with whole_file(run / NETWORK_NAME) as file:
            torch.save(checkpoint_of(network), file)
        save_curves(history, run)

    before = validate() if start else {}
    history = descend(
        network,
        optimisers_for(network, recipe),
        batches.at,
        terms_of,
        recipe.steps,
        schedule=trapezoid,
        gradient_limit=_GRADIENT_LIMIT,
        validate=validate,
        checkpoint_steps=recipe.checkpoint_steps,
        state_path=run / STATE_NAME,
        identity=asdict(recipe) | batches.identity() | {"first weights": start and weights_id(start)},
        on_checkpoint=save,
        workers=workers,
    )
    if distributed.rank() == 0:
        # A stop just after the last state was saved would have left these a checkpoint behind.
        save(history)
    return Result(network, before, history[-1])


def _placed(network: EyeNetwork, device: str) -> EyeNetwork:
    return network.to(device).to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]


def _new_network(shape: Shape, dinov2_weights: Path | None) -> EyeNetwork:
    network = EyeNetwork(shape)
    for module in network.modules():
        if isinstance(module, Dinov2):
            module.load_pretrained(dinov2_weights)
            network.learns_from([DINOV2])
    return network
