"""Where a study trains its networks and keeps each finished experiment, so that it can resume."""

import json
import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...common.arrays import Array
from ...common.errors import FovealError
from ...common.files import whole_file
from ...training.descent import check_same_run, descend, trapezoid
from .networks import Regressor

_CHECKPOINT_STEPS = 2000
_READING_BATCH_SIZE = 256


class Workbench:
    """`identity` is all that must stay the same for the folder's experiments to belong together."""

    def __init__(self, folder: Path, identity: Mapping[str, Any], device: str) -> None:
        self.folder, self.device = folder, device
        self._kept = folder / "experiments"
        self._kept.mkdir(parents=True, exist_ok=True)
        self._cpu_s: dict[str, float] = {}
        check_same_run(folder, self.remembered("identity", lambda: dict(identity)), identity)

    @property
    def cpu_s(self) -> float:
        """What the experiments asked for so far took, whenever they ran."""
        return sum(self._cpu_s.values())

    def remembered(self, name: str, experiment: Callable[[], Any]) -> Any:
        """What `experiment` returns, through JSON. It runs only if it has never finished in this folder."""
        path = self._kept / f"{name}.json"
        if not path.exists():
            started_s = time.process_time()
            outcome = experiment()
            with whole_file(path, "w", encoding="utf-8") as file:
                json.dump({"outcome": outcome, "cpu_s": time.process_time() - started_s}, file)
        self._state_path(name).unlink(missing_ok=True)
        try:
            kept = json.loads(path.read_bytes())
            self._cpu_s[name] = float(kept["cpu_s"])
            return kept["outcome"]
        except (ValueError, KeyError, TypeError) as error:
            raise FovealError(f"{path} is damaged; delete it and run the study again") from error

    def train(
        self,
        name: str,
        network: Regressor,
        batch_at: Callable[[int], tuple[Array, ...]],
        steps: int,
        learning_rate: float,
        screen_size: tuple[float, float] = (1.0, 1.0),
        weight_decay: float = 0.0,
    ) -> float:
        """Both papers' way: Adam on the Euclidean distance, here in the unit of `screen_size`.

        A batch is the network's inputs, then the targets. Returns the CPU seconds that the steps took.
        """
        network.to(self.device).to(memory_format=torch.channels_last)  # pyright: ignore
        adam = torch.optim.Adam(network.parameters(), learning_rate, weight_decay=weight_decay, fused=True)
        size = torch.tensor(screen_size, device=self.device)
        bfloat16 = _is_bfloat16_fast(self.device)
        # Decayed weights and Adam's moments reach denormal numbers, which a CPU is very slow at.
        torch.set_flush_denormal(True)

        def loss_of(batch: Any) -> Tensor:
            *inputs, targets = batch
            with torch.autocast(self.device, torch.bfloat16, enabled=bfloat16):
                return ((network(*inputs) - targets.float()) * size).norm(dim=1).mean()

        lap_started_s = time.process_time()

        def start_lap(_: object) -> None:
            nonlocal lap_started_s
            lap_started_s = time.process_time()

        try:
            history = descend(
                network,
                adam,
                batch_at,
                loss_of,
                steps,
                schedule=trapezoid,
                validate=lambda: {"cpu_s": time.process_time() - lap_started_s},
                on_checkpoint=start_lap,
                checkpoint_steps=_CHECKPOINT_STEPS,
                state_path=self._state_path(name),
                label=name,
            )
        finally:
            torch.set_flush_denormal(False)
        return sum(row["cpu_s"] for row in history)

    @torch.no_grad()
    def read(self, layers: Callable[..., Tensor], *inputs: Array) -> Array:
        """What a trained network, or a part of one, makes of any number of inputs."""
        parts = (torch.from_numpy(values).split(_READING_BATCH_SIZE) for values in inputs)
        batches = ([part.to(self.device) for part in batch] for batch in zip(*parts, strict=True))
        return np.concatenate([layers(*batch).cpu().numpy() for batch in batches])

    def _state_path(self, name: str) -> Path:
        return self._kept / f"{name}.pt"


def seeded(build: Callable[[], Regressor]) -> Regressor:
    """Arms that are compared start from the same weights."""
    torch.manual_seed(0)
    return build()


def rows_at(step: int, row_count: int, batch_size: int) -> Array:
    """A step's share of an endless series of shuffled epochs."""
    epochs, places = np.divmod(step * batch_size + np.arange(batch_size), row_count)
    return np.concatenate(
        [_shuffled(epoch, row_count)[places[epochs == epoch]] for epoch in np.unique(epochs)]
    )


@lru_cache(maxsize=4)
def _shuffled(epoch: int, row_count: int) -> Array:
    return np.random.default_rng(epoch).permutation(row_count)


def _is_bfloat16_fast(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
