import csv
import io
import os
from pathlib import Path

import pandas
import pytest
from waiting import PATIENCE_S, first, until

from foveal.device import FovealError
from foveal.device.client import Client
from foveal.device.daemon.recording import read_recording
from foveal.device.stream.events import BlinkEvent, FixationEvent
from foveal.device.stream.messages import Gaze, Marker, Notice
from foveal.device.stream.recording import Recorder, start_notice

# Never edit this file: every release must read it.
VERSION_1 = Path(__file__).parents[2] / "released/every-row.csv"
VERSION_1_MESSAGES = [
    Gaze(
        10.1,
        True,
        None,
        0.25,
        -0.5,
        2.5,
        21.0,
        -9.5,
        4.0,
        1.0,
        15.0,
        470.0,
        0.9,
        frame=0,
        smooth_x=0.26,
        smooth_y=-0.49,
    ),
    Gaze(10.5, False, "no_camera"),
    FixationEvent(9.8, 0.3, 0.25, 0.5, ended=True),
    BlinkEvent(10.6, 0.15),
    Marker(10.7, "=1+1"),
]


def record(path, messages):
    recorder = Recorder(path, start_notice(10.0, None))
    for message in messages:
        recorder.add(message)
    recorder.close(PATIENCE_S)
    return path


def test_version_1_is_read_and_written(tmp_path):
    assert list(read_recording(VERSION_1))[1:] == VERSION_1_MESSAGES
    not_kept = [FixationEvent(9.8, 0.1, 0.25, 0.5, ended=False), Notice("seating", {})]
    written, released = (
        list(csv.reader(path.read_text().splitlines()))
        for path in (record(tmp_path / "a.csv", not_kept + VERSION_1_MESSAGES), VERSION_1)
    )
    del written[1], released[1]
    assert [row[: len(released[0])] for row in written] == released


def test_more_columns_and_a_last_row_cut_short_are_read(tmp_path):
    path = record(tmp_path / "a.csv", [*VERSION_1_MESSAGES, Marker(11, "cut short")])
    path.write_text(path.read_text().replace("\n", ",later\n")[:-12])
    assert list(read_recording(path))[1:] == VERSION_1_MESSAGES


def test_recording_that_pandas_saved_again_is_read(tmp_path):
    pandas.read_csv(VERSION_1).to_csv(tmp_path / "a.csv")
    assert list(read_recording(tmp_path / "a.csv")) == list(read_recording(VERSION_1))


def test_message_that_cannot_be_written_is_the_recorders_problem(tmp_path):
    recorder = Recorder(tmp_path / "a.csv", start_notice(0, None))
    recorder.add(object())
    assert "unexpected error" in until(lambda: recorder.problem)


def test_markers_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path):
    texts = ["=SUM(A1)", " +1", "-1", "@a", "'=quoted", "'", 'a,"b"', "<b>Zoë 👁</b>"]
    path = record(tmp_path / "a.csv", [Marker(1.0, text) for text in texts])
    with path.open(encoding="utf-8", newline="") as file:
        assert not [row for row in csv.DictReader(file) if row["text"].lstrip().startswith(tuple("=+-@"))]
    assert [marker.text for marker in list(read_recording(path))[1:]] == texts


def test_row_cut_short_is_left_out(tmp_path):
    (tmp_path / "a.csv").write_bytes(VERSION_1.read_bytes() + "marker,11,,,,,,,,,,,,,,,,,é".encode()[:-1])
    assert list(read_recording(tmp_path / "a.csv"))[1:] == VERSION_1_MESSAGES


def test_whole_last_row_needs_no_line_end(tmp_path):
    (tmp_path / "a.csv").write_bytes(VERSION_1.read_bytes() + b"blink,11,,,,,,,,,,,,,,,,0.2,")
    assert list(read_recording(tmp_path / "a.csv"))[-1] == BlinkEvent(11, 0.2)


