"""A page of large tiles over a whole screen, and the choosing of one."""

from ..actions import Key, Modifier
from ..box import Box
from ..scene import Backdrop, Scene, Tile
from .pages import KEYBOARD, MODIFIERS, Command, Entry, Page, title_of
from .senses import Moment

_COLUMNS = 4
# Shares of the screen's height.
_STRIP_SHARE, _GAP_SHARE = 0.12, 0.008
# To see that the page has changed.
_NOTICE_S = 0.4
# A stare that opened the panel must not go on to choose from it.
_LEAVE_MM = 20.0
_IDLE_S = 15.0
# A tile keeps most of its dwell through a short stray of the gaze.
_LEAK = 2.0
_ECHO_CHARACTERS = 40


class Panel:
    def __init__(self, screen: Box, home: Page, dwell_s: float | None, time_s: float) -> None:
        self._screen, self._home, self._dwell_s = screen, home, dwell_s
        self._opened_at: complex | None = None
        self._has_left = home is KEYBOARD
        self._held: set[Modifier] = set()
        self._hidden = False
        self._echo = ""
        self._show(home, time_s)

    def follow(self, moment: Moment, cursor: complex | None, triggered: bool) -> Command | Key | None:
        """What was chosen, unless the panel has dealt with it itself."""
        if moment.time_s - (moment.seen_s if self._home is KEYBOARD else self._shown_s) > _IDLE_S:
            return Command.CLOSE
        self._lit = self._tile_at(cursor)
        if cursor is not None:
            self._opened_at = cursor if self._opened_at is None else self._opened_at
            self._has_left |= abs(cursor - self._opened_at) > _LEAVE_MM
        if self._dwell_s and self._has_left and moment.seen and moment.time_s - self._shown_s > _NOTICE_S:
            step = moment.step_s / self._dwell_s
            self._progress = [
                progress + step if number == self._lit else max(progress - _LEAK * step, 0.0)
                for number, progress in enumerate(self._progress)
            ]
        if self._lit is not None and (triggered or self._progress[self._lit] >= 1):
            return self._choose(self._page.entries[self._lit], moment.time_s)
        return None

    def scene(self) -> Scene:
        gap, shifted = self._screen.height * _GAP_SHARE, "shift" in self._held
        tiles = [
            Tile(box.grown(-gap), title_of(entry, shifted), number == self._lit, self._progress[number])
            for number, (box, entry) in enumerate(zip(self._boxes, self._page.entries, strict=True))
        ]
        if self._home is KEYBOARD:
            strip = Box.around(self._screen.centre, self._screen.width, self._screen.height * _STRIP_SHARE)
            echo = "\N{BULLET}" * len(self._echo) if self._hidden else self._echo
            held = [title_of(entry).split()[0] for entry, name in MODIFIERS.items() if name in self._held]
            tiles.append(Tile(strip.grown(-gap), " + ".join((*held, "_")) if held else f"{echo}_"))
        return (Backdrop(self._screen), *tiles)

    def _show(self, page: Page, time_s: float) -> None:
        self._page, self._shown_s, self._lit = page, time_s, None
        self._progress = [0.0] * len(page.entries)
        x, y, width, height = self._screen
        count = len(page.entries)
        if count <= _COLUMNS and self._home is not KEYBOARD:  # Whose text runs across the middle.
            self._boxes = [Box(x + n * width / count, y, width / count, height) for n in range(count)]
            return
        row_height = height * (1 - _STRIP_SHARE * (self._home is KEYBOARD)) / 2
        self._boxes = [
            Box(x + column * width / _COLUMNS, y + row * (height - row_height), width / _COLUMNS, row_height)
            # Back is always at the bottom right.
            for row, column in (divmod(n, _COLUMNS) for n in (*range(count - 1), 2 * _COLUMNS - 1))
        ]

    def _tile_at(self, cursor: complex | None) -> int | None:
        """Tiles reach a little beyond the screen, where the gaze's error may put a look at them."""
        if cursor is None or self._screen.distance(cursor) > self._screen.height / 3:
            return None
        cursor = self._screen.grown(-1).nearest(cursor)
        return next((number for number, box in enumerate(self._boxes) if not box.distance(cursor)), None)

    def _choose(self, entry: Entry, time_s: float) -> Command | Key | None:
        self._show(entry if isinstance(entry, Page) else self._home, time_s)
        match entry:
            case Command() if entry in MODIFIERS:
                self._held.symmetric_difference_update([MODIFIERS[entry]])
            case Command.HIDE:
                self._hidden = not self._hidden
            case Command.BACK | Page():
                pass
            case Key(name):
                return self._type(name)
            case _:
                return entry
        return None

    def _type(self, name: str) -> Key:
        held, self._held = self._held, set()
        if held == {"shift"} and len(name) == 1:
            name, held = name.upper(), set()
        if held:
            self._echo = ""
        elif name == "backspace":
            self._echo = self._echo[:-1]
        elif len(name) == 1 or name == "space":
            self._echo = (self._echo + name.replace("space", " "))[-_ECHO_CHARACTERS:]
        else:
            self._echo = ""
        return Key(name, tuple(sorted(held)))
