"""What a client may ask over its WebSocket. Each request is a method here, and its fields are the arguments.

Nothing that a client sends is trusted, and nothing is ever taken for a path. docs/api.md is generated from
these signatures and docstrings.
"""

import secrets
import time
from typing import Annotated, Any

from msgspec import Meta

from ....calibration.geometry import Fraction
from ....calibration.hardware import Side
from ....calibration.routine.plan import Plan
from ....calibration.store import deleted_names, profile_name
from ....common.errors import FovealError
from ....common.names import plain_name
from ...stream.messages import Marker, Notice
from ...stream.recording import Recorder
from ...stream.trials import AreaMove, Areas, Box, Codes, Name, Text, TrialEnd, TrialStart, check_one_line
from ..calibration_run import CalibrationRequest
from ..core import Daemon
from .dispatch import Number, Reply, dispatch, request

MAX_MARKER_CHARACTERS = 1000
_MAX_SKEW_S = 60.0
_Line = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f]{1,200}\Z")]
_UNCALIBRATED = '{name} has no profile, so gaze is uncalibrated. Calibrate with the profile "{name}" first.'


class Requests:
    """One client's requests.

    Attributes:
        wants_seating: Whether it has asked for advice on how to sit.
    """

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._run: int | None = None
        self._trial: int | None = None
        self._recorder: Recorder | None = None
        self.wants_seating = False

    async def answer(self, text: str | bytes) -> Reply:
        """A reply or an error, under the request's `id`."""
        return await dispatch(self, text)

    async def leave(self) -> None:
        """With its client gone, nobody is drawing a run's targets or a trial's stimulus."""
        if self._trial is not None and self._trial == self._daemon.trials.number:
            self._daemon.trials.end(TrialEnd(_moment(None), completed=False))
        self._daemon.recording.leave_behind(self._recorder)
        if self._run is not None:
            await self._daemon.cancel_calibration("the client that started it has left", self._run)

    @request
    async def status(self) -> Reply:
        """Replies with the status."""
        return self._daemon.status()

    @request
    async def clock(self) -> Reply:
        """Replies with `time_s`. Ask several times, and take the middle of the quickest round trip."""
        return {"time_s": time.perf_counter()}

    @request
    async def marker(self, text: str, time_s: Number | None = None) -> Reply:
        """Sends a line of text to every client and recording. Replies with its `time_s`."""
        if not 0 < len(text) <= MAX_MARKER_CHARACTERS:
            raise FovealError(f"a marker's text must be 1 to {MAX_MARKER_CHARACTERS} characters")
        check_one_line(text, "a marker's text")
        marker = Marker(_moment(time_s), text)
        self._daemon.stream.publish(marker)
        return {"time_s": marker.time_s}

    @request
    async def start_trial(
        self,
        participant: Name | int | None = None,
        conditions: Codes | None = None,
        stimulus: Text | None = None,
        stimulus_box: Box | None = None,
        areas: Areas | None = None,
        time_s: Number | None = None,
    ) -> Reply:
        """Ends any trial, and starts one. Replies with `trial`, `time_s` and the profile's `warnings`.

        Args:
            participant: A name or a whole number. The daemon changes to the profile of that name.
            conditions: Names, each with a text, a number, true, false or null.
            stimulus: The name of what is shown, such as a picture's file.
            stimulus_box: Where that is. By default it fills the screen.
            areas: Names, each with a box, or with null while that area is not on show.
            time_s: The onset, on the daemon's clock. By default it is now.
        """
        name = None if participant is None else plain_name(str(participant), "a participant")
        start = TrialStart(_moment(time_s), name, conditions or {}, stimulus, stimulus_box, areas or {})
        start_s = await self._daemon.trials.start(start, on_arrival=time_s is None)
        self._trial, profile = self._daemon.trials.number, self._daemon.status()["profile"]
        warnings = profile["warnings"] if profile["calibrated"] else [_UNCALIBRATED.format(**profile)]
        return {"trial": self._trial, "time_s": start_s, "warnings": warnings}

    @request
    async def move_areas(
        self, areas: Areas | None = None, stimulus_box: Box | None = None, time_s: Number | None = None
    ) -> None:
        """Moves or adds the areas that it names. The others stay."""
        self._daemon.trials.move_areas(AreaMove(_moment(time_s), areas or {}, stimulus_box))

    @request
    async def end_trial(
        self, results: Codes | None = None, completed: bool = True, time_s: Number | None = None
    ) -> None:
        """`results` are like `conditions`. Unless `completed`, the trial counts as broken off."""
        self._daemon.trials.end(TrialEnd(_moment(time_s), results or {}, completed))

    @request
    async def start_recording(self, name: str | None = None) -> Reply:
        """Records to the `recordings` folder, by default under the time. Replies with `path`.

        It ends a recording whose client has left, and is refused during any other.
        """
        stem = _fresh_name() if name is None else plain_name(name, "a recording").removesuffix(".csv")
        folder = self._daemon.settings.recordings
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / f"{stem}.csv"
        await self._daemon.recording.stop_if_left_behind()
        self._recorder = self._daemon.recording.start(path)
        return {"path": str(path)}

    @request
    async def stop_recording(self) -> Reply:
        """Replies with `path`, and with `problem` if the recording had stopped early."""
        recorder = await self._daemon.recording.stop()
        if recorder is None:
            raise FovealError("nothing is being recorded")
        return recorder.status()

    @request
    async def recentre(self) -> None:
        """Takes the head's present pose as opentrack's centre."""
        if self._daemon.settings.opentrack is None:
            raise FovealError("only --opentrack has a centre, and the daemon was started without it")
        self._daemon.stream.publish(Notice("recentre", {"time_s": time.perf_counter()}))

    @request
    async def seating(self, on: bool = True) -> None:
        """Turns this client's `seating` messages on or off."""
        self.wants_seating = on

    @request
    async def calibrate(
        self,
        targets: Any = None,
        validation_targets: Any = None,
        pace: Any = "normal",
        head_turns: Any = False,
        mode: Any = "replace",
        eye: Any = None,
        limit_deg: Any = None,
        keep_if_worse: Any = False,
        profile: str | None = None,
        screen_mm: tuple[Side, Side] | None = None,
        screen_px: tuple[Side, Side] | None = None,
        save_frames: bool = False,
        dry_run: bool = False,
    ) -> Reply:
        """Starts a run, and replies with its number as `run`.

        Args:
            targets: 1, 5, 9, 13, "pursuit" or a list of `[x, y]`. The default is 9, or two for a touch-up.
            validation_targets: A list of other `[x, y]`. The default is four, or none for a touch-up.
            pace: "normal", "slow" or "manual".
            head_turns: Adds four targets with the head turned.
            mode: "replace", "add", "touch-up" or "check".
            eye: "both", "left" or "right". The default is the profile's.
            limit_deg: The accuracy that a check allows, by default 4.
            keep_if_worse: Replaces the profile even if that does better.
            profile: The name to save under, add to or check. The default is the one in use.
            screen_mm: `[width, height]`. It must not contradict the daemon's settings.
            screen_px: Kept in the profile, so that the page notices another screen.
            save_frames: Saves the pictures in the `recordings` folder.
            dry_run: Starts nothing. It is refused as the run would be, or replies with `profile` and
                `replaces`.
        """
        folder = self._daemon.settings.recordings / f"calibration-{_fresh_name()}"
        asked = CalibrationRequest(
            Plan.choose(targets, validation_targets, pace, head_turns, mode, eye, limit_deg, keep_if_worse),
            None if profile is None else profile_name(profile),
            screen_mm,
            screen_px,
            folder if save_frames else None,
        )
        if dry_run:
            prepared = await self._daemon.prepare_calibration(asked)
            return {"profile": prepared.name, "replaces": prepared.replaces}
        self._run = await self._daemon.start_calibration(asked)
        return {"run": self._run}

    @request
    async def advance(self) -> None:
        """At the manual pace, says that the target is being looked at."""
        await self._daemon.advance_calibration()

    @request
    async def cancel(self, run: int | None = None, because: _Line = "it was cancelled") -> None:
        """Ends the calibration that is running, or only that `run`. `because` becomes its `failure`."""
        await self._daemon.cancel_calibration(because, run)
        if run is None:
            # A page may be counting down to a run that has not yet begun.
            self._daemon.stream.publish(Notice("cancel", {"time_s": time.perf_counter(), "because": because}))

    @request
    async def keep_calibration(self, run: int) -> None:
        """Saves the last run, if it was refused as `worse`. A second `calibration` follows."""
        self._daemon.stream.publish(Notice("calibration", await self._daemon.profiles.keep(run)))

    @request
    async def learn(
        self, x: Fraction, y: Fraction, screen: Annotated[int, Meta(ge=0)] = 0, time_s: Number | None = None
    ) -> Reply:
        """Learns from a click that gaze alone did not choose. Replies with `learned`, true or false."""
        return {"learned": await self._daemon.profiles.learn((x, y), screen, _moment(time_s))}

    @request
    async def forget_clicks(self) -> None:
        """Undoes all that clicks have taught."""
        await self._daemon.profiles.forget_clicks()

    @request
    async def profiles(self) -> Reply:
        """Replies with `profiles` (each has `name`, `can_undo`, and a summary or `error`) and `deleted`."""
        return {"profiles": await self._daemon.profiles.summaries(), "deleted": deleted_names()}

    @request
    async def use_profile(self, name: str, missing_ok: bool = False) -> None:
        """With `missing_ok`, a name that has no profile is tracked uncalibrated."""
        await self._daemon.profiles.use(profile_name(name), missing_ok)

    @request
    async def delete_profile(self, name: str, purge: bool = False) -> None:
        """Without `purge`, the profile can be brought back."""
        profiles = self._daemon.profiles
        await (profiles.purge if purge else profiles.delete)(profile_name(name))

    @request
    async def undo_profile(self, name: str) -> None:
        """Brings back what the profile was before its last change."""
        await self._daemon.profiles.undo(profile_name(name))


def _moment(time_s: float | None) -> float:
    """By default, now."""
    now_s = time.perf_counter()
    if time_s is not None and abs(time_s - now_s) > _MAX_SKEW_S:
        raise FovealError(
            f"time_s must be within {_MAX_SKEW_S:.0f} s of the daemon's clock, "
            f"which reads {now_s:.1f}: add the clock offset, or leave the time out"
        )
    return round(now_s if time_s is None else time_s, 6)


def _fresh_name() -> str:
    """The time alone is not enough: two may be wanted in one second, or by two daemons."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
