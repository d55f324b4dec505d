"""A running daemon, as its clients see it."""

import itertools
import json
import time
from dataclasses import asdict

import pytest
from click.testing import CliRunner
from waiting import PATIENCE_S, first, until
from websockets.sync.client import connect

from foveal.cli.main import main
from foveal.device import FovealError, Tracker
from foveal.device.client import Client, NoDaemonError
from foveal.device.daemon.core import Daemon
from foveal.device.stream.events import BlinkEvent, FixationEvent
from foveal.device.stream.messages import Marker, Notice
from foveal.device.vision.observer import EyeObserver


def raw_socket(address, **options):
    return connect(f"ws://127.0.0.1:{address.port}/api/gaze", proxy=None, close_timeout=0.1, **options)


def calibrate(client, camera, targets, **choices):
    """At the manual pace, which a loaded machine cannot make anyone miss."""
    shown = []

    def show(target):
        shown.append([target["x"], target["y"]])
        camera.person.see(target["x"], target["y"], 0)
        client.request("advance")

    return client.calibrate(show, targets=targets, validation_targets=[], pace="manual", **choices), shown


def test_a_screen_that_nobody_measured_stays_assumed_after_a_calibration(serve, camera):
    with Client(serve(setup={}).url(), PATIENCE_S) as client:
        first(client.samples(), lambda sample: sample.valid)
        for size, origin in (({}, "assumed"), ({"screen_mm": [344, 194]}, "profile")):
            assert calibrate(client, camera, 1, keep_if_worse=True, **size)[0]["passed"]
            assert client.request("status")["screen"]["origin"] == origin


def test_stream_has_whole_samples_and_blinks(client):
    sample = first(client.samples(), lambda sample: sample.valid)
    assert [name for name, value in asdict(sample).items() if value is None] == ["reason"]
    assert first(client.messages(), lambda message: isinstance(message, BlinkEvent)).duration_s > 0
    assert client.latest().time_s > sample.time_s


def test_moving_the_eyes_ends_a_fixation(client, camera):
    first(client.samples(), lambda sample: sample.fixating)
    camera.person.see(0.06, 0.08, time.perf_counter())
    ended = first(client.messages(), lambda message: isinstance(message, FixationEvent) and message.ended)
    begun = first(
        client.messages(), lambda message: isinstance(message, FixationEvent) and message.x < ended.x - 0.2
    )
    assert begun.time_s > ended.time_s + ended.duration_s


def test_slow_inference_drops_frames_and_moves_no_timestamp(client, camera, monkeypatch):
    observe = EyeObserver.observe
    monkeypatch.setattr(EyeObserver, "observe", lambda *given: time.sleep(0.08) or observe(*given))
    before_s = time.perf_counter()
    marked_s = client.mark("onset")
    assert before_s - 1e-6 <= marked_s <= time.perf_counter()
    assert first(client.messages(), lambda message: isinstance(message, Marker)) == Marker(marked_s, "onset")

    samples = list(itertools.islice((sample for sample in client.samples() if sample.frame), 8))
    assert [sample.time_s for sample in samples] == [round(camera.times_s[s.frame], 6) for s in samples]
    skipped = samples[-1].frame - samples[0].frame - 7
    status = client.request("status")["camera"]
    assert 0 < skipped <= status["dropped_frames"]
    assert (status["name"], status["frame_px"], status["nominal_rate_hz"]) == ("Fake camera", [640, 480], 30)


def test_clock_offset_finds_a_shifted_clock(client):
    assert client.clock_offset_s(lambda: time.perf_counter() - 1000) == pytest.approx(1000, abs=0.05)


def test_stalled_client_costs_others_nothing_and_learns_what_it_lost(address, client):
    with raw_socket(address, max_queue=1) as stalled:
        texts = [f"{index:01000}" for index in range(1500)]
        for text in texts:
            client.mark(text)
        markers = (message.text for message in client.messages() if isinstance(message, Marker))
        assert list(itertools.islice(markers, len(texts))) == texts
        assert first(map(json.loads, stalled), lambda message: message["type"] == "lost")["count"] > 0


@pytest.mark.parametrize(("fault", "state"), [("plugged_in", "unavailable"), ("answering", "silent")])
def test_failed_camera_is_reported_and_picked_up_again(client, camera, fault, state, monkeypatch):
    monkeypatch.setattr("foveal.device.sources.feed._HUNG_READING_S", 0.5)
    seen_s = time.perf_counter()
    first(client.samples(), lambda sample: sample.frame and sample.time_s > seen_s)
    getattr(camera, fault).clear()
    failed_s = time.perf_counter()
    first(client.samples(), lambda sample: sample.reason == "no_camera" and sample.time_s > failed_s)
    assert client.request("status")["camera"]["state"] == state
    with pytest.raises(FovealError, match="camera"):
        client.request("calibrate")
    if fault == "answering":
        until(lambda: camera.open_count > 1)

    getattr(camera, fault).set()
    first(client.samples(), lambda sample: sample.valid)
    assert camera.open_count > 1
    assert client.request("status")["camera"]["problem"] is None


def test_second_calibration_on_a_connection_is_like_the_first(client, camera):
    places = [[0.06, 0.5], [0.94, 0.5]]
    runs = [calibrate(client, camera, places) for _ in range(2)]
    assert [(result["run"], result["passed"]) for result, _ in runs] == [(1, True), (2, True)]
    assert [shown for _, shown in runs] == [places, places]


def test_run_ends_when_its_client_leaves_and_blocks_others_until_then(address, client):
    with Client(address.url(), PATIENCE_S) as leaver:
        leaver.request("calibrate", pace="manual")
        for kind, fields in (("calibrate", {}), ("delete_profile", {"name": "default"})):
            with pytest.raises(FovealError, match="calibration is running"):
                client.request(kind, **fields)
    result = first(
        client.messages(), lambda message: isinstance(message, Notice) and message.type == "calibration"
    )
    assert (result.body["passed"], result.body["cancelled"]) == (False, True)


