"""Someone who does exactly as told, as a stream of samples with no noise."""

from foveal.device.pointer.box import Box
from foveal.device.pointer.desk import Desk
from foveal.device.pointer.logic.head_aim import REFINING_GAIN
from foveal.device.stream.messages import Gaze

DESK = Desk((Box(0, 0, 1280, 720),), (320, 180))
TAB = 313 + 90j


def tile(number):
    """The middle of a tile of a full page, counting along the rows from 0."""
    return DESK.screens[0].at((number % 4 + 0.5) / 4, 0.25 + 0.5 * (number // 4))


class ScriptedUser:
    """Places are the desk's millimetres. `roll` turns the user's movements as a turned camera sees them."""

    def __init__(self, hear, desk=DESK, rate_hz=30, roll=1):
        self._hear, self._desk, self._rate_hz, self._roll = hear, desk, rate_hz, roll
        self.time_s, self._head_mm, self._gaze = 100.0, 0j, desk.screens[0].centre

    def look(self, place, seconds=0.6):
        self._gaze = place
        self.wait(seconds)

    def steer(self, by_mm, seconds=0.4, **fields):
        """Turn the head by what moves the pointer this far, with the eyes where they were."""
        count = round(seconds * self._rate_hz)
        for _ in range(count):
            self._head_mm += by_mm / REFINING_GAIN / count
            self._send(**fields)

    def point_at(self, place, seconds=1.2):
        """As with a gaze that is 20 mm out."""
        self.look(place - 20)
        self.steer(20)
        self.wait(seconds)

    def wait(self, seconds, **fields):
        for _ in range(round(seconds * self._rate_hz)):
            self._send(**fields)

    def shut(self, seconds):
        lids = dict.fromkeys(("openness", "left_openness", "right_openness"), 0.1)
        self.wait(seconds, valid=False, reason="blink", x=None, y=None, **lids)
        self.wait(0.2)

    def leave(self, seconds):
        for _ in range(round(seconds * self._rate_hz)):
            self.time_s += 1 / self._rate_hz
            self._hear(Gaze(self.time_s, False, "no_face"))

    def _send(self, **changes):
        self.time_s += 1 / self._rate_hz
        screen = self._desk.screen_near(self._gaze)
        (x, y), head_mm = screen.fractions(self._gaze), self._head_mm * self._roll
        fields = {"valid": True, "x": x, "y": y, "screen": self._desk.screens.index(screen)}
        fields |= {"head_x_mm": -head_mm.real, "head_y_mm": head_mm.imag, "head_z_mm": 500.0}
        fields |= dict.fromkeys(("openness", "left_openness", "right_openness"), 1.0)
        self._hear(Gaze(self.time_s, **fields | changes))
