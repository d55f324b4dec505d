"""The half of the Arm check that runs on both processors: FRAMES.npz in, RESULTS.json out."""

import json
import platform
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...device import Tracker
from ...device.model import Model
from ...device.offline.demo import SETUP
from ...device.vision.columns import GAZE_DEG


def run_every_file(frames_path: Path) -> dict[str, dict[str, list]]:
    """For each file of the shipped model: its gaze for the given views, and the tracker's samples."""
    with np.load(frames_path) as file:
        given = dict(file)
    model, results = Model.open(), {}
    for backend, precision in model.variants:
        run = model.load(backend, precision)
        tracker = Tracker(setup=SETUP, backend=backend, precision=precision)
        tracker.calibrate(zip(given["stills"], given["targets"].tolist(), strict=True))
        frames = zip(given["frames"], given["times_s"].tolist(), strict=True)
        results[f"{backend} {precision}"] = {
            "network_deg": [run.on_view(view)[:, GAZE_DEG].tolist() for view in given["views"]],
            "samples": [asdict(tracker.process(frame, time_s)) for frame, time_s in frames],
        }
    return results


if __name__ == "__main__":
    frames_path, results_path = map(Path, sys.argv[1:])
    answer = {"processor": platform.machine(), "results": run_every_file(frames_path)}
    results_path.write_text(json.dumps(answer), encoding="utf-8")