def test_profiles_are_made_listed_switched_and_deleted_without_a_restart(address, client, camera):
    def in_use():
        profile = client.request("status")["profile"]
        return profile["name"], profile["calibrated"]

    assert calibrate(client, camera, 1, profile="Zoë")[0]["passed"]
    assert in_use() == ("Zoë", True)
    Tracker(profile="Zoë").profile.save("desk")
    assert [profile["name"] for profile in client.request("profiles")["profiles"]] == ["Zoë", "desk"]

    CliRunner().invoke(main, ["profiles", "--use", "desk", "--port", str(address.port)])
    assert in_use() == ("desk", True)
    client.request("delete_profile", name="Zoë")
    CliRunner().invoke(main, ["profiles", "--delete", "desk"])
    until(lambda: in_use() == ("desk", False))
    assert client.request("profiles")["profiles"] == []


def test_calibrate_command_joins_the_running_daemon(address, client, camera, monkeypatch):
    urls = []

    def act_as_the_page(url):
        urls.append(url)
        calibrate(client, camera, 1, profile="desk")
        return True

    monkeypatch.setattr("webbrowser.open", act_as_the_page)
    command = ["calibrate", "--port", str(address.port), "--profile", "desk", "--screen-mm", "344x194"]
    assert "Leave out --source" in CliRunner().invoke(main, [*command, "--source", "1"]).output
    result = CliRunner().invoke(main, command)
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "Saved the profile desk.")
    assert urls == [address.url(mode="replace", start="true", screen_mm="344x194", profile="desk")]


def test_no_request_takes_a_path(client, tmp_path):
    for name in (str(tmp_path / "elsewhere"), "../elsewhere", "..\\elsewhere", "..", "", "a\0", 7):
        for kind in ("start_recording", "use_profile", "delete_profile", "calibrate"):
            with pytest.raises(FovealError, match=r"cannot name|Expected `str"):
                client.request(kind, **{"profile" if kind == "calibrate" else "name": name})
    assert not list(tmp_path.iterdir())


def test_bad_requests_are_named_and_the_connection_goes_on(address):
    complaints = {
        "not json": "JSON object",
        "[" * 5000: "JSON object",
        '{"type": "leave"}': "type must be one of",
        '{"type": ["status"]}': "type must be one of",
        '{"type": "status", "id": NaN}': "id must be",
        '{"type": "marker"}': "missing required field `text`",
        '{"type": "marker", "text": "a", "txet": 1}': "txet",
        '{"type": "marker", "text": "a\\nb"}': "one line",
        '{"type": "marker", "text": "\\ud800"}': "one line",
        json.dumps({"type": "marker", "text": "a" * 1001}): "1 to 1000",
        json.dumps({"type": "marker", "text": "a", "time_s": time.time() + 1e9}): "daemon's clock",
        '{"type": "calibrate", "screen_mm": "large"}': "got `str` - at `screen_mm`",
        '{"type": "calibrate", "save_frames": "/tmp"}': "Expected `bool`",
        '{"type": "advance"}': "no calibration",
        '{"type": "stop_recording"}': "nothing is being recorded",
        '{"type": "use_profile", "name": "absent"}': "no profile",
    }
    with raw_socket(address) as websocket:
        for request, complaint in complaints.items():
            websocket.send(request)
            answer = first(map(json.loads, websocket), lambda message: message["type"] in ("reply", "error"))
            assert complaint in answer.get("message", ""), request


def test_oversized_request_ends_only_its_own_connection(address, client):
    with Client(address.url(), PATIENCE_S) as other, pytest.raises(NoDaemonError, match="has closed"):
        other.mark("a" * 20_000)
    assert client.request("status")["name"] == "foveal"


def test_client_past_the_limit_is_refused(address, client, monkeypatch):
    monkeypatch.setattr("foveal.device.daemon.web.connections.MAX_CLIENTS", 1)
    with pytest.raises(FovealError, match="already has its 1 clients"):
        Client(address.url())


def test_second_daemon_on_the_port_leaves_no_recording(address, serve, tmp_path):
    with pytest.raises(FovealError, match="Cannot listen"):
        serve(port=address.port, record=tmp_path / "gaze.csv")
    assert not (tmp_path / "gaze.csv").exists()


def test_ctrl_c_beside_a_running_daemon_cancels_the_run(address, client, monkeypatch):
    def interrupted(self):
        monkeypatch.setattr(Client, "messages", messages)
        client.request("calibrate", pace="manual")
        raise KeyboardInterrupt

    messages = Client.messages
    monkeypatch.setattr(Client, "messages", interrupted)
    result = CliRunner().invoke(main, ["calibrate", "--port", str(address.port), "--no-browser"])
    assert ("Ctrl-C" in result.output, "No profile has changed" in result.output) == (True, True)
    assert not client.request("status")["calibrating"]
    first(client.messages(), lambda message: isinstance(message, Notice) and message.type == "cancel")


def test_check_is_not_handed_to_an_earlier_daemon_whose_page_would_calibrate(address, client, monkeypatch):
    def earlier_status(self):
        return {name: value for name, value in status(self).items() if name != "profiles_stamp"}

    status, words = Daemon.status, ["calibrate", "--check", "--port", str(address.port), "--no-browser"]
    assert "There is no profile yet" in CliRunner().invoke(main, words).output
    monkeypatch.setattr(Daemon, "status", earlier_status)
    assert "earlier release" in CliRunner().invoke(main, words).output
