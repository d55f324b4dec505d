"""The Open Gaze port: with PyGaze's own client, and line by line."""

import csv
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest
from waiting import PATIENCE_S, first, until

from foveal.device import FovealError
from foveal.device.daemon.outputs.open_gaze.lines import format_element, parse_request
from foveal.device.daemon.outputs.open_gaze.port import MAX_CLIENTS, MAX_LINE_BYTES
from foveal.device.daemon.outputs.open_gaze.records import Records
from foveal.device.daemon.settings import load_settings
from foveal.device.stream.events import BlinkEvent, FixationEvent
from foveal.device.stream.messages import Gaze, Marker

EXAMPLE = Path(__file__).parents[4] / "examples/pygaze_connection.py"


class Line:
    def __init__(self, stack, port):
        self.socket = stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE_S))
        self.file = stack.enter_context(self.socket.makefile("rb"))

    def until(self, condition):
        return first(map(ElementTree.fromstring, self.file), condition)

    def ask(self, verb, name, **attributes):
        self.socket.sendall(format_element(verb, {"ID": name, **attributes}))
        return self.until(lambda element: element.get("ID") == name)

    def is_dropped_after(self, content):
        with suppress(ConnectionError):
            self.socket.sendall(content)
            return next((line for line in self.file if b"KEEP_ALIVE" not in line), None) is None
        return True


@pytest.fixture
def address(serve):
    return serve(open_gaze=0)


@pytest.fixture
def connect(address):
    with ExitStack() as stack:
        yield lambda: Line(stack, address.open_gaze_port)


