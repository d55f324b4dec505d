"""The time and memory of `foveal analyse` and `foveal report`, as whole commands on simulated recordings."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..child import child_failure
from .planted import PAUSE_S, TRIAL_S, Effect, draw_stimuli, record_participant, simulated_eyes

_COMMAND = (sys.executable, "-c", "from foveal.cli.main import main; main()")
# A trial, its pause, and its share of the checks.
_TRIAL_EVERY_S = TRIAL_S + PAUSE_S + 0.2


def measure_cost(people: int, hours: float, report_hours: float, folder: Path) -> Iterator[str]:
    """Recordings that an earlier run has left in the folder are used again."""
    study, long = folder / f"simulated-{people}x{hours:g}h", folder / f"simulated-{report_hours:g}h.csv"
    study.mkdir(parents=True, exist_ok=True)
    draw_stimuli(study)
    lengths = {study / f"p{index + 1:02}.csv": hours for index in range(people)} | {long: report_hours}
    for seed, (path, length) in enumerate(tqdm(lengths.items(), unit="recording", disable=None, leave=False)):
        if not path.exists():
            random, partial = np.random.default_rng(seed), folder / ".partial" / path.name
            partial.parent.mkdir(exist_ok=True)
            partial.unlink(missing_ok=True)
            record_participant(
                partial, simulated_eyes(random), random, Effect(), round(3600 * length / _TRIAL_EVERY_S)
            )
            partial.replace(path)
    yield f"foveal analyse, {people} recordings of {hours:g} h: {_cost('analyse', study)}"
    yield f"foveal report, one recording of {report_hours:g} h: {_cost('report', long)}"


def _cost(command: str, path: Path) -> str:
    started_s = time.perf_counter()
    with subprocess.Popen(
        [*_COMMAND, command, path], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as child:
        assert child.stderr is not None
        printed = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise child_failure(f"run foveal {command}", os.waitstatus_to_exitcode(status), printed)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    processor_s = usage.ru_utime + usage.ru_stime
    wall_s = time.perf_counter() - started_s
    return f"{wall_s:.1f} s, {processor_s:.1f} s of processor time, {peak_mb:.0f} MB at most"
