"""Checks made by tracking a camera for a few seconds. No picture is kept."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import median

from ...calibration.routine.seating import Advice
from ...calibration.sample import Reason
from ...calibration.setup_choice import choose_setup
from ...common.plane import size_text
from ..normalise import EYE_SEPARATION_PX
from ..pixels import Pixels
from ..sources import Source
from ..sources.feed import Feed
from ..sources.webcam import LEAST_USEFUL_RATE_HZ
from ..tracker import Tracker
from ..vision.eye_region import seating_advice
from .finding import Finding
from .upright import MAY_BE_TURNED

_OPENING_PATIENCE_S = 10.0
_CLOSING_PATIENCE_S = 2.0
_POLL_S = 0.1
_ENOUGH_OF_RATE = 0.8
_ENOUGH_OF_EYE_PIXELS = 0.75
_CAMERA_FIX = "Close other programs that use the camera, such as Foveal's daemon, or choose another."
_FACE_FIXES = {
    Reason.TOO_DARK: "Add light in front of you, and see that the lens is uncovered.",
    Reason.TOO_SMALL: "Come closer.",
}
_OTHER_FACE_FIX = "Sit in front of the camera, at arm's length and with both eyes in view, while this runs."


@dataclass
class CameraTest:
    """What a camera gave.

    Attributes:
        camera: The feed's status.
        hung: A thread was left behind in the camera's driver.
        stamps: The number and the capture time of each frame that was tracked.
        reasons: Counts the frames in which the eyes were not seen.
        faceless: The latest frame that might show a face if it were turned.
        turning: How to turn the frames, if that is what hides the face.
    """

    camera: dict = field(default_factory=dict)
    fov_deg: float | None = None
    hung: bool = False
    stamps: list[tuple[int, float]] = field(default_factory=list)
    tracking_s: list[float] = field(default_factory=list)
    separations_px: list[float] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
    reasons: Counter[Reason | None] = field(default_factory=Counter)
    faceless: Pixels | None = None
    turning: str | None = None

    def track(self, tracker: Tracker, image: Pixels | None, time_s: float | None) -> None:
        started_s = time.perf_counter()
        observation = tracker.observe(image, time_s)
        self.tracking_s.append(time.perf_counter() - started_s)
        features, region = observation.features, observation.region
        if observation.usable and features and region and image is not None:
            self.separations_px.append(math.dist(*region.eyes_px))
            self.advice.append(seating_advice(image, region, math.hypot(*features.origin_mm)))
        else:
            self.reasons[observation.reason] += 1
            if observation.reason in MAY_BE_TURNED:
                self.faceless = image


def try_camera(open_source: Callable[[], Source], tracker: Tracker, seconds: float) -> CameraTest:
    """Through the daemon's feed, so that a camera that hangs cannot hang the doctor."""
    test, arrived = CameraTest(), threading.Event()
    feed = Feed(open_source, loop=False, on_frame=arrived.set)
    feed.start()
    deadline_s = time.perf_counter() + _OPENING_PATIENCE_S
    try:
        while time.perf_counter() < deadline_s:
            arrived.wait(_POLL_S)
            arrived.clear()
            over = feed.state in ("unavailable", "ended")
            if capture := feed.take():
                if not test.stamps:
                    deadline_s = time.perf_counter() + seconds
                    tracker.use(None, choose_setup({}, camera_fov_deg=feed.fov_deg).setup)
                test.stamps.append((capture.number, capture.time_s))
                test.track(tracker, capture.pixels, None if capture.still else capture.time_s)
            if over:
                break
        test.camera, test.fov_deg = feed.status(), feed.fov_deg
    finally:
        test.hung = not feed.stop(_CLOSING_PATIENCE_S)
    return test


def judge(test: CameraTest) -> Iterator[Finding]:
    camera = test.camera
    if not test.stamps or test.hung or camera["state"] == "unavailable":
        problem = camera["problem"] or "The camera does not answer. Try unplugging it."
        yield Finding("Camera", problem, _CAMERA_FIX)
        return
    size = f", {size_text(camera['frame_px'])}" if camera["frame_px"] else ""
    coding = f" in {camera['format']}" if camera["format"] else ""
    view = f", {test.fov_deg:g} degrees along the diagonal" if test.fov_deg else ""
    yield Finding(
        "Camera", f"{camera['name'] or 'A replay'}{size}{coding}{view}.", " ".join(camera["warnings"]) or None
    )
    if len(test.stamps) > 1 and (camera["name"] or camera["nominal_rate_hz"]):
        yield from _judge_rates(test)
    yield from _judge_face(test)


def _judge_rates(test: CameraTest) -> Iterator[Finding]:
    (first, first_s), (last, last_s) = test.stamps[0], test.stamps[-1]
    rate_hz, nominal_hz = (last - first) / (last_s - first_s), test.camera["nominal_rate_hz"]
    found = f"{rate_hz:.1f} a second" + (f", of the {nominal_hz:.3g} promised." if nominal_hz else ".")
    slow = rate_hz < max(_ENOUGH_OF_RATE * (nominal_hz or 0), LEAST_USEFUL_RATE_HZ)
    # A rate that was low from the start is the mode's, and no light would raise it.
    as_promised = nominal_hz and rate_hz >= _ENOUGH_OF_RATE * nominal_hz
    fix = "Try --camera-mode 640x480."
    if not as_promised:
        fix = "Add light, since webcams slow down in the dark, or try --camera-mode 640x480."
    yield Finding("Frame rate", found, fix if slow else None)

    frame_s = median(test.tracking_s)
    fix = "Frames will be dropped. Close other programs, or ask for a lower rate with --camera-mode."
    yield Finding("Tracking", f"{1000 * frame_s:.1f} ms a frame.", fix if frame_s * rate_hz > 1 else None)


def _judge_face(test: CameraTest) -> Iterator[Finding]:
    found = f"The eyes were seen in {len(test.advice)} of {len(test.stamps)} frames"
    if len(test.advice) <= test.reasons.total():
        reason = test.reasons.most_common(1)[0][0] or Reason.NO_FACE
        yield Finding(
            "Face", f"{found} (mostly {reason}).", test.turning or _FACE_FIXES.get(reason, _OTHER_FACE_FIX)
        )
        return
    position, light, glare = (
        Counter(getattr(advice, name) for advice in test.advice).most_common(1)[0][0]
        for name in ("position", "light", "glare")
    )
    yield Finding("Face", f"{found}.", position)
    yield Finding("Light", "Poor." if light or glare else "Even, and without glare.", light or glare)
    separation_px = math.floor(median(test.separations_px))
    small = separation_px < _ENOUGH_OF_EYE_PIXELS * EYE_SEPARATION_PX
    found = f"{separation_px} pixels apart, and the network uses {EYE_SEPARATION_PX:g}."
    yield Finding("Eye size", found, "Come closer, or choose a larger --camera-mode." if small else None)
