import numpy as np
import pytest

from foveal.benchmarks.events.measure import write_script
from foveal.benchmarks.events.scores import Scores, TrueEvent, format_scores
from foveal.device.stream.events import BlinkEvent


def test_merged_split_and_invented_events_are_each_counted():
    truths = [TrueEvent(0, 0.3, "merged"), TrueEvent(0.4, 0.2, "merged"), TrueEvent(1, 1, "split")]
    scores = Scores()
    scores.add(truths, [BlinkEvent(0.02, 0.6), BlinkEvent(1.02, 0.7), BlinkEvent(1.8, 0.2), BlinkEvent(5, 1)])
    assert (scores.found, scores.extra_count) == ({"merged": [True, False], "split": [True]}, 2)
    assert scores.onset_errors_s == pytest.approx([0.02, 0.02])
    assert format_scores({"Blinks": {"30 fps": scores}}).splitlines()[1].split() == [
        "Found,",
        "merged",
        "1/2",
    ]


def test_script_states_what_its_frames_show():
    script = write_script(np.random.default_rng(0))

    def frames_of(event):
        first = round(60 * event.time_s)
        return script.frames[first : first + round(60 * event.duration_s)]

    assert [len({target for target, _ in frames_of(event)}) for event in script.fixations] == [1] * 21
    assert [max(closure for _, closure in frames_of(event)) for event in script.blinks] == [1] * 5
    closures = [closure for event in script.blinks for _, closure in frames_of(event)]
    assert sum(closures) == sum(closure for _, closure in script.frames)
