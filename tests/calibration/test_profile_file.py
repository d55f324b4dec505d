"""The stored profile: today's format, damage to it, and a kill while it is written."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from foveal.calibration.compatibility import Conditions, mismatches
from foveal.calibration.store import previous_path, purge_profile
from foveal.cli.main import main
from foveal.device import FovealError, Profile
from foveal.device.calibrator import Calibrator
from foveal.device.model import Model

# Made under other weights than the shipped ones. Never make it again: every release must read it.
FORMAT_1 = Path(__file__).parents[1] / "released/other-weights.foveal"
FUZZ = settings(max_examples=100, derandomize=True, database=None, deadline=None)
KILLED_SAVE = """
import os, sys
from foveal.calibration.profile import Profile
os.fsync = lambda _: os._exit(9)
Profile.load(sys.argv[1]).save("desk")
"""


@pytest.fixture
def path(profile_folder):
    profile_folder.mkdir()
    return profile_folder / "desk.foveal"


def read(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write(path, header, arrays):
    with path.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def test_format_1_is_read_whole_and_written_back():
    header, arrays = read(FORMAT_1)
    saved_header, saved_arrays = read(Profile.load(FORMAT_1).save("copy"))
    assert {key: saved_header[key] for key in header} == header
    np.testing.assert_equal(saved_arrays, arrays)


def test_fields_and_arrays_of_a_later_release_are_passed_over(path):
    header, arrays = read(FORMAT_1)
    header["later"] = header["setup"]["later"] = header["sittings"][0]["later"] = 1
    write(path, header, arrays | {"later": np.zeros(1)})
    assert Profile.load(path).summary() == Profile.load(FORMAT_1).summary()


def test_newer_profile_is_neither_opened_nor_replaced(path):
    write(path, {"format": "foveal-profile", "version": 2}, {})
    with pytest.raises(FovealError, match="newer Foveal"):
        Profile.load("desk")
    with pytest.raises(FovealError, match="newer Foveal"):
        Profile.load(FORMAT_1).save("desk")


def test_sizes_are_limited(path, monkeypatch):
    header, arrays = read(FORMAT_1)
    write(path, header | {"padding": " " * 2**21}, arrays)
    with pytest.raises(FovealError, match="damaged"):
        Profile.load(path)

    with zipfile.ZipFile(FORMAT_1) as sound, zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as unbounded:
        for name in sound.namelist():
            unbounded.writestr(name, sound.read(name))
    with pytest.raises(FovealError, match="damaged"):
        Profile.load(path)

    monkeypatch.setattr("foveal.calibration.profile_file.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(FovealError, match="holds more than"):
        Profile.load(FORMAT_1)


def test_kill_during_a_save_keeps_the_old_profile_and_its_pictures_do_not_linger(path):
    shutil.copy(FORMAT_1, path)
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, FORMAT_1]).returncode == 9
    assert path.read_bytes() == FORMAT_1.read_bytes()
    killed = set(path.parent.iterdir()) - {path}
    partial = min(killed)

    stale = shutil.copy(partial, partial.with_name(partial.name.replace("desk", "sofa")))
    os.utime(stale, (0, 0))
    Profile.load(path).save("desk")
    assert set(path.parent.iterdir()) == {path, previous_path(path), *killed}, (
        "a recent one may be another daemon's"
    )
    purge_profile("desk")
    assert not list(path.parent.iterdir())


def test_any_damaged_byte_is_refused_or_harmless(path):
    content, sound = FORMAT_1.read_bytes(), Profile.load(FORMAT_1)

    def contents(profile):
        crops = [item.crop.pixels for session in profile.sessions for item in session.evidence]
        return profile.summary(), vars(profile.layers), crops

    @FUZZ
    @given(st.integers(-2000, 2000) | st.integers(0, len(content) - 1), st.integers(1, 255))
    def check(index, bits):
        damaged = bytearray(content)
        damaged[index] ^= bits
        path.write_bytes(damaged)
        with suppress(FovealError):
            np.testing.assert_equal(contents(Profile.load(path)), contents(sound))

    check()


def test_any_header_is_refused_or_can_be_listed_and_refitted(path):
    model = Model.open()
    calibrator = Calibrator(model.load(), model)
    header, arrays = read(FORMAT_1)
    del header["sittings"][0]["evidence"][1:]
    arrays = {name: array for name, array in arrays.items() if "crop" not in name or name == "crop_0_0"}
    header["hardware"] = {"camera_name": "a", "frame_px": [640, 480], "listed_screen_mm": [344, 194]}
    header["validation"] = dict.fromkeys(
        ("accuracy_deg", "rms_s2s_deg", "std_deg", "bcea_deg2", "data_loss", "effective_rate_hz"), 1.0
    )

    def places(value):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield value, key
                yield from places(value[key])

    odd = st.sampled_from([None, True, "", "ab", [], [1], [[1, 1], [1, 1]], {}, 0, -1, 10**30, 9e5])

    @settings(FUZZ, max_examples=200)
    @given(st.integers(0, len(list(places(header))) - 1), odd | st.floats())
    def check(index, value):
        changed = json.loads(json.dumps(header))
        holder, key = list(places(changed))[index]
        holder[key] = value
        write(path, changed, arrays)
        assert CliRunner().invoke(main, ["profiles"], catch_exceptions=False).exit_code == 0
        with suppress(FovealError):
            profile = calibrator.refitted(Profile.load(path))
            assert np.isfinite(profile.layers.weights).all()
            mismatches(profile, Conditions(profile.setup, "b", (1, 1), [(500, 300)]))
            json.dumps(profile.summary(), allow_nan=False)

    check()
