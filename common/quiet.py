"""Keeps native libraries' chatter off the terminal where they offer no switch for it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDERR = 2
# Two threads that swapped the descriptor at once could leave it pointing nowhere for good.
_swap_lock = threading.RLock()


@contextmanager
def native_stderr_silenced() -> Iterator[None]:
    """Discard what is written to stderr. This holds for the whole process, so keep the block short."""
    with _swap_lock:
        try:
            original = os.dup(_STDERR)
        except OSError:  # A windowed program may have no stderr at all.
            original = None
        if original is None:
            yield
            return
        try:
            with Path(os.devnull).open("wb") as sink:
                os.dup2(sink.fileno(), _STDERR)
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
