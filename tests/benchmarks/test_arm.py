import copy

import pytest

from foveal.benchmarks.arm.check import Difference, save_demo_frames
from foveal.benchmarks.arm.samples import run_every_file


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("arm") / "frames.npz"
    save_demo_frames(path)
    return run_every_file(path)


@pytest.fixture
def ours(results):
    return copy.deepcopy(results["tflite int8"])


@pytest.fixture
def theirs(ours):
    return copy.deepcopy(ours)


def test_both_backends_give_samples_that_match_themselves(results):
    assert {"tflite int8", "onnx int8"} <= set(results)
    for result in results.values():
        difference = Difference.between(result, result)
        assert difference.acceptable
        assert difference.compared >= 30


def test_a_steady_shift_of_gaze_fails(ours, theirs):
    for sample in theirs["samples"]:
        if sample["valid"]:
            sample["yaw_deg"] += 0.4
    assert not Difference.between(ours, theirs).acceptable


def test_one_wild_sample_fails(ours, theirs):
    theirs["samples"][0]["pitch_deg"] += theirs["samples"][0]["error_deg"]
    assert not Difference.between(ours, theirs).acceptable


def test_a_network_that_computes_differently_fails(ours, theirs):
    theirs["network_deg"] = [[[yaw + 0.2, pitch] for yaw, pitch in sides] for sides in ours["network_deg"]]
    assert not Difference.between(ours, theirs).acceptable


@pytest.mark.parametrize(("openness", "acceptable"), [(0.3, True), (1.0, False), (None, False)])
def test_verdicts_may_differ_only_while_the_eyes_are_half_closed(ours, theirs, openness, acceptable):
    ours["samples"][0]["openness"] = openness
    theirs["samples"][0].update(valid=False, reason="blink", openness=openness)
    assert Difference.between(ours, theirs).acceptable == acceptable


def test_no_gaze_on_either_processor_is_not_agreement(ours):
    for sample in ours["samples"]:
        sample.update(valid=False, reason="no_face")
    assert not Difference.between(ours, ours).acceptable
