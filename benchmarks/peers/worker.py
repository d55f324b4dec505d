"""Runs one tracker on the job in the current folder, in that tracker's own environment.

`contestant.py` writes the job and reads the result.
"""

import contextlib
import importlib
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..timing import time_tracking
from .adapter import Array, Regressor, Timed

JOB_NAME, RESULT_NAME = "job.json", "result.json"

_NETWORK_EVENTS = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}


def time_clip(adapter: Timed, clip: dict[str, Any]) -> dict[str, Any]:
    frames = np.load(clip["frames"], mmap_mode="r")
    make, receive = adapter.camera_path(clip["buffer"]) if clip["buffer"] else (np.array, lambda frame: frame)
    # Each tracker is handed a new buffer, as a camera or a decoder would hand it, outside the timed part.
    played = ((make(frames[index]), time_s) for index, time_s in clip["playlist"])
    timing, valid_share = time_tracking(lambda buffer, time_s: adapter.track(receive(buffer), time_s), played)
    return {"timing": asdict(timing), "valid_share": valid_share}


def predict_trials(adapter: Regressor, trials: Sequence[dict[str, Any]]) -> list[tuple]:
    """Trial, picture, x and y, for each test picture that gave gaze."""
    known: dict[str, Array | None] = {}

    def features(path: str) -> Array | None:
        if path not in known:
            known[path] = adapter.still_features(np.load(path))
        return known[path]

    rows = []
    for trial in trials:
        adapter.new_session()
        if not adapter.features_are_reusable:
            known.clear()
        if adapter.learn([(features(path), target) for path, target in trial["calibration"]]):
            for path, name in trial["test"]:
                if (seen := features(path)) is not None:
                    rows.append((trial["name"], name, *map(float, adapter.predict(seen))))
    return rows


def _refuse_network(event: str, _arguments: tuple) -> None:
    if event in _NETWORK_EVENTS:
        raise PermissionError("a tracker under test may not use the network")


def _keep_to_one_core() -> None:
    """Threads that start later inherit this. Where it is not to be had, their CPU time still counts."""
    cv2.setNumThreads(1)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main() -> None:
    job = json.loads(Path(JOB_NAME).read_bytes())
    sys.addaudithook(_refuse_network)
    _keep_to_one_core()
    adapter = importlib.import_module(job["adapter"], __package__).Adapter(**job["settings"])

    adapter.calibrate([(np.load(path), target) for path, target in job["calibration"]])
    speeds = [time_clip(adapter, clip) for clip in job["clips"]]
    predictions = predict_trials(adapter, job["trials"]) if isinstance(adapter, Regressor) else []
    Path(RESULT_NAME).write_text(json.dumps({"speeds": speeds, "predictions": predictions}), encoding="utf-8")


if __name__ == "__main__":
    main()
