import os

from foveal.benchmarks.features import format_features, measure_features


def test_tasks_run_through_each_interface_and_leave_the_users_profiles_alone(profile_folder):
    costs = measure_features(["small"], ["Undo", "Refit it for new weights", "Open Gaze markers"])
    assert len(costs) == 7
    assert costs["Undo", "Command"][0] > 0
    assert "Open Gaze markers" in format_features(costs, ["small"])
    assert os.environ["FOVEAL_PROFILES"] == str(profile_folder)
    assert not list(profile_folder.glob("*"))
