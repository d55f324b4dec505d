"""Undoing, deleting and purging, through the command."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.device import Profile

STORED = Profile.load(Path(__file__).parents[1] / "released/profile.foveal")


def profiles(*words, status=0):
    result = CliRunner().invoke(main, ["profiles", *words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_undo_brings_back_what_was_replaced_and_can_itself_be_undone():
    for label in ("Ben's", "Anna's"):
        replace(STORED, fitted_with=label).save("desk")
    for expected in ("Ben's", "Anna's"):
        profiles("--undo", "desk")
        assert Profile.load("desk").fitted_with == expected


@pytest.mark.parametrize("name", ["anna", "Anna (copy)"])
def test_deleted_profile_is_named_listed_and_brought_back(name, profile_folder):
    shutil.move(STORED.save("first"), profile_folder / f"{name}.foveal")
    assert f"Deleted the profile {name} of 20" in profiles("--delete", name)
    assert f"--purge them: {name}" in profiles()
    profiles("--undo", name)
    assert Profile.load(name).summary() == STORED.summary()
    assert "no earlier version" in profiles("--undo", name, status=1)


@pytest.mark.parametrize("deleted_first", [False, True])
def test_purge_leaves_no_file_of_that_name_and_every_other(deleted_first, profile_folder):
    for name in ("anna", "anna", "anna2"):
        STORED.save(name)
    for left_over in ("anna.foveal.clicks", ".anna.foveal.previous.0123abcd.part"):
        (profile_folder / left_over).touch()
    if deleted_first:
        profiles("--delete", "anna")
    profiles("--purge", "anna")
    assert [path.name for path in profile_folder.iterdir()] == ["anna2.foveal"]


def test_save_that_fails_keeps_the_profile_and_its_step_back(monkeypatch, profile_folder):
    def no_space(*_, **__):
        raise OSError(28, "No space left on device")

    for label in ("first", "second"):
        replace(STORED, fitted_with=label).save("desk")
    before = {path: path.read_bytes() for path in profile_folder.iterdir()}
    monkeypatch.setattr("numpy.savez_compressed", no_space)
    with pytest.raises(Exception, match="No space left"):
        STORED.save("desk")
    assert {path: path.read_bytes() for path in profile_folder.iterdir()} == before
