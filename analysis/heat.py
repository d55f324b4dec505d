"""Gathers gaze on each stimulus, in the stimulus's own frame, so that screens and scrolling do not matter."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ..common.arrays import Array
from ..common.plane import Size
from ..device.analysis.figures import gaze_counts
from ..device.analysis.trial import WHOLE_SCREEN
from ..device.stream.trials import Box
from .looks import TrialGaze

MAX_HEAT_MAPS = 24
_SIDE = 120
# Areas that are this near, as a share of the stimulus, are taken to be the same on another screen.
_SAME_PLACE = 0.1


@dataclass
class Heat:
    """A stimulus with one arrangement of areas, as it was first shown."""

    stimulus: str | None
    size_mm: Size
    areas: dict[str, Box]
    by_participant: dict[str, Array] = field(default_factory=dict)

    def of_group(self, participants: Collection[str]) -> tuple[Array, int]:
        """Everyone weighs the same. Also gives how many there are."""
        own = [
            each / each.sum()
            for name, each in self.by_participant.items()
            if name in participants and each.any()
        ]
        return sum(own, np.zeros((_SIDE, _SIDE), np.float32)), len(own)

    def shows(self, stimulus: str | None, areas: dict[str, Box]) -> bool:
        return (stimulus, areas.keys()) == (self.stimulus, self.areas.keys()) and all(
            abs(edge - own) < _SAME_PLACE
            for name, box in areas.items()
            for edge, own in zip(box, self.areas[name], strict=True)
        )


class HeatGatherer:
    """
    Attributes:
        left_out: The count of trials that came after the limit was reached.
    """

    def __init__(self) -> None:
        self.heats: list[Heat] = []
        self.left_out = 0

    def add(self, participant: str, gaze: TrialGaze) -> None:
        trial = gaze.trial
        left, top, right, bottom = trial.stimulus_box.first_box or WHOLE_SCREEN
        width, height = right - left, bottom - top
        areas: dict[str, Box] = {
            name: (
                (box[0] - left) / width,
                (box[1] - top) / height,
                (box[2] - left) / width,
                (box[3] - top) / height,
            )
            for name, track in trial.areas.items()
            if (box := track.first_box)
        }
        heat = next((each for each in self.heats if each.shows(trial.stimulus, areas)), None)
        if heat is None and len(self.heats) == MAX_HEAT_MAPS:
            self.left_out += 1
            return
        if heat is None:
            width_mm, height_mm = gaze.span.screen_mm
            self.heats.append(heat := Heat(trial.stimulus, (width * width_mm, height * height_mm), areas))
        boxes = trial.stimulus_box.at(gaze.times_s)
        points = (gaze.span.points - boxes[:, :2]) / (boxes[:, 2:] - boxes[:, :2])
        counts = gaze_counts(points, _SIDE, gaze.gaze_s())
        heat.by_participant[participant] = heat.by_participant.get(participant, 0) + counts
