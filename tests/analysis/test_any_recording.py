"""Whatever an experiment does, in whatever order, the tables agree with each other and with the report."""

from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_recording import Script

from foveal.analysis.run import analyse
from foveal.analysis.study import Choices
from foveal.common.errors import FovealError
from foveal.device.analysis.bids import export_bids
from foveal.device.analysis.report import trial_span, write_report
from foveal.device.analysis.take import load_take

LEFT, RIGHT, SLIVER = (0.0, 0.0, 0.4, 1.0), (0.6, 0.0, 1.0, 1.0), (-900.0, 0.5, 900.0, 0.5001)
STEPS = {
    "look left": lambda script: script.look(0.2, 0.5, 0.32),
    "look right": lambda script: script.look(0.8, 0.5, 0.2),
    "look away": lambda script: script.look(-3, 9, 0.2),
    "lose": lambda script: script.lose("no_face", 0.2),
    "pause": lambda script: script.wait(0.71),
    "start": lambda script: script.start(areas={"a": LEFT, "b": RIGHT}, conditions={"trial": None}),
    "start ben": lambda script: script.start(participant="ben", areas={"a": None}, stimulus_box=SLIVER),
    "move": lambda script: script.move({"a": RIGHT, "c": SLIVER}, stimulus_box=LEFT),
    "end": lambda script: script.end(results={"trial": 1}),
    "check": lambda script: script.check(2.0),
    "use ben": lambda script: script.use("ben", 1.0),
    "mark": lambda script: script.mark("n/a", later_s=-5),
}


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from(list(STEPS)), min_size=3, max_size=14), st.booleans())
def test_any_order_of_events(tmp_path_factory, steps, markers_as_trials):
    folder, script = tmp_path_factory.mktemp("study"), Script().look(0.5, 0.5, 0.08).mark("first")
    for step in steps:
        with suppress(FovealError):  # No trial is going on.
            STEPS[step](script)
    take = load_take(script.save(folder / "anna.csv"))
    analyse(folder, folder / "out", Choices(markers_as_trials=markers_as_trials))
    export_bids(take, folder / "bids", (1000, 500), "01", "a")

    trials, fixations = (pd.read_csv(folder / f"out/{name}.csv") for name in ("trials", "fixations"))
    for (participant, number), rows in trials.groupby(["participant", "trial"]):
        duration_s, loss = rows.iloc[0][["duration_s", "loss"]]
        assert rows.dwell_s.sum() <= duration_s * (1 - loss) + 1e-4
        own = fixations[(fixations.participant == participant) & (fixations.trial == number)]
        assert ((own.onset_s >= 0) & (own.onset_s + own.duration_s <= duration_s + 1e-5)).all()
    for trial in take.trials:
        with suppress(FovealError):  # It has fewer than two samples.
            span = trial_span(take, trial.number)
            write_report(span, "", folder / "report.html")
            if not (trial.participant or markers_as_trials) and span.to_s == trial.end_s:
                same = trials[(trials.onset_s - (trial.onset_s - take.start_s)).abs() < 1e-5].sort_values(
                    "duration_s"
                )
                assert same.loss.iloc[-1] == pytest.approx(span.loss, abs=1e-5)
