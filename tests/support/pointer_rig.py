"""The pointer's logic, driven by a scripted user, with a record of what it did."""

from scripted_user import DESK, TAB, ScriptedUser, tile

from foveal.device.pointer.actions import Move
from foveal.device.pointer.choices import Choices
from foveal.device.pointer.logic.machine import Pointer
from foveal.device.pointer.logic.pages import MENU
from foveal.device.pointer.logic.senses import UPRIGHT
from foveal.device.pointer.scene import Magnified, Tile
from foveal.device.stream.messages import Notice

PLACE, ELSEWHERE = 100 + 60j, 220 + 130j


class Rig(ScriptedUser):
    def __init__(self, desk=DESK, axes=UPRIGHT, rate_hz=30, roll=1, **choices):
        self.pointer, self.actions, self.desk = Pointer(desk, Choices(**choices), axes), [], desk
        super().__init__(lambda sample: self.actions.extend(self.pointer.hear(sample)), desk, rate_hz, roll)
        self.wait(0.5)

    def did(self, *kinds):
        return [action for action in self.actions if isinstance(action, kinds)]

    def shapes(self, kind):
        return [shape for shape in self.pointer.scene() if isinstance(shape, kind)]

    @property
    def texts(self):
        return [shape.text for shape in self.shapes(Tile)]

    @property
    def cursor(self):
        move = self.did(Move)[-1]
        return complex(move.x, move.y) * self.desk.mm_per_px

    def tell(self, kind, **body):
        self.actions += self.pointer.hear(Notice(kind, body))

    def pick(self, *numbers):
        for number in numbers:
            self.look(tile(number), 1.35)

    def choose(self, command):
        self.point_at(TAB)
        self.pick(MENU.entries.index(command))

    def zoom_to(self, place, error_mm=0j, press=False, gain_down=1.0, looks=13):
        """Look at the place wherever it is shown, or past the edge, until the zoom has ended."""
        for _ in range(looks):
            shown = place
            for picture in self.shapes(Magnified):
                shown = picture.box.grown(40).nearest(picture.box.at(*picture.source.fractions(place)))
            shown -= 1j * (1 - gain_down) * (shown - self.desk.screens[0].centre).imag
            self.look(shown + error_mm, 0.7 if press else 1.5)
            if press:
                self.pointer.press_switch()
                self.wait(0.1)
            if not self.shapes(Magnified):
                return
