"""PyTorch's own distributed training, for the processes that `torchrun` starts. A lone one is unaffected."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed as dist
from torch import nn

# The others wait while the first finds the eyes in a whole data set.
_PATIENCE = timedelta(hours=12)


@contextmanager
def joined(device: str) -> Iterator[None]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield
        return
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield
    finally:
        dist.destroy_process_group()


def count() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if count() > 1 else 0


@contextmanager
def first_process_first() -> Iterator[None]:
    """For work that leaves files, which the others then find."""
    if rank() > 0:
        dist.barrier()
    yield
    if rank() == 0 and count() > 1:
        dist.barrier()


def in_parallel(network: nn.Module) -> nn.Module:
    """Calling the result averages the gradients over the processes."""
    return nn.parallel.DistributedDataParallel(network) if count() > 1 else network
