"""Samples and presses of the switch go in. Actions and a scene come out."""

import math
from dataclasses import dataclass

from ...stream.messages import Gaze, Message, Notice
from ..actions import Action, Button, Click, Key, Scroll
from ..box import Box
from ..choices import Choices
from ..desk import Desk
from ..scene import Dot, Ring, Scene, Tile, banner
from .calibrating import Calibrating
from .head_aim import HeadAim
from .pages import KEYBOARD, MENU, PAUSED, ZOOM_MENU, Command, Page
from .panel import Panel
from .reading import Reading
from .senses import UPRIGHT, Axes, Moment, Senses
from .zoom import Zoom

# A natural blink is shorter.
LONG_BLINK_S = (0.5, 2.0)
PAUSE_S = 3.0
# With no overlay to choose from, a closure of this length asks for a calibration. A longer one is a rest.
CALIBRATE_S = (6.0, 12.0)
_CALIBRATION_TRIES = 3
_TAB_MM = (14.0, 44.0)
# What counts as a look at the tab, which is far larger than the tab.
_TAB_REACH_MM = (100.0, 120.0)
# An old calibration can miss even that, up or down.
_TAB_FAR_REACH_MM = (100.0, 280.0)
# The pace of the tab's dwell for a look so far out, and for a reader, whose lines may end beside it.
_TAB_DOUBTFUL_PACE = 0.4
_TAB_EXTRA_DWELL_S = 0.4
# The pointer's own keys come back as if from the user's switch.
_ECHO_S = 0.3
# Of the screen's height, each way from its middle.
_SCROLL_FROM_SHARE = 0.22
_SCROLL_NOTCHES_PER_S = (2.0, 10.0)
_CLICKS = {Command.LEFT: Click("left"), Command.RIGHT: Click("right"), Command.DOUBLE: Click("left", 2)}


@dataclass
class _Scrolling:
    screen: Box
    notches: float = 0.0


