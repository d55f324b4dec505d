"""What is on the panel. No page has more than two rows, because gaze is least sure up and down."""

from dataclasses import dataclass
from enum import Enum

from ..actions import Key, Modifier


class Command(Enum):
    LEFT = "Click"
    RIGHT = "Right\nclick"
    DOUBLE = "Double\nclick"
    DRAG = "Drag"
    SCROLL = "Scroll"
    TYPE = "Type"
    PAUSE = "Pause or\ncalibrate"
    CLOSE = "Close"
    CALIBRATE = "Calibrate\n(or shut your\neyes again)"
    STAY_PAUSED = "Stay\npaused"
    RESUME = "Resume"
    SHIFT = "Shift"
    CONTROL = "Control"
    ALT = "Alt"
    SUPER = "Command\nor Windows"
    HIDE = "Hide or\nshow text"
    BACK = "Back"


@dataclass(frozen=True)
class Page:
    """`title` is on the tile that leads here."""

    title: str
    entries: tuple["Entry", ...]


Entry = Command | Key | Page
MODIFIERS: dict[Entry, Modifier] = {
    Command.CONTROL: "ctrl",
    Command.ALT: "alt",
    Command.SUPER: "cmd",
    Command.SHIFT: "shift",
}
_KEY_TITLES = {"backspace": "Delete", "esc": "Escape"}


def title_of(entry: Entry, shifted: bool = False) -> str:
    match entry:
        case Key(name) if len(name) > 1:
            return _KEY_TITLES.get(name, name.title())
        case Key(name):
            return name.upper() if shifted else name
        case Page(title):
            return title.upper() if shifted and title.islower() else title
        case _:
            return entry.value


def _characters(text: str) -> Page:
    """Its title shows each character where the page will have it."""
    return Page(f"{' '.join(text[:4])}\n{' '.join(text[4:].ljust(4))}", (*map(Key, text), Command.BACK))


MENU = Page(
    "More",
    (
        *(Command.LEFT, Command.RIGHT, Command.DOUBLE, Command.DRAG),
        *(Command.SCROLL, Command.TYPE, Command.PAUSE, Command.CLOSE),
    ),
)
# Side by side, so that they still work with a calibration that has gone wrong.
ZOOM_MENU = Page("", (Command.LEFT, MENU, Command.CLOSE))
PAUSED = Page("", (Command.CALIBRATE, Command.STAY_PAUSED, Command.RESUME))
_SIGNS = Page(
    "Digits\nand signs",
    (*map(_characters, ("0123456", "789+-*=", "?!'\":;@", "/\\()_#&", "$%<>[]^", "{}|~`")), Command.BACK),
)
_ARROWS = Page("Arrows\nand Escape", (*map(Key, ("left", "up", "down", "right", "esc")), Command.BACK))
_SHORTCUTS = Page("Control\nand Alt", (Command.CONTROL, Command.ALT, Command.SUPER, Command.BACK))
_MORE = Page(
    "More", (Command.SHIFT, Key("enter"), _SIGNS, _ARROWS, Key("tab"), _SHORTCUTS, Command.HIDE, Command.BACK)
)
KEYBOARD = Page(
    "",
    (
        *map(_characters, ("abcdefg", "hijklmn", "opqrstu", "vwxyz.,")),
        *(Key("space"), Key("backspace"), _MORE, Command.CLOSE),
    ),
)
