"""One client's calibration: it sets the targets and their timing and draws them, and the routine runs."""

import logging
import math
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from .....calibration.routine.plan import LAYOUTS, MAX_TARGETS, Plan
from .....common.errors import FovealError
from .....common.plane import Point
from ....stream.messages import Notice
from ...calibration_run import CalibrationRequest
from ...core import Daemon
from .lines import Attributes
from .records import NOWHERE

# Nothing validates these fits, so they must not replace a profile that the user made.
PROFILE_NAME = "open-gaze"
DEFAULT_TARGETS = LAYOUTS[5]

_log = logging.getLogger(__name__)


class Calibrating:
    """
    Attributes:
        travel_s, hold_s: The time for each target to arrive, and for which it is then sampled.
        wants_window: The client has asked the tracker to draw the targets.
        screen_px: As the client gave it.
    """

    def __init__(self, daemon: Daemon, send: Callable[[str, Attributes], None]) -> None:
        self._daemon, self._send = daemon, send
        self.targets: list[Point] = list(DEFAULT_TARGETS)
        self.travel_s, self.hold_s = 0.5, 1.25
        self.wants_window = False
        self.screen_px: Sequence[float] | None = None
        self.run: int | None = None
        self._shown: tuple[Point, ...] = ()
        self._gaze_at: dict[Point, Point] = {}
        self._early_news: list[Notice] | None = None

    def add_target(self, target: Point) -> None:
        if len(self.targets) == MAX_TARGETS:
            raise FovealError(f"there may be at most {MAX_TARGETS} targets")
        self.targets.append(target)

    async def start(self) -> None:
        if self.run is not None:
            return  # PyGaze repeats a command whose answer it has not yet read.
        self._shown, self._early_news = tuple(self.targets), []
        try:
            if self.wants_window:
                raise FovealError("Foveal opens no window for it: let the client draw the targets")
            plan = Plan.scheduled(self._shown, self.travel_s, self.hold_s)
            self.run = await self._daemon.start_calibration(CalibrationRequest(plan, PROFILE_NAME))
        except FovealError as error:
            self._finish(str(error), {})
        # The first target is announced before the run's number is known here.
        early_news, self._early_news = self._early_news, None
        for notice in early_news:
            self.hear(notice)

    async def stop(self, because: str) -> None:
        run, self.run = self.run, None
        if run is not None:
            await self._daemon.cancel_calibration(because, run)

    def hear(self, notice: Notice) -> None:
        body = notice.body
        if self._early_news is not None:
            self._early_news.append(notice)
        elif notice.type == "target" and body["run"] == self.run:
            self._send(
                "CAL", {"ID": "CALIB_START_PT", "PT": body["number"], "CALX": body["x"], "CALY": body["y"]}
            )
        elif notice.type == "calibration" and body["run"] == self.run:
            scored = body["fitted"]["targets"] if body["passed"] else []
            means = {t["target"]: tuple(np.mean(t["points"], axis=0)) for t in scored if t["points"]}
            self._finish(body["failure"], means)

    def summary(self) -> Attributes:
        error_px = math.nan
        if self._gaze_at and self.screen_px:
            misses_px = (np.array([*self._gaze_at.values()]) - [*self._gaze_at]) * self.screen_px
            error_px = fmean(np.linalg.norm(misses_px, axis=1))
        return {"AVE_ERROR": error_px, "VALID_POINTS": sum(t in self._gaze_at for t in self._shown)}

    def _finish(self, failure: str | None, gaze_at: dict[Point, Point]) -> None:
        """The protocol has no word for failure, so every target is then invalid."""
        self.run, self._gaze_at = None, gaze_at
        if failure:
            _log.warning("An Open Gaze calibration failed: %s.", failure.rstrip("."))
        # PyGaze counts the targets by these attributes, so there may be no others.
        result: dict[str, object] = {"ID": "CALIB_RESULT"}
        for number, target in enumerate(self._shown, 1):
            result |= {f"CALX{number}": target[0], f"CALY{number}": target[1]}
            x, y = gaze_at.get(target, NOWHERE)
            for eye in "LR":
                result |= {f"{eye}X{number}": x, f"{eye}Y{number}": y, f"{eye}V{number}": target in gaze_at}
        self._send("CAL", result)
