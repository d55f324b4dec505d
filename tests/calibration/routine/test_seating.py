import numpy as np
import pytest

from foveal.calibration.routine.seating import Advice, advise


def advice(distance_mm=550, middle_px=(320, 240), greys=(120, 120), glare_rows=0):
    patches = [np.full((32, 56), grey, np.uint8) for grey in greys]
    patches[0][:glare_rows] = 255
    return advise(distance_mm, np.array([(-35, 0), (35, 0)]) + middle_px, (640, 480), tuple(patches))


def test_good_seat_needs_no_advice():
    assert advice() == Advice(None, None, None)


@pytest.mark.parametrize(
    ("seat", "check", "words"),
    [
        ({"distance_mm": 220}, "position", "Sit back"),
        ({"distance_mm": 1100}, "position", "closer"),
        ({"middle_px": (590, 240)}, "position", "your right"),
        ({"middle_px": (320, 30)}, "position", "camera up"),
        ({"greys": (25, 30)}, "light", "Add light"),
        ({"greys": (230, 235)}, "light", "washed out"),
        ({"greys": (40, 170)}, "light", "shadow"),
        ({"glare_rows": 4}, "glare", "glasses"),
    ],
)
def test_each_fault_gets_its_own_advice(seat, check, words):
    given = {name: text for name, text in vars(advice(**seat)).items() if text}
    assert list(given) == [check]
    assert words in given[check]
