"""What the kernel passes on from a mouse or a keyboard, as a desktop would read it."""

import select

import evdev
from harness import PATIENCE_S, output
from waiting import first, until

FULL_SCALE = 32767


class InputEvents:
    """
    Attributes:
        place: The pointer's latest, in fractions of the screen.
    """

    def __init__(self, name):
        def find():
            return next(
                (each for each in map(evdev.InputDevice, evdev.list_devices()) if name in each.name), None
            )

        self.device = until(find)
        self.place = [0.0, 0.0]
        self._events = self._read()

    def __iter__(self):
        """Each key, button and wheel as its name and value, and ("place", place) after each report."""
        return self._events

    def expect(self, *wanted):
        """The next keys, buttons and wheels must be these."""
        heard = [first(self, lambda event: event[0] != "place") for _ in wanted]
        assert heard == list(wanted), heard

    def udev_properties(self):
        output("udevadm", "settle")
        return output("udevadm", "info", "--query=property", self.device.path).splitlines()

    def _read(self):
        codes = evdev.ecodes
        while select.select([self.device], [], [], PATIENCE_S)[0]:
            for event in self.device.read():
                if event.type == codes.EV_ABS:
                    self.place[event.code] = event.value / FULL_SCALE
                elif event.type == codes.EV_SYN:
                    yield "place", tuple(self.place)
                elif event.type == codes.EV_KEY or (event.type, event.code) == (
                    codes.EV_REL,
                    codes.REL_WHEEL,
                ):
                    names = codes.bytype[event.type][event.code]
                    yield names if isinstance(names, str) else names[0], event.value