def saved_again(path, separator=",", line_end="\r\n", decimal=".", title="", ragged=False, encoding="utf-8"):
    """As a spreadsheet would, with a header in capitals and no end to the last line."""
    with VERSION_1.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    rows = [[cell.removesuffix(".0").replace(".", decimal) for cell in row[:-1]] + row[-1:] for row in rows]
    rows.append(["marker", "11", *[""] * 16, "Zoë; 1,5"])
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([map(str.upper, header), *rows])
    lines = [line.rstrip(separator) if ragged else line for line in text.getvalue().splitlines()]
    path.write_bytes((title + line_end.join(lines)).encode(encoding))
    return path


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"separator": ";", "decimal": ",", "encoding": "utf-8-sig"},
        {"separator": "\t", "line_end": "\r"},
        {"decimal": ",", "line_end": "\n"},
        {"separator": ";", "title": "sep=;\r\nPilot;;\r\n\r\n", "ragged": True},
    ],
    ids=["capitals", "semicolons", "tabs", "quoted decimal commas", "title and short rows"],
)
def test_spreadsheet_dialects_give_the_same_messages(tmp_path, dialect):
    expected = [*read_recording(VERSION_1), Marker(11, "Zoë; 1,5")]
    assert list(read_recording(saved_again(tmp_path / "a.csv", **dialect))) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_as_the_cause(tmp_path, encoding):
    with pytest.raises(FovealError, match="CSV UTF-8"):
        list(read_recording(saved_again(tmp_path / "a.csv", encoding=encoding)))


def test_lines_are_counted_from_above_a_title(tmp_path):
    path = saved_again(tmp_path / "a.csv", title="Pilot\r\n")
    path.write_bytes(path.read_bytes().replace(b"10.5", b"ten"))
    with pytest.raises(FovealError, match="line 5"):
        list(read_recording(path))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [('n"": 1', 'n"": 2', "newer Foveal"), ("type,", "kind,", "not a recording"), ("10.5", "ten", "line 4")],
)
def test_other_files_are_refused(tmp_path, old, new, complaint):
    (tmp_path / "a.csv").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(FovealError, match=complaint):
        list(read_recording(tmp_path / "a.csv"))


def test_recording_on_request_is_private_and_never_overwritten(client):
    path = Path(client.request("start_recording", name="trial 1")["path"])
    with pytest.raises(FovealError, match="Stop it first"):
        client.request("start_recording", name="trial 2")
    client.mark("onset")
    client.request("stop_recording")
    saved = path.read_bytes()
    with pytest.raises(FovealError, match="never overwrites"):
        client.request("start_recording", name="trial 1")

    start, status, *rest = read_recording(path)
    assert (start.type, status.body["screen"]["size_mm"]) == ("recording", [344, 194])
    assert [message.text for message in rest if isinstance(message, Marker)] == ["onset"]
    assert path.read_bytes() == saved
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0


def test_recording_outlives_its_client_until_the_next_experiment_starts_one(address, client):
    with Client(address.url()) as crashed:
        path = crashed.request("start_recording")["path"]
    until(lambda: client.request("status")["clients"] == 1)
    client.mark("later")
    client.request("start_recording")
    with pytest.raises(FovealError, match="Stop it first"):
        client.request("start_recording")
    *messages, last = read_recording(path)
    assert ([each.text for each in messages if isinstance(each, Marker)], last.type) == (["later"], "end")


def test_fixation_that_is_going_on_at_the_end_is_kept(client):
    path = client.request("start_recording")["path"]
    started_s = client.request("clock")["time_s"]
    first(client.samples(), lambda sample: sample.time_s > started_s + 1)
    client.request("stop_recording")
    assert [message for message in read_recording(path) if isinstance(message, FixationEvent)]


def test_full_disk_stops_the_recording_and_not_the_stream(client, monkeypatch):
    def no_space(*_):
        raise OSError(28, "No space left on device")

    client.request("start_recording")
    monkeypatch.setattr(csv.DictWriter, "writerow", no_space)
    assert "No space left" in until(lambda: client.request("status")["recording"]["problem"])
    stopped_s = client.request("clock")["time_s"]
    until(lambda: client.latest().time_s > stopped_s)
