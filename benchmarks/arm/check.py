"""Checks that an emulated 64-bit Arm gives the same samples as this machine: `make arm`.

They are not the same to the bit. OpenCV and the face models round differently there, which changes a few
pixels of the view, and an int8 network turns any such change into a little noise.
"""

import json
import math
import platform
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from ...common.errors import FovealError
from ...device import Tracker
from ...device.offline.demo import SETUP
from ...device.vision.eye_region import view_of_region
from ..clip import Clip, demo_calibration
from ..report import format_table
from . import samples
from .system import run_on_arm

# Given the same pixels, the network has no excuse to differ.
MAX_NETWORK_DEG = 0.05
# The whole tracker has one: OpenCV and the face models round differently, so a few pixels of the view
# change, and int8 turns that into noise. One grey level in 1% of a frame's pixels does the same.
MAX_MEDIAN_DEG = 0.3
MAX_SHARE_OF_STATED_ERROR = 0.5
# That noise may also tip half-closed eyes to either side of the threshold for a blink.
HALF_CLOSED_OPENNESS = 0.5
# Long enough for several targets, the clip's blink, and a check by the face mesh.
_FRAME_COUNT = 36


@dataclass(frozen=True)
class Difference:
    """
    Attributes:
        network_deg: The mean difference in the network's gaze, for the same views.
        compared: Frames with gaze on both processors.
        median_deg: Of the angles between those gazes.
        worst_share: The most that such an angle is of the sample's own `error_deg`.
        other_verdicts: Frames, outside blinks, that are valid on one alone or invalid for different reasons.
    """

    network_deg: float
    compared: int
    median_deg: float
    worst_share: float
    other_verdicts: int

    @classmethod
    def between(cls, ours: dict[str, list], theirs: dict[str, list]) -> "Difference":
        network_deg = float(np.abs(np.subtract(ours["network_deg"], theirs["network_deg"])).mean())
        angles_deg, shares, other_verdicts = [], [], 0
        for our, their in zip(ours["samples"], theirs["samples"], strict=True):
            if our["valid"] and their["valid"]:
                angles_deg.append(math.hypot(*(our[name] - their[name] for name in ("yaw_deg", "pitch_deg"))))
                shares.append(angles_deg[-1] / our["error_deg"])
            elif our["reason"] != their["reason"] and not (_half_closed(our) and _half_closed(their)):
                other_verdicts += 1
        # With nothing to compare, nothing has been shown.
        median_deg = median(angles_deg or [math.inf])
        return cls(network_deg, len(angles_deg), median_deg, max(shares, default=math.inf), other_verdicts)

    @property
    def acceptable(self) -> bool:
        return (
            self.network_deg <= MAX_NETWORK_DEG
            and self.median_deg <= MAX_MEDIAN_DEG
            and self.worst_share <= MAX_SHARE_OF_STATED_ERROR
            and not self.other_verdicts
        )


def _half_closed(sample: dict) -> bool:
    return sample["openness"] is not None and sample["openness"] < HALF_CLOSED_OPENNESS


def save_demo_frames(path: Path) -> None:
    """Decoded here, so that both processors start from the same pixels."""
    clip, tracker = Clip.open(None), Tracker(setup=SETUP)
    frames = clip.images[:_FRAME_COUNT]
    stills, targets = zip(*demo_calibration(), strict=True)
    views = [view_of_region(still, region) for still in stills if (region := tracker.observe(still).region)]
    times_s = np.arange(len(frames)) * clip.interval_s
    np.savez(path, stills=stills, targets=targets, views=views, frames=frames, times_s=times_s)


def main() -> None:
    print("Tracking the demo's frames here and on an emulated Arm. This takes a minute or two.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        frames_path, results_path = Path(folder, "frames.npz"), Path(folder, "results.json")
        save_demo_frames(frames_path)
        here = samples.run_every_file(frames_path)
        run_on_arm(samples.__name__, [frames_path, results_path])
        there = json.loads(results_path.read_bytes())

    differences = {name: Difference.between(ours, there["results"][name]) for name, ours in here.items()}
    limits = Difference(MAX_NETWORK_DEG, 1, MAX_MEDIAN_DEG, MAX_SHARE_OF_STATED_ERROR, 0)
    headings = ("network, deg", "samples", "median, deg", "worst, of stated error", "other verdicts")
    rows = (
        (
            name,
            f"{each.network_deg:.4f}",
            "" if each is limits else str(each.compared),
            f"{each.median_deg:.2f}",
            f"{each.worst_share:.0%}",
            str(each.other_verdicts),
        )
        for name, each in {**differences, "limit": limits}.items()
    )
    print(format_table((f"{there['processor']} against {platform.machine()}", *headings), rows))
    if not all(each.acceptable for each in differences.values()):
        raise FovealError("The samples differ by more than the limits.")
    print("The samples agree within the limits.")
