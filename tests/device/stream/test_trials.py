import pytest

from foveal.common.errors import FovealError
from foveal.device.stream.trials import MAX_AREAS, AreaMove, TrialEnd, TrialKeeper, TrialStart

LEFT, RIGHT = (0.0, 0.0, 0.4, 1.0), (0.6, 0.0, 1.0, 1.0)


def told(notices):
    return [(notice.type, notice.body["number"], notice.body["time_s"]) for notice in notices]


def test_a_start_ends_the_trial_before_and_time_never_runs_back_within_one():
    keeper = TrialKeeper()
    assert told(keeper.start(TrialStart(1.0))) == [("trial_start", 1, 1.0)]
    assert told(keeper.start(TrialStart(2.0))) == [("trial_end", 1, 2.0), ("trial_start", 2, 2.0)]
    assert told(keeper.move(AreaMove(1.9))) == [("trial_move", 2, 2.0)]
    assert told(keeper.end(TrialEnd(1.9))) == [("trial_end", 2, 2.0)]
    assert (keeper.number, keeper.so_far()) == (None, [])
    with pytest.raises(FovealError, match="no trial is going on"):
        keeper.end(TrialEnd(3.0))


def test_a_late_recording_is_told_where_everything_is_now():
    keeper = TrialKeeper()
    keeper.start(TrialStart(1.0, areas={"cat": LEFT, "dog": RIGHT}, stimulus_box=LEFT))
    keeper.move(AreaMove(2.0, {"cat": None}))
    keeper.move(AreaMove(3.0, {"bird": LEFT}))
    start, layout = (notice.body for notice in keeper.so_far())
    assert (start["time_s"], layout["time_s"], layout["stimulus_box"]) == (1.0, 3.0, LEFT)
    assert layout["areas"] == {"cat": None, "dog": RIGHT, "bird": LEFT}


def test_moves_cannot_add_areas_without_end():
    keeper = TrialKeeper()
    keeper.start(TrialStart(1.0, areas=dict.fromkeys(map(str, range(MAX_AREAS)), LEFT)))
    with pytest.raises(FovealError, match="at most 50 areas"):
        keeper.move(AreaMove(2.0, {"another": LEFT}))


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"areas": {"cat": (0.6, 0.2, 0.3, 0.3)}}, "left, top, right, bottom"),
        ({"areas": {"cat": (100, 100, 500, 400)}}, "looks like pixels"),
        ({"areas": {"a\nb": LEFT}}, "one line"),
        ({"conditions": {"word": "a\tb"}}, "one line"),
        ({"stimulus": "\x00"}, "one line"),
    ],
)
def test_what_cannot_be_meant_is_refused(fields, complaint):
    with pytest.raises(FovealError, match=complaint):
        TrialStart(1.0, **fields)
