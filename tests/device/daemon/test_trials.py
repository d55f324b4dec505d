from pathlib import Path

import numpy as np
import pytest
from rendered_person import SETUP, pictures
from waiting import PATIENCE_S, first, until

from foveal.common.errors import FovealError
from foveal.device import Tracker
from foveal.device.analysis.take import load_take
from foveal.device.client import Client

LEFT, RIGHT = (0.0, 0.0, 0.4, 1.0), (0.6, 0.0, 1.0, 1.0)
pytestmark = pytest.mark.filterwarnings("ignore:.*(has no profile|The profile was made)")


def recorded(client):
    """Stops once there are samples from after now."""
    now_s = client.request("clock")["time_s"]
    for _ in range(3):
        first(client.samples(), lambda sample: sample.time_s > now_s)
    return load_take(client.request("stop_recording")["path"])


def test_a_trial_reaches_a_recording_that_starts_during_it(client):
    fields = {"conditions": {"cue": "007", "n": np.int64(2)}, "stimulus": Path("a.png")}
    with client.trial(**fields, areas={"cat": np.array(LEFT)}) as results:
        client.move_areas({"cat": RIGHT})
        client.request("start_recording")
        results["key"] = "f"
    take = recorded(client)
    (trial,) = take.trials
    assert (trial.codes, trial.stimulus, trial.completed) == (
        {"cue": "007", "n": 2, "key": "f"},
        "a.png",
        True,
    )
    assert trial.onset_s < take.start_s
    assert trial.areas["cat"].at(np.array([0, trial.duration_s])).tolist() == [list(LEFT), list(RIGHT)]


def test_a_new_participant_never_inherits_a_profile(client):
    shown = [(frames[0], place) for place, frames in list(pictures().items())[:9]]
    Tracker(setup=SETUP).calibrate(shown).profile.save("p01")

    def profile():
        return tuple(client.request("status")["profile"][name] for name in ("name", "calibrated"))

    client.start_trial(participant="p01")
    assert profile() == ("p01", True)
    with pytest.warns(UserWarning, match='2 has no profile.*with the profile "2"'):
        client.start_trial(participant=2)
    assert profile() == ("2", False)
    client.start_trial(participant="p01")
    client.start_trial()
    assert profile() == ("p01", True)


def test_a_trial_is_broken_off_by_an_error_or_by_its_clients_leaving(client, address):
    client.request("start_recording")
    with pytest.raises(KeyError), client.trial():
        raise KeyError
    with Client(address.url(), PATIENCE_S) as other:
        other.start_trial()
    until(lambda: client.request("status")["trial"] is None)
    assert [trial.completed for trial in recorded(client).trials] == [False, False]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"participant": "../p01"}, "cannot name a participant"),
        ({"participant": "p09", "areas": {"cat": (0.5, 0, 0.2, 1)}}, "left, top, right, bottom"),
        ({"conditions": {"words": ["a"]}}, "conditions"),
        ({"conditions": {"rt": float("nan")}}, "conditions"),
        ({"time_s": -1e6}, "clock offset"),
    ],
)
def test_a_bad_trial_changes_nothing(client, fields, complaint):
    with pytest.raises(FovealError, match=complaint):
        client.start_trial(**fields)
    status = client.request("status")
    assert (status["trial"], status["profile"]["name"]) == (None, "default")
