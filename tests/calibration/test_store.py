"""Undoing, deleting and purging, through the command."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from foveal.calibration.store import remember_in_use, undo_profile
from foveal.cli.main import main
from foveal.device import FovealError, Profile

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
    remember_in_use("anna")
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
    monkeypatch.setattr("numpy.savez", no_space)
    with pytest.raises(Exception, match="No space left"):
        STORED.save("desk")
    assert {path: path.read_bytes() for path in profile_folder.iterdir()} == before


@pytest.mark.parametrize("action", ["save", "undo"])
@pytest.mark.parametrize("syncs_before_failing", [0, 1])
def test_disk_that_fills_midway_never_loses_the_earlier_version(
    action, syncs_before_failing, monkeypatch, profile_folder
):
    def sync(_descriptor):
        if next(counts) == syncs_before_failing:
            raise OSError(28, "No space left on device")

    for label in ("first", "second"):
        replace(STORED, fitted_with=label).save("desk")
    counts = itertools.count()
    monkeypatch.setattr("os.fsync", sync)
    with pytest.raises(FovealError, match="No space left"):
        STORED.save("desk") if action == "save" else undo_profile("desk")
    assert "first" in {Profile.load(path).fitted_with for path in profile_folder.iterdir()}


def test_deleting_a_damaged_profile_leaves_the_sound_one_to_bring_back():
    STORED.save("desk")
    path = STORED.save("desk")
    path.write_bytes(path.read_bytes()[:1000])
    profiles("--delete", "desk")
    profiles("--undo", "desk")
    assert Profile.load("desk").summary() == STORED.summary()


def test_purge_follows_a_link_to_the_pictures_but_removes_no_other_kind_of_file(tmp_path, profile_folder):
    (thesis := tmp_path / "thesis.txt").write_text("Chapter 1")
    assert "not a profile" in profiles("--purge", str(thesis), status=1)
    profile_folder.mkdir()
    (profile_folder / "anna.foveal").symlink_to(STORED.save(tmp_path / "synced"))
    profiles("--purge", "anna")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [thesis]
