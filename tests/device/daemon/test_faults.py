"""Whatever goes wrong, a running daemon says so and goes on serving."""

import csv
import socket
import threading
from contextlib import ExitStack, suppress

import pytest
from waiting import PATIENCE_S, first, until

from foveal.device import FovealError
from foveal.device.client import Client
from foveal.device.daemon.broadcast import Broadcast
from foveal.device.daemon.core import Daemon
from foveal.device.daemon.recording import read_recording
from foveal.device.daemon.saved_frames import save_frames
from foveal.device.daemon.web import server
from foveal.device.stream import recording
from foveal.device.stream.messages import Marker, Notice
from foveal.device.vision.observer import EyeObserver


def fail(*_):
    raise ZeroDivisionError("a bug")


def next_notice(client, kind):
    return first(client.messages(), lambda message: isinstance(message, Notice) and message.type == kind).body


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE_S)


def test_error_in_the_tracker_gives_invalid_samples_a_status_and_one_traceback(client, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(EyeObserver, "observe", fail)
        until(lambda: next_notice(client, "status")["problem"])
        for _ in range(3):
            sample = first(client.samples(), lambda sample: sample.frame is not None)
            assert (sample.valid, sample.reason) == (False, "tracker_error")
        assert "ZeroDivisionError: a bug" in client.request("status")["problem"]
    first(client.samples(), lambda sample: sample.valid)
    assert len(caplog.records) == 1
    monkeypatch.setattr("foveal.device.daemon.engine._PROBLEM_LASTS_S", 0)
    assert client.request("status")["problem"] is None


def test_error_in_a_calibration_fails_the_run(client, monkeypatch):
    monkeypatch.setattr("foveal.calibration.routine.routine.Routine.step", fail)
    client.request("calibrate")
    result = next_notice(client, "calibration")
    assert (result["passed"], result["cancelled"]) == (False, False)
    assert "a bug" in result["failure"]
    assert not client.request("status")["calibrating"]


def test_error_in_a_request_is_answered_and_the_connection_goes_on(client, monkeypatch):
    monkeypatch.setattr(Daemon, "advance_calibration", fail)
    with pytest.raises(FovealError, match=r"unexpected error \(ZeroDivisionError: a bug"):
        client.request("advance")
    assert client.request("status")["clients"] == 1


def test_output_that_fails_stops_no_other_and_is_logged_once(caplog):
    stream, heard, markers = Broadcast(), [], [Marker(1.0, "a"), Marker(2.0, "b")]
    stream.listen(fail)
    stream.listen(heard.append)
    for marker in markers:
        stream.publish(marker)
    assert (heard, len(caplog.records)) == (markers, 1)


def test_damaged_default_profile_is_reported_and_kept_but_a_named_one_stops_the_start(serve, profile_folder):
    profile_folder.mkdir()
    (profile_folder / "default.foveal").write_bytes(b"damaged")
    with pytest.raises(FovealError, match="damaged"):
        serve(profile="default")
    with Client(serve().url(), PATIENCE_S) as client:
        first(client.samples(), lambda sample: sample.valid)
        profile = client.request("status")["profile"]
        assert not profile["calibrated"]
        assert "default.foveal is damaged" in profile["warnings"][0]
        with pytest.raises(FovealError, match="damaged"):
            client.request("calibrate")
        client.request("delete_profile", name="default")
        assert not client.request("status")["profile"]["warnings"]


def test_unnamed_recordings_in_one_second_get_their_own_files(client, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "20270102-120000")
    paths = set()
    for _ in range(2):
        paths.add(client.request("start_recording")["path"])
        client.request("stop_recording")
    assert len(paths) == 2


def test_full_disk_refuses_a_recording_and_keeps_no_stray_frames(tmp_path, files_limited_to):
    with files_limited_to(0), pytest.raises(FovealError, match=r"Cannot write .*gaze.csv"):
        recording.Recorder(tmp_path / "gaze.csv", recording.start_notice(0, None))
    with files_limited_to(1000), pytest.raises(FovealError, match="Cannot write"):
        save_frames(tmp_path / "frames", [(b"fits", (0, 0)), (bytes(2000), (1, 1))], [], (344, 194))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("count", "problem"), [(3, "may be missing"), (30, "does not keep up")])
def test_disk_that_hangs_is_reported_and_the_backlog_is_bounded(tmp_path, monkeypatch, count, problem):
    answering, write_row = threading.Event(), csv.DictWriter.writerow
    monkeypatch.setattr(csv.DictWriter, "writerow", lambda *given: answering.wait() and write_row(*given))
    monkeypatch.setattr(recording, "_MAX_WAITING_MESSAGES", 10)
    recorder = recording.Recorder(tmp_path / "gaze.csv", recording.start_notice(0, None))
    for index in range(count):
        recorder.add(Marker(index, "a"))
    recorder.close(timeout_s=0.01)
    answering.set()
    assert problem in recorder.problem
    recorder.close(PATIENCE_S)
    assert min(count, 9) <= len(list(read_recording(recorder.path))[1:]) <= 10


def test_recorder_that_has_fallen_behind_closes_its_file_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_MAX_WAITING_MESSAGES", 10)
    threads_before = set(threading.enumerate())
    recorder = recording.Recorder(tmp_path / "gaze.csv", recording.start_notice(0, None))
    (thread,) = set(threading.enumerate()) - threads_before
    while recorder.problem is None:
        recorder.add(Marker(1, "a"))
    until(lambda: not thread.is_alive())


def test_idle_connections_give_way_to_new_ones_and_clients_do_not(address, client, monkeypatch):
    monkeypatch.setattr(server, "MAX_SOCKETS", 3)
    with ExitStack() as stack:
        idle = [stack.enter_context(connect(address.port)) for _ in range(2)]
        for connection in idle:
            connection.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert b"200 OK" in connection.recv(4096)
        stack.enter_context(Client(address.url(), PATIENCE_S))
        with suppress(ConnectionResetError):
            assert idle[0].recv(1) == b""
        assert client.request("status")["clients"] == 2


def test_rubbish_is_refused_without_filling_the_log(serve, caplog):
    address = serve(open_gaze=0)
    with connect(address.port) as connection:
        connection.sendall(b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    assert not caplog.records

    with connect(address.open_gaze_port) as connection, connection.makefile("rb") as lines:
        connection.sendall(b'<GET ID="NOTHING" />\r\n' * 100)
        for _ in range(100):
            first(lines, lambda line: b"NACK" in line)
    assert len(caplog.records) == 20