def test_pygaze_calibrates_twice_and_logs_gaze_and_markers(address, client, camera, tmp_path, monkeypatch):
    # The example's targets are too brief to lose frames both to a blink and to a busy machine.
    monkeypatch.setattr("rendered_person._BLINK_S", 0)
    command = [sys.executable, "-u", "-W", "ignore", EXAMPLE, tmp_path / "gaze.tsv"]
    environment = os.environ | {"OPEN_GAZE_PORT": str(address.open_gaze_port), "PYTHONUTF8": "1"}
    runs = [[]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        for line in process.stdout:
            runs[-1].append(line.strip())
            if line.startswith("Look at"):
                camera.person.see(*map(float, line.split()[2:]), time.perf_counter())
            if line.startswith("Gaze"):
                runs.append([])
    assert process.returncode == 0

    # On its second run PyGaze starts with the stale last target of the first.
    assert len(runs[0]) == 7
    assert runs[1][-7:-2] == runs[0][:5]
    for *_, result, sample in runs[:2]:
        assert result in ("Calibrated on 4 of 5 targets", "Calibrated on 5 of 5 targets")
        assert sample.endswith("pupil None")
    assert client.request("status")["profile"]["name"] == "open-gaze"

    with (tmp_path / "gaze.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    texts = [f'trial {trial}: "a < b" & Zoë' for trial in (1, 2)]
    assert [row["USER"] for row in rows if row["USER"] != "0"] == texts
    assert first(client.messages(), lambda message: isinstance(message, Marker)).text == texts[0]
    last = [row for row in rows if row["BPOGV"] == "1"][-1]
    assert (float(last["BPOGX"]), float(last["BPOGY"])) == pytest.approx((0.94, 0.08), abs=0.25)
    assert {row[flag] for row in rows for flag in ("LPV", "RPV", "LPUPILV", "RPUPILV")} == {"0"}


def test_record_holds_what_was_asked_for_at_its_capture_time(connect, camera, client):
    line = connect()
    ticks_per_s = int(line.ask("GET", "TIME_TICK_FREQUENCY").get("FREQ"))
    for group in ("TIME_TICK", "POG_BEST", "DATA"):
        assert line.ask("SET", f"ENABLE_SEND_{group}", STATE=1).get("STATE") == "1"
    record = line.until(lambda element: element.get("BPOGV") == "1")
    assert set(record.attrib) == {"TIME_TICK", "BPOGX", "BPOGY", "BPOGV"}
    captured_s = int(record.get("TIME_TICK")) / ticks_per_s
    assert min(abs(captured_s - time_s) for time_s in camera.times_s) < 1e-5


def test_marker_from_one_connection_is_in_the_records_of_another(connect, client):
    sender, recorder = connect(), connect()
    for group in ("USER_DATA", "DATA"):
        recorder.ask("SET", f"ENABLE_SEND_{group}", STATE=1)
    for text, duration in (("one", {"DUR": 1}), ("two", {"DUR": 1}), ("lasting", {})):
        sender.ask("SET", "USER_DATA", VALUE=text, **duration)
    seen = [recorder.until(lambda element: element.get("USER", "0") != "0").get("USER") for _ in range(4)]
    assert seen == ["one", "two", "lasting", "lasting"]
    assert connect().ask("GET", "USER_DATA").get("VALUE") == "lasting"


def test_last_marker_leaves_with_the_last_client(address):
    def marker_after(*request, **attributes):
        with ExitStack() as stack:
            return Line(stack, address.open_gaze_port).ask(*request, **attributes).get("VALUE")

    assert marker_after("SET", "USER_DATA", VALUE="STOP") == "STOP"
    assert until(lambda: marker_after("GET", "USER_DATA") == "0")


def test_every_switch_of_the_api_is_known_and_fields_keep_its_order(connect, client):
    line = connect()
    for group in ("USER_DATA", "PIX", "TTL", "HR_IBI", "PUPILMM", "BLINK", "KB", "POG_AAC", "DATA"):
        assert line.ask("SET", f"ENABLE_SEND_{group}", STATE=1).tag == "ACK"
    assert " ".join(line.until(lambda element: element.get("BKID", "0") != "0").attrib) == (
        "APOGX APOGY APOGV KB KBS BKID BKDUR BKPMIN LPMM LPMMV RPMM RPMMV "
        "TTL0 TTL1 TTLV PIXX PIXY PIXS PIXV USER"
    )
    assert line.until(lambda element: float(element.get("BKDUR")) > 0).get("BKID") == "0"


def test_blinks_are_numbered_timed_and_counted_over_a_minute():
    records = Records(started_s=0.0)

    def blink_fields(time_s, reason=None):
        return tuple(records.fields_by_group(Gaze(time_s, not reason, reason))["BLINK"].values())

    assert blink_fields(1.0) == (0, 0, 0)
    assert blink_fields(1.1, "blink") == (1, 0, 1)
    assert blink_fields(1.2, "no_face") == (0, 0, 1)
    assert blink_fields(1.3, "blink") == (1, 0, 1)
    records.note_blink(BlinkEvent(1.1, 0.3))
    assert blink_fields(1.4) == (0, 0.3, 1)
    assert blink_fields(1.5, "blink") == (2, 0, 2)
    assert blink_fields(61.3) == (0, 0, 1)


def test_calibration_that_nobody_can_draw_fails_at_once_and_saves_nothing(connect, profile_folder):
    line = connect()
    line.ask("SET", "CALIBRATE_SHOW", STATE=1)
    line.ask("SET", "CALIBRATE_START", STATE=1)
    result = line.until(lambda element: element.tag == "CAL")
    assert (result.get("ID"), result.get("LV1"), len(result.attrib)) == ("CALIB_RESULT", "0", 1 + 5 * 8)
    summary = line.ask("GET", "CALIBRATE_RESULT_SUMMARY")
    assert (summary.get("AVE_ERROR"), summary.get("VALID_POINTS")) == ("nan", "0")
    assert not list(profile_folder.glob("*"))


def test_calibration_ends_when_its_client_leaves(connect, client):
    line = connect()
    line.ask("SET", "CALIBRATE_TIMEOUT", VALUE=10)
    line.ask("SET", "CALIBRATE_START", STATE=1)
    assert line.until(lambda element: element.tag == "CAL").get("PT") == "1"
    line.socket.shutdown(socket.SHUT_RDWR)
    assert until(lambda: not client.request("status")["calibrating"])


def test_bad_requests_are_refused_and_the_connection_lasts(connect):
    line = connect()
    assert line.ask("SET", "CALIBRATE_ADDPOINT", X=960, Y=540).tag == "NACK"
    assert line.ask("SET", "CALIBRATE_DELAY", VALUE="nan").tag == "NACK"
    assert line.ask("SET", "USER_DATA", VALUE="x" * 1001).tag == "NACK"
    assert line.ask("GET", "NO_SUCH_THING").tag == "NACK"
    line.socket.sendall(b"\xff not XML\r\n")
    assert line.ask("GET", "CALIBRATE_ADDPOINT").get("PTS") == "5"


def test_web_request_long_line_and_one_client_too_many_are_dropped(connect):
    request = b'<GET ID="API_ID" />\r\n'
    assert connect().is_dropped_after(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + request)
    assert connect().is_dropped_after(b"<" * (MAX_LINE_BYTES + 1))
    assert not any(connect().is_dropped_after(request) for _ in range(MAX_CLIENTS))
    assert connect().is_dropped_after(request)


def test_port_is_off_by_default_ignores_host_and_says_when_it_is_taken(serve, address):
    settings = load_settings(None, {"host": "0.0.0.0"})
    assert (settings.open_gaze, settings.open_gaze_host) == (None, "127.0.0.1")
    with pytest.raises(FovealError, match="choose another --open-gaze"):
        serve(open_gaze=address.open_gaze_port)


@pytest.mark.parametrize("text", ['a="b" <c/> & d', "x=1 y=2", "Zoë 👁", "&amp;"])
def test_text_survives_xml_and_splitting_at_spaces(text):
    line = format_element("SET", {"ID": "USER_DATA", "VALUE": text})
    assert ElementTree.fromstring(line).get("VALUE") == parse_request(line).attributes["VALUE"] == text
    assert [word.count(b"=") for word in line.split()] == [0, 1, 1, 0]


def test_fixation_point_follows_a_jump_outlasts_a_blink_and_then_leaves_the_screen():
    records = Records(started_s=10.0)

    def fixation_point(time_s, x=None, smooth_x=None, fixating=False):
        gaze = Gaze(time_s, x is not None, x=x, y=x, smooth_x=smooth_x, smooth_y=smooth_x, fixating=fixating)
        fields = records.fields_by_group(gaze)["POG_FIX"]
        return fields["FPOGX"], fields["FPOGV"]

    records.note(FixationEvent(10.0, 0.1, 0.2, 0.2, ended=False))
    assert fixation_point(10.1, 0.2, 0.2, fixating=True) == (0.2, True)
    assert fixation_point(10.2, 0.8, 0.8) == (0.8, False)
    assert fixation_point(10.25, 0.82, 0.81) == (0.81, False)
    assert fixation_point(10.4) == (0.81, False)
    assert fixation_point(10.8) == (-1, False)


def test_gaze_on_another_screen_is_not_a_place_on_the_clients():
    records, place = Records(started_s=0.0), dict.fromkeys(("x", "y", "smooth_x", "smooth_y"), 0.5)
    for time_s, screen, expected in ((1.0, 0, [0.5, 0.5, True]), (1.1, 1, [-1, -1, False])):
        fields = records.fields_by_group(Gaze(time_s, True, screen=screen, fixating=True, **place))
        assert list(fields["POG_BEST"].values()) == list(fields["POG_FIX"].values())[:3] == expected