class Pointer:
    def __init__(self, desk: Desk, choices: Choices, axes: Axes = UPRIGHT) -> None:
        self._desk, self._choices = desk, choices
        self._dwell_s = choices.dwell_s if "dwell" in choices.clicks else None
        self._senses = Senses(desk, axes, lids_click=bool({"blink", "wink"} & set(choices.clicks)))
        self._aim = HeadAim(desk, choices)
        self._tab = Box.around(desk.screens[0].at(1, 0.5) - _TAB_MM[0] / 2, *_TAB_MM)
        self._tab_reach = Box.around(self._tab.centre, *_TAB_REACH_MM)
        # With none, the user is pointing, or in the zoom mode is at rest.
        self._task: Panel | Zoom | Calibrating | _Scrolling | None = None
        # What was chosen from the panel for the next click. Meanwhile the tab is out of the way.
        self._command: Command | None = None
        self.paused = self._dragging = self._switched = self._others_calibrate = self._calibrated = False
        self._tries_left = _CALIBRATION_TRIES
        self._tab_s, self._reading = 0.0, Reading()
        # How far below the tab the gaze was measured when it last opened the panel.
        self._error_down_mm = 0.0
        self._time_s = self._typed_s = -math.inf
        self._cursor_at = desk.move_to(self._aim.point)

    def press_switch(self) -> None:
        self._switched = self._time_s - self._typed_s > _ECHO_S

    def hear(self, message: Message) -> list[Action]:
        if isinstance(message, Notice):
            return self._hear_notice(message)
        if not isinstance(message, Gaze):
            return []
        self._time_s = message.time_s
        actions = self._follow(self._senses.read(message))
        if any(isinstance(action, Key) for action in actions):
            self._typed_s = self._time_s
        return actions

    def scene(self) -> Scene:
        task, aim, by_head = self._task, self._aim, self._choices.mode != "zoom"
        if self._others_calibrate:
            return ()
        if isinstance(task, Zoom | Calibrating):
            return task.scene()
        if isinstance(task, Panel):
            return (*task.scene(), Dot.at(aim.point)) if by_head else task.scene()
        text = "Paused" if self.paused else "Stop" if task else "Menu"
        progress = self._tab_s / (self._choices.dwell_s + _TAB_EXTRA_DWELL_S)
        scene: Scene = (Tile(self._tab, text, progress > 0, progress),)
        if self.paused or task:
            scene += (Dot.at(aim.point),) if self._choices.mode == "head" else ()
            return (*scene, banner(task.screen, "Look up or down to scroll")) if task else scene
        if self._command:
            text = "Drop" if self._dragging else self._command.value.replace("\n", " ")
            scene = (banner(self._desk.screens[0], f"{text}: choose a place"),)
        return (*scene, Ring.at(aim.point, aim.progress)) if self._dwell_s and aim.steered else scene

    @property
    def _needs_calibration(self) -> bool:
        return not self._calibrated and self._choices.mode != "head"

    def _hear_notice(self, notice: Notice) -> list[Action]:
        task, body = self._task, notice.body
        if notice.type == "status":
            self._calibrated = body["profile"]["calibrated"]
        if isinstance(task, Calibrating):
            if notice.type == "target":
                task.hear_target(body)
            elif notice.type == "calibration":
                task.hear_result(body)
        elif notice.type == "status":
            self._others_calibrate = body["calibrating"]
            if self._others_calibrate:
                return self._stop()
            if self._needs_calibration and self._tries_left:
                return self._obey(Command.CALIBRATE)
        return []

    def _follow(self, moment: Moment) -> list[Action]:
        switched, self._switched = self._switched, False
        task, clicks = self._task, self._choices.clicks
        if isinstance(task, Calibrating):
            return self._follow_calibration(task, moment)
        if self._others_calibrate:
            return []
        if moment.closed_s >= PAUSE_S:
            return self._after_long_closure(moment.closed_s)
        if self._choices.mode != "zoom":
            self._aim.follow(moment)
        asleep = self._dragging and moment.time_s - moment.seen_s > PAUSE_S
        if asleep or (moment.lost and not isinstance(task, Panel)):
            return self._stop()

        blinked = "blink" in clicks and LONG_BLINK_S[0] <= moment.closed_s <= LONG_BLINK_S[1]
        triggered = (switched or blinked or ("wink" in clicks and moment.winked)) and not moment.lost
        if isinstance(task, Panel):
            chosen = task.follow(moment, self._cursor(moment, self._choices.mode != "zoom"), triggered)
            return [chosen] if isinstance(chosen, Key) else self._obey(chosen) if chosen else []
        if isinstance(task, Zoom):
            return self._follow_zoom(task, moment, triggered)
        if not (self.paused or task or self._choices.mode == "zoom"):
            return self._point_by_head(moment, triggered)

        cursor = self._cursor(moment, self._choices.mode == "head")
        if moment.look and moment.seen and self._choices.mode != "head":
            self._reading.follow(moment.look, moment.time_s, moment.step_s, leapt=True)
        if self._looks_at_tab(cursor, moment) and cursor is not None:
            self._error_down_mm = (self._tab_reach.nearest(cursor) - self._tab.centre).imag
            return self._stop() if task else self._open(PAUSED if self.paused else ZOOM_MENU)
        if task and cursor is not None and moment.seen and not self._tab_s:
            return self._scroll(task, cursor, moment.step_s)
        if triggered and not (self.paused or task):
            self._task = zoom = Zoom(self._desk, self._dwell_s, moment.time_s)
            return self._follow_zoom(zoom, moment, triggered)
        return []

    def _cursor(self, moment: Moment, by_head: bool) -> complex | None:
        if moment.lost:
            return None
        return self._aim.point if by_head else moment.look and moment.look.point

    def _point_by_head(self, moment: Moment, triggered: bool) -> list[Action]:
        aim = self._aim
        if not (triggered or (self._dwell_s and aim.progress >= 1)):
            before, self._cursor_at = self._cursor_at, self._desk.move_to(aim.point)
            return [] if self._cursor_at == before else [self._cursor_at]
        if self._choices.overlay and not self._command and not self._tab.distance(aim.point):
            return self._open(MENU)
        # A click where the gaze alone put the pointer would only teach the gaze its own error.
        return self._act(aim.point, moment.seen_s if aim.steered else None)

    def _follow_zoom(self, zoom: Zoom, moment: Moment, triggered: bool) -> list[Action]:
        zoom.follow(moment, triggered)
        if zoom.point is not None:
            return self._act(zoom.point, zoom.first_look_s)
        return self._stop() if zoom.cancelled else []

    def _follow_calibration(self, calibrating: Calibrating, moment: Moment) -> list[Action]:
        actions = calibrating.follow(moment)
        if calibrating.passed is not None:
            self._tries_left = _CALIBRATION_TRIES if calibrating.passed else max(self._tries_left - 1, 0)
            self._stop()
            self.paused = (self.paused or self._needs_calibration) and not calibrating.passed
            if self.paused and self._needs_calibration and self._tries_left:
                return self._obey(Command.CALIBRATE)
        return actions

    def _looks_at_tab(self, cursor: complex | None, moment: Moment) -> bool:
        # While scrolling, a look at the top or the bottom has a meaning of its own.
        reach = self._tab_reach if self._task else Box.around(self._tab.centre, *_TAB_FAR_REACH_MM)
        if cursor is None or reach.distance(cursor) or not self._choices.overlay:
            self._tab_s = max(self._tab_s - 2 * moment.step_s, 0.0)
        elif moment.seen:
            doubtful = self._tab_reach.distance(cursor) or (self._reading.is_likely and not self._task)
            self._tab_s += moment.step_s * (_TAB_DOUBTFUL_PACE if doubtful else 1)
        return self._tab_s >= self._choices.dwell_s + _TAB_EXTRA_DWELL_S

    def _scroll(self, scrolling: _Scrolling, cursor: complex, step_s: float) -> list[Action]:
        up = 0.5 - scrolling.screen.fractions(cursor)[1]
        if abs(up) < _SCROLL_FROM_SHARE or scrolling.screen.distance(cursor) > scrolling.screen.height / 3:
            scrolling.notches = 0.0
            return []
        slow, fast = _SCROLL_NOTCHES_PER_S
        share = min((abs(up) - _SCROLL_FROM_SHARE) / (0.5 - _SCROLL_FROM_SHARE), 1.0)
        scrolling.notches += math.copysign((slow + (fast - slow) * share) * step_s, up)
        whole = int(scrolling.notches)
        scrolling.notches -= whole
        return [Scroll(whole)] if whole else []

    def _act(self, point: complex, looked_s: float | None) -> list[Action]:
        """Carry out the chosen command at this place."""
        command, dropping = self._command or Command.LEFT, self._dragging
        actions: list[Action] = [self._desk.move_to(point), *self._stop()]
        if command is Command.SCROLL:
            self._task = _Scrolling(self._desk.screen_near(point))
            return actions
        if command is Command.DRAG:
            actions += [Button("left", True), *self._obey(Command.LEFT)]
            self._dragging = True
        elif not dropping:
            actions.append(_CLICKS[command])
        return actions if looked_s is None else [*actions, *self._desk.lesson(point, looked_s)]

    def _after_long_closure(self, closed_s: float) -> list[Action]:
        if self._choices.overlay:
            # The gaze may be too far out to choose any tile.
            again = self.paused and isinstance(self._task, Panel) and closed_s < CALIBRATE_S[1]
            return self._obey(Command.CALIBRATE if again else Command.PAUSE)
        if CALIBRATE_S[0] <= closed_s < CALIBRATE_S[1]:
            return self._obey(Command.CALIBRATE)
        return self._obey(
            Command.RESUME if self.paused and closed_s < CALIBRATE_S[0] else Command.STAY_PAUSED
        )

    def _obey(self, command: Command) -> list[Action]:
        if command is Command.TYPE:
            return self._open(KEYBOARD)
        if command is Command.PAUSE:
            self.paused = True
            return self._open(PAUSED)
        actions = self._stop()
        if command is Command.CALIBRATE:
            self._task = Calibrating(self._desk, self._choices.overlay)
        elif command in (Command.STAY_PAUSED, Command.RESUME):
            self.paused = command is Command.STAY_PAUSED
        elif command is not Command.CLOSE:
            self._command = command
            if self._choices.mode == "zoom":
                self._task = Zoom(self._desk, self._dwell_s, self._time_s, self._error_down_mm)
        return actions

    def _open(self, page: Page) -> list[Action]:
        actions = self._stop()
        self._task = Panel(self._desk.screens[0], page, self._dwell_s, self._time_s)
        return actions

    def _stop(self) -> list[Action]:
        """Drop whatever is under way, and let go of the button."""
        dragging, self._dragging = self._dragging, False
        self._task, self._command, self._tab_s = None, None, 0.0
        self._aim.rest()
        return [Button("left", False)] if dragging else []
