"""Running the other programs that a benchmark needs."""

import subprocess
from collections.abc import Sequence
from typing import Any

from ..common.errors import FovealError


def run_child(command: Sequence[object], purpose: str, **options: Any) -> None:
    """Run quietly. If it fails, the error says that Foveal cannot `purpose`, with the last line printed."""
    done = subprocess.run(
        [str(part) for part in command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        **options,
    )
    if done.returncode:
        raise child_failure(purpose, done.returncode, done.stderr)


def child_failure(purpose: str, status: int, stderr: str) -> FovealError:
    # pip follows its error with advice about its own version.
    lines = [line for line in stderr.splitlines() if line.strip() and not line.startswith("[notice]")]
    return FovealError(
        f"Cannot {purpose} (exit status {status}): {lines[-1] if lines else 'no reason given'}"
    )
