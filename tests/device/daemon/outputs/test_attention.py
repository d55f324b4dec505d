import pytest

from foveal.device.daemon.outputs.attention import Attention
from foveal.device.stream.messages import Gaze

AHEAD = {"head_x_mm": 0, "head_y_mm": 0, "head_z_mm": 600}
NOBODY, PROFILE = {"valid": False, "reason": "no_face"}, {"valid": False, "reason": "head_turned"}
SHUT = {"valid": False, "reason": "blink", **AHEAD}


def gazing(yaw_deg, **head):
    return {"valid": True, "yaw_deg": yaw_deg, "pitch_deg": 0, **AHEAD | head}


def events(*stretches, rate_hz=30):
    notices, time_s = [], 0
    attention = Attention(20, notices.append)
    for seconds, fields in stretches:
        for _ in range(round(seconds * rate_hz)):
            time_s += 1 / rate_hz
            attention(Gaze(time_s, **fields))
    return [(notice.body["event"], notice.body["time_s"]) for notice in notices]


def names(*stretches):
    return [name for name, _ in events(*stretches)]


@pytest.mark.parametrize("rate_hz", [10, 30, 60])
def test_a_visit(rate_hz):
    visit = ((1, NOBODY), (2, PROFILE), (2, gazing(5)), (2, gazing(50)), (2, gazing(0)), (3, NOBODY))
    expected = [
        ("arrived", 1.4),
        ("looking", 3.3),
        ("away", 5.8),
        ("looking", 7.3),
        ("away", 9.8),
        ("left", 11),
    ]
    assert events(*visit, rate_hz=rate_hz) == [(name, pytest.approx(at, abs=0.11)) for name, at in expected]


def test_flickers_glances_blinks_and_a_gaze_at_the_limit_say_nothing():
    assert names(*[(0.2, gazing(0)), (0.3, NOBODY)] * 10) == []
    restless = [(0.6, gazing(60)), (1, gazing(19)), (0.4, SHUT), (0.5, NOBODY), (2, gazing(23))]
    assert names((1, gazing(0)), *restless * 3) == ["arrived", "looking"]


def test_shut_eyes_are_not_looking():
    assert names((1, gazing(0)), (2, SHUT)) == ["arrived", "looking", "away"]


def test_someone_to_one_side_looks_at_the_camera_by_turning_their_gaze():
    # On the picture's right is on their own left, so the camera is to their right.
    assert names((2, gazing(30, head_x_mm=350))) == ["arrived", "looking"]
    assert names((2, gazing(0, head_x_mm=350))) == ["arrived"]
