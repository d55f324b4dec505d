"""Made-up trials, clicks and changes of profile, against a running daemon that records them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from foveal.device import FovealError
from foveal.device.analysis.take import load_take

TEXTS = st.sampled_from(["a", "p1", "", " ", "=1", "\0", "\ud800", "Zoe\u0308", "\U00020000" * 64])
NUMBERS = st.sampled_from([0, 1, 0.5, -1, 999, 1e308, 2**63, 10**400])
SCALARS = st.none() | st.booleans() | TEXTS | NUMBERS
BOXES = st.just([0, 0, 0.5, 1]) | st.lists(NUMBERS, min_size=4, max_size=4) | SCALARS
CODES, AREAS = (st.dictionaries(TEXTS, values, max_size=2) for values in (SCALARS, BOXES))
FIELDS = {
    "start_trial": {"participant": SCALARS, "conditions": CODES, "stimulus": TEXTS, "areas": AREAS},
    "move_areas": {"areas": AREAS, "stimulus_box": BOXES, "time_s": SCALARS},
    "end_trial": {"results": CODES, "completed": SCALARS},
    "learn": {"x": NUMBERS, "y": NUMBERS, "screen": NUMBERS},
    "keep_calibration": {"run": SCALARS},
    "undo_profile": {"name": TEXTS},
    "forget_clicks": {},
}
REQUESTS = st.one_of(
    st.tuples(st.just(kind), st.fixed_dictionaries({}, optional=fields)) for kind, fields in FIELDS.items()
)


def test_each_is_refused_on_purpose_or_reaches_a_recording_that_can_be_read(client, caplog):
    numbers, refusals = [], []
    client.request("start_recording")

    @settings(max_examples=300, derandomize=True, database=None, deadline=None)
    @given(REQUESTS)
    def send(request):
        kind, fields = request
        try:
            numbers.append(client.request(kind, **fields).get("trial"))
        except FovealError as error:
            refusals.append(str(error))

    send()
    assert not [each for each in refusals if "unexpected error" in each]
    assert not caplog.records
    trials = load_take(client.request("stop_recording")["path"]).trials
    assert len(trials) == len(list(filter(None, numbers))) > 5
