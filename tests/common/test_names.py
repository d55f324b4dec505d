import pytest

from foveal.calibration.store import profile_name
from foveal.common.errors import FovealError
from foveal.common.names import look_alikes, plain_name


@pytest.mark.parametrize("name", ["007", "Zoë B.", "李明", "अनिल", "สมศักดิ์"])
def test_any_script_can_name_a_person(name):
    assert plain_name(name, "a participant") == name


@pytest.mark.parametrize("name", ["", "..", "a/b", "\u0301a", "1.2E+11", "a" * 65])
def test_what_is_not_plain_is_refused(name):
    with pytest.raises(FovealError, match="cannot name a participant"):
        plain_name(name, "a participant")


def test_a_macs_accent_means_the_same_profile_unless_a_file_has_it(profile_folder):
    assert profile_name("Zoe\u0308") == "Zoë"
    profile_folder.mkdir(exist_ok=True)
    (profile_folder / "Zoe\u0308.foveal").touch()
    assert profile_name("Zoe\u0308") == "Zoe\u0308"


def test_look_alikes_are_not_different_numbers_or_signs():
    names = ["007", "70", "7", "0.5", "0.05", "0,5", "-7", ".", "", "007"]
    assert look_alikes(names) == [["007", "7"], ["0.5", "0,5"]]
