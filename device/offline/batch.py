"""Runs a manifest's participants side by side, and takes up where an earlier run stopped."""

import hashlib
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import astuple, dataclass, fields
from importlib.metadata import version
from pathlib import Path

import msgspec

from ...common.errors import FovealError, describe_unexpected
from ...common.files import check_replaces_own_kind, whole_file
from ...common.names import listed
from ...common.tables import write_table
from .batch_job import Outcome, profile_path, recording_path, run_job
from .batch_manifest import QUALITY_TABLE, Job, Recipe, read_manifest

_COLUMNS = ("participant", "passed", *(each.name for each in fields(Outcome)))
_RECEIPTS = ".finished"


@dataclass(frozen=True)
class _Receipt:
    """Shows that a participant's files are a batch's own. With an outcome, they are finished."""

    inputs: str
    outcome: Outcome | None = None


def run_batch(
    manifest: Path,
    output: Path,
    recipe: Recipe,
    workers: int | None,
    tell: Callable[[str, Outcome, bool], None],
    warn: Callable[[str], None],
) -> dict[str, Outcome]:
    """`tell` hears of each one, and whether they were already finished. A failure is tried again."""
    jobs = read_manifest(manifest, recipe, warn)
    check_replaces_own_kind(output / QUALITY_TABLE, ",".join(_COLUMNS[:3]))
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    (output / _RECEIPTS).mkdir(exist_ok=True)
    outcomes = dict.fromkeys(jobs, Outcome("The batch was stopped first."))
    # Each thread only waits for a process.
    pool = ThreadPoolExecutor(workers or os.cpu_count())
    try:
        names = {pool.submit(_settle, name, job, output): name for name, job in jobs.items()}
        for future in as_completed(names):
            outcomes[names[future]], already = future.result()
            tell(names[future], outcomes[names[future]], already)
    finally:
        pool.shutdown(cancel_futures=True)
        with write_table(output / QUALITY_TABLE, _COLUMNS) as write_row:
            for name, outcome in outcomes.items():
                values = (round(each, 4) if isinstance(each, float) else each for each in astuple(outcome))
                write_row([name, int(outcome.problem is None), *values])
    # A spreadsheet that saves 007 as 7 would otherwise put that person in the group twice.
    passed = {name for name, outcome in outcomes.items() if outcome.problem is None}
    others = [each.stem for each in (output / _RECEIPTS).glob("*.json") if each.stem not in passed]
    if left := sorted(name for name in others if recording_path(output, name).is_file()):
        warn(f"{output} holds an earlier batch's recordings, which an analysis will count: {listed(left)}.")
    return outcomes


def _settle(name: str, job: Job | FovealError, output: Path) -> tuple[Outcome, bool]:
    receipt_path = output / _RECEIPTS / f"{name}.json"
    results = recording_path(output, name), profile_path(output, name)
    if isinstance(job, FovealError):
        return Outcome(str(job)), False
    try:
        inputs, receipt = _fingerprint(job), None
        with suppress(FileNotFoundError, msgspec.DecodeError):
            receipt = msgspec.json.decode(receipt_path.read_bytes(), type=_Receipt)
        if receipt and receipt.outcome and receipt.inputs == inputs and all(map(Path.is_file, results)):
            return receipt.outcome, True
        if receipt is None and (taken := [path for path in results if path.exists()]):
            raise FovealError(f"{taken[0]} exists and is not from an earlier batch. Give another --output.")
        _write(receipt_path, _Receipt(inputs))
        # If this fails, a recording from other inputs must not be analysed as the new one.
        results[0].unlink(missing_ok=True)
        # A process of its own, so that a video which crashes its decoder costs only this participant.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _keep_quiet) as process:
            outcome = process.submit(run_job, job, output).result()
        _write(receipt_path, _Receipt(inputs, outcome))
    except (FovealError, OSError) as error:
        return Outcome(str(error)), False
    except BrokenProcessPool:
        return Outcome("Its process crashed or was killed. The video may be damaged."), False
    except Exception as error:  # The other participants go on.
        return Outcome(f"It ended with {describe_unexpected(error)}."), False
    return outcome, False


def _keep_quiet() -> None:
    """Several progress bars would write over each other. What matters comes back in the outcome."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _fingerprint(job: Job) -> str:
    paths = [path for path in (job.video, job.dots, job.task_video, job.trials) if path]
    files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(repr((version("foveal"), files, job.recipe)).encode()).hexdigest()


def _write(path: Path, receipt: _Receipt) -> None:
    with whole_file(path) as file:
        file.write(msgspec.json.encode(receipt))
