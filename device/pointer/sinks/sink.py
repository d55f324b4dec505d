"""What every sink offers."""

from abc import ABC, abstractmethod

from ..actions import Button, ButtonName, Click, Input, Key, Modifier, Move, Scroll
from ..box import Box

# The largest position of an absolute pointing device.
FULL_SCALE = 32767


class Sink(ABC):
    """`desktop` holds all the screens, in the pixels of `Move`."""

    def __init__(self, desktop: Box) -> None:
        self._desktop = desktop

    def do(self, action: Input) -> None:
        match action:
            case Move(x, y):
                self.move(x, y)
            case Click(button, count):
                self.click(button, count)
            case Button(button, down):
                self.button(button, down)
            case Scroll(notches_up):
                self.scroll(notches_up)
            case Key(name, held):
                self.key(name, held)

    @abstractmethod
    def move(self, x: int, y: int) -> None: ...

    @abstractmethod
    def button(self, button: ButtonName, down: bool) -> None: ...

    @abstractmethod
    def scroll(self, notches_up: int) -> None: ...

    @abstractmethod
    def key(self, name: str, held: tuple[Modifier, ...]) -> None: ...

    def click(self, button: ButtonName, count: int) -> None:
        for down in (True, False) * count:
            self.button(button, down)

    def _absolute(self, x: int, y: int) -> tuple[int, int]:
        """The middle of a pixel, from 0 to FULL_SCALE across the desktop."""
        across, down = self._desktop.fractions(self._desktop.nearest(complex(x + 0.5, y + 0.5)))
        return round(across * FULL_SCALE), round(down * FULL_SCALE)
