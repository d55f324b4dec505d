"""What one client has asked for, and what it is therefore sent."""

import asyncio
import logging
import math
from collections.abc import Callable, Mapping

from .....common.errors import FovealError
from ...core import Daemon
from ...web.requests import Requests
from .calibrating import DEFAULT_TARGETS, Calibrating
from .lines import Attributes, Request
from .markers import Markers
from .records import GROUPS, TICKS_PER_S

_SWITCH_PREFIX = "ENABLE_SEND_"
_SWITCHES = {f"{_SWITCH_PREFIX}{group}" for group in (*GROUPS, "USER_DATA", "DATA")}
_CONSTANTS: dict[str, Attributes] = {
    "TIME_TICK_FREQUENCY": {"FREQ": TICKS_PER_S},
    "PRODUCT_ID": {"VALUE": "Foveal"},
    "COMPANY_ID": {"VALUE": "Foveal"},
    "SERIAL_ID": {"VALUE": 0},
    "API_ID": {"VALUE": "2.0"},
    "TRACKER_DISPLAY": {"STATE": 0},
}
_MAX_REFUSALS_LOGGED = 20
# From its second calibration on, PyGaze counts on finding the last run's last target before this answer.
_START_PAUSE_S = 0.03

_log = logging.getLogger(__name__)


class Conversation:
    def __init__(self, daemon: Daemon, markers: Markers, send: Callable[[str, Attributes], None]) -> None:
        self._daemon, self._markers, self._send = daemon, markers, send
        self.calibrating = Calibrating(daemon, send)
        self._switched_on: set[str] = set()
        self._has_spoken = False
        self._refusal_count = 0

    def send_record(self, fields_by_group: Mapping[str, Attributes]) -> None:
        if "DATA" not in self._switched_on:
            # PyGaze, which alone asks for the cursor, holds its socket's lock while it waits to read.
            # On a silent line, each of its commands would wait for seconds.
            if not self._has_spoken or "CURSOR" in self._switched_on:
                self._send("ACK", {"ID": "KEEP_ALIVE"})
            return
        groups = {**fields_by_group, "USER_DATA": {"USER": self._markers.take(self)}}
        wanted = (fields for group, fields in groups.items() if group in self._switched_on)
        self._send("REC", {name: value for fields in wanted for name, value in fields.items()})

    async def answer(self, request: Request) -> None:
        self._has_spoken = True
        if request.sets and request.name == "CALIBRATE_START" and request.attributes.get("STATE") == "1":
            await asyncio.sleep(_START_PAUSE_S)
            # PyGaze ignores a target that comes before the answer.
            self._send("ACK", {"ID": request.name, "STATE": 1})
            await self.calibrating.start()
            return
        try:
            if request.sets:
                await self._set(request.name, request.attributes)
            self._send("ACK", {"ID": request.name, **self._get(request.name)})
        except FovealError as error:
            self._refusal_count += 1
            if self._refusal_count <= _MAX_REFUSALS_LOGGED:
                _log.warning("Open Gaze refused %s: %s.", request.name, error)
            self._send("NACK", {"ID": request.name})

    async def _set(self, name: str, given: Mapping[str, str]) -> None:
        calibrating = self.calibrating
        match name:
            case _ if name in _SWITCHES:
                change = self._switched_on.add if _state(given) else self._switched_on.discard
                change(name.removeprefix(_SWITCH_PREFIX))
                self._markers.follow(self, "DATA" in self._switched_on)
            case "USER_DATA":
                await self._mark(given.get("VALUE", "").replace("\t", " "), once="DUR" in given)
            case "SCREEN_SIZE":
                calibrating.screen_px = [_number(given, side, 1, 100_000) for side in ("WIDTH", "HEIGHT")]
            case "CALIBRATE_DELAY":
                calibrating.travel_s = _number(given, "VALUE", 0, 10)
            case "CALIBRATE_TIMEOUT":
                calibrating.hold_s = _number(given, "VALUE", 0.2, 10)
            case "CALIBRATE_CLEAR":
                calibrating.targets = []
            case "CALIBRATE_RESET":
                calibrating.targets = list(DEFAULT_TARGETS)
            case "CALIBRATE_ADDPOINT":
                calibrating.add_target((_number(given, "X", 0, 1), _number(given, "Y", 0, 1)))
            case "CALIBRATE_SHOW":
                calibrating.wants_window = _state(given)
            case "CALIBRATE_START" if not _state(given):
                await calibrating.stop("it was cancelled")

    def _get(self, name: str) -> Attributes:
        calibrating = self.calibrating
        match name:
            case _ if name in _CONSTANTS:
                return _CONSTANTS[name]
            case _ if name in _SWITCHES:
                return {"STATE": name.removeprefix(_SWITCH_PREFIX) in self._switched_on}
            case "USER_DATA":
                return {"VALUE": self._markers.newest(self)}
            case "SCREEN_SIZE":
                width_px, height_px = calibrating.screen_px or (0, 0)
                return {"X": 0, "Y": 0, "WIDTH": round(width_px), "HEIGHT": round(height_px)}
            case "CAMERA_SIZE":
                width_px, height_px = self._daemon.status()["camera"]["frame_px"] or (0, 0)
                return {"WIDTH": width_px, "HEIGHT": height_px}
            case "CALIBRATE_DELAY":
                return {"VALUE": calibrating.travel_s}
            case "CALIBRATE_TIMEOUT":
                return {"VALUE": calibrating.hold_s}
            case "CALIBRATE_CLEAR" | "CALIBRATE_RESET":
                return {"PTS": len(calibrating.targets)}
            case "CALIBRATE_ADDPOINT":
                listed: dict[str, object] = {"PTS": len(calibrating.targets)}
                for number, (x, y) in enumerate(calibrating.targets, 1):
                    listed |= {f"X{number}": x, f"Y{number}": y}
                return listed
            case "CALIBRATE_SHOW":
                return {"STATE": calibrating.wants_window}
            case "CALIBRATE_START":
                return {"STATE": calibrating.run is not None}
            case "CALIBRATE_RESULT_SUMMARY":
                return calibrating.summary()
        raise FovealError("Foveal does not have this command")

    async def _mark(self, text: str, once: bool) -> None:
        if text:
            await Requests(self._daemon).marker(text)
        self._markers.add(text, once)


def _state(given: Mapping[str, str]) -> bool:
    if given.get("STATE") not in ("0", "1"):
        raise FovealError("STATE must be 0 or 1")
    return given["STATE"] == "1"


def _number(given: Mapping[str, str], name: str, low: float, high: float) -> float:
    try:
        # A .NET client writes numbers in its user's locale.
        value = float(given.get(name, "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise FovealError(f"{name} must be a number from {low:g} to {high:g}")
    return value
