"""Made-up requests, against a running daemon."""

import json
import socket
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st
from waiting import PATIENCE_S, first
from websockets.sync.client import connect

from foveal.device.daemon.outputs.open_gaze.lines import format_element, parse_request

FUZZ = settings(max_examples=150, derandomize=True, database=None, deadline=None)

FIELDS = {
    "marker": "text time_s",
    "start_recording": "name",
    "stop_recording": "id",
    "use_profile": "name",
    "delete_profile": "name",
    "seating": "on self",
    "cancel": "run",
    "calibrate": "targets validation_targets pace head_turns mode profile screen_mm screen_px save_frames",
}
# Values that pass one check, and so reach the next.
LIKELY = [1, 9, 0.5, 300, 10**400, "pursuit", "manual", "add", "a", "a.foveal", "\ud800", "\U00020000" * 64]
SCALARS = st.sampled_from([None, True, *LIKELY]) | st.floats() | st.text(max_size=5)
PAIRS = st.lists(SCALARS, min_size=2, max_size=2)
VALUES = SCALARS | PAIRS | st.lists(PAIRS, max_size=2) | st.dictionaries(st.just("a"), SCALARS)
REQUESTS = st.one_of(
    st.dictionaries(st.sampled_from(names.split()), VALUES, max_size=2).map({"type": kind}.__or__)
    for kind, names in FIELDS.items()
)

COMMANDS = ["USER_DATA", "SCREEN_SIZE", "ENABLE_SEND_TIME", "CAMERA_SIZE"] + [
    f"CALIBRATE_{name}" for name in ("DELAY", "TIMEOUT", "CLEAR", "ADDPOINT", "SHOW", "RESULT_SUMMARY")
]
ATTRIBUTES = st.dictionaries(
    st.sampled_from(["VALUE", "STATE", "X", "Y", "WIDTH", "HEIGHT", "DUR"]),
    st.sampled_from(["0", "1", "0,5", "nan", "1e999", "&#xD800;", "&#9999999;", "&#10;"])
    | st.text('"=<>/&#; X1é\0', max_size=8),
)


def test_any_request_gets_a_reply_or_a_refusal_that_was_meant(address, client, caplog):
    with connect(f"ws://127.0.0.1:{address.port}/api/gaze", proxy=None, close_timeout=0.1) as websocket:

        @FUZZ
        @given(REQUESTS.map(json.dumps) | st.binary(max_size=20))
        def check(request):
            websocket.send(request)
            answer = first(map(json.loads, websocket), lambda message: message["type"] in ("reply", "error"))
            assert "unexpected error" not in answer.get("message", "")
            client.request("cancel")

        check()
    assert not caplog.records


def test_any_open_gaze_line_gets_one_well_formed_answer(serve):
    port = serve(open_gaze=0).open_gaze_port
    with socket.create_connection(("127.0.0.1", port), PATIENCE_S) as connection:
        lines = connection.makefile("rb")

        @FUZZ
        @given(st.sampled_from(["GET", "SET"]), st.sampled_from(COMMANDS), ATTRIBUTES)
        def check(verb, name, attributes):
            pairs = " ".join(f'{key}="{value}"' for key, value in attributes.items())
            connection.sendall(f'<{verb} ID="{name}" {pairs} />\r\n'.encode())
            answer = ElementTree.fromstring(first(lines, lambda line: b"KEEP_ALIVE" not in line))
            assert (answer.tag, answer.get("ID")) in (("ACK", name), ("NACK", name))

        with lines:
            check()


@FUZZ
@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"])))
def test_any_marker_survives_the_open_gaze_wire(text):
    request = parse_request(format_element("SET", {"ID": "USER_DATA", "VALUE": text}))
    assert request.attributes == {"VALUE": text}
