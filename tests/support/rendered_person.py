"""A rendered person who looks where they are told, and a fake camera that films them."""

import math
import threading
import time
from functools import cache
from pathlib import Path

from foveal.calibration.geometry import Setup
from foveal.calibration.routine.plan import HEAD_TURNS, LAYOUTS, VALIDATION_TARGETS
from foveal.device import FovealError
from foveal.device.sources import Frame, Source, open_source

VIDEO_PATH = Path(__file__).with_name("rendered_person.mp4")
SETUP = Setup((344, 194))
FRAME_PX = (640, 480)
_TURNS_DEG = {"left": (-10, 0), "right": (10, 0), "up": (0, 7), "down": (0, -7)}
# Each place, with the turn of the head there. The video has OPEN_FRAMES and then a blink for each.
PLACES = dict.fromkeys((*LAYOUTS[13], *VALIDATION_TARGETS), (0, 0)) | {
    place: _TURNS_DEG[turn] for turn, place in HEAD_TURNS.items()
}
OPEN_FRAMES = 4

_BLINK_EVERY_S, _BLINK_S = 2.3, 0.13
# A target that is drawn further than this from any place leaves the eyes where they were.
_NEAR = 0.01


@cache
def pictures():
    with open_source(VIDEO_PATH) as source:
        images = [frame.image for frame in source]
    each = OPEN_FRAMES + 1
    return {place: images[index * each : (index + 1) * each] for index, place in enumerate(PLACES)}


class RenderedPerson:
    def __init__(self, reaction_s=0.22):
        self._reaction_s = reaction_s
        self._looks = [(-math.inf, (0.5, 0.5))]
        self._frame_count = 0

    def see(self, x, y, time_s):
        place = min(PLACES, key=lambda place: math.dist(place, (x, y)))
        if math.dist(place, (x, y)) < _NEAR and place != self._looks[-1][1]:
            self._looks.append((time_s + self._reaction_s, place))

    def picture(self, time_s):
        place = next(place for from_s, place in reversed(self._looks) if from_s <= time_s)
        self._frame_count += 1
        blinking = time_s % _BLINK_EVERY_S < _BLINK_S
        return pictures()[place][OPEN_FRAMES if blinking else self._frame_count % OPEN_FRAMES]


class FakeCamera:
    """Pass `open` to a daemon. Clear `plugged_in` or `answering` to make it fail."""

    def __init__(self, rate_hz=30):
        pictures()
        self.person = RenderedPerson()
        self.name, self.rate_hz = "Fake camera", rate_hz
        self.plugged_in, self.answering = threading.Event(), threading.Event()
        self.plugged_in.set()
        self.answering.set()
        self.open_count = 0
        self.times_s = []

    def open(self):
        if not self.plugged_in.is_set():
            raise FovealError("Cannot open the fake camera.")
        self.open_count += 1
        return Source(self._frames(), None, live=True, name=self.name, rate_hz=self.rate_hz)

    def _frames(self):
        while self.plugged_in.is_set():
            time.sleep(-time.perf_counter() % (1 / self.rate_hz))
            self.answering.wait()
            self.times_s.append(time.perf_counter())
            yield Frame(self.person.picture(self.times_s[-1]), self.times_s[-1], "")
        raise FovealError("The fake camera was unplugged.")
