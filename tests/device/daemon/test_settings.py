import math
from contextlib import suppress
from dataclasses import fields
from itertools import product, starmap
from pathlib import Path

import pytest
from click.testing import CliRunner

from foveal.calibration.screens import OtherScreen
from foveal.calibration.setup_choice import choose_setup
from foveal.cli.main import main
from foveal.device import FovealError, Setup
from foveal.device.daemon.settings import Settings, load_settings

EXAMPLE = Path(__file__).parents[3] / "examples/settings.toml"


def load(tmp_path, text, **flags):
    (tmp_path / "settings.toml").write_bytes(text.encode())
    return load_settings(tmp_path / "settings.toml", flags)


def test_example_is_read_and_flags_win():
    settings = load_settings(EXAMPLE, {"port": 9000, "fov_deg": 60.0, "source": None})
    assert (settings.source, settings.port, settings.camera_mode) == ("0", 9000, (1280, 720, 30))
    assert Setup(**settings.setup) == Setup((531, 299), (265.5, -35, 20), 10, 0, 60)


def test_recordings_are_named_so_that_a_client_in_another_folder_finds_them(tmp_path):
    assert load(tmp_path, "", recordings=Path("study")).recordings == Path.cwd() / "study"


def test_file_may_be_written_as_the_flags_are(tmp_path):
    text = (
        '\ufeffscreen-mm = "302 x 189"\r\nallow-origin = "HTTP://Localhost:8000/"\r\nsource = "clip.mp4"\r\n'
    )
    settings = load(tmp_path, text)
    assert (settings.setup["screen_mm"], settings.allow_origin) == ((302, 189), ("http://localhost:8000",))
    assert settings.source == str(tmp_path / "clip.mp4")


@pytest.mark.parametrize(
    "text",
    [
        "[[other_screens]]\nscreen_mm = [531, 299]\ntop_left_mm = [360, -60, 0]",
        '[[other_screens]]\nscreen_mm = "531x299"\ntop_left_mm = "360,-60,0"',
        '[other-screens]\nScreen-mm = "531,0 x 299"\ntop-left-mm = [360, -60, 0]',
    ],
)
def test_another_screen_may_be_written_as_the_main_one_is(tmp_path, text):
    assert load(tmp_path, text).other_screens == (OtherScreen((531, 299), (360, -60, 0)),)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("prot = 1", "Did you mean port"),
        ("port = 70000", "port must be a whole number"),
        ("port = true", "port must be a whole number"),
        ('loop = "no"', "true or false"),
        ('screen_mm = ["302", "189"]', "302x189"),
        ("screen_mm = [302,5, 189]", "302x189"),
        ('allow_origin = "*"', "a scheme, a host"),
        ('allow_origin = "null"', "a scheme, a host"),
        ('host = "foreign.invalid"', "an IP address"),
        ('token = "short"', r"token must be 16 to 256 [a-z, ]*\.$"),
        ("[[other_screens]]\nscreen_mm = [531, 299]\nport = 9000", "unknown field `port`"),
        ("other_screens = [{screen_mm = [531, 299], turn_deg = 90}]", r"60.*other_screens\[0\].turn_deg"),
        ('recordings = "~no such user/study"', "unknown user's home"),
        pytest.param(f"port = {'9' * 5000}", "not valid TOML", id="too many digits"),
        ("port = ", "not valid TOML"),
        (r'source = "C:\Users\zoe\a.mp4"', "backslashes in single quotes"),
        (r'recordings = "D:\new\trials"', "backslashes in single quotes"),
        pytest.param("#" * 70_000, "larger than", id="too large"),
    ],
)
def test_fault_in_the_file_is_named(tmp_path, text, complaint):
    with pytest.raises(FovealError, match=complaint):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run", "--source", "absent.mp4"], "no file or folder"),
        (["run", "--profile", "absent"], "no profile"),
        (["run", "--config", "absent.toml"], "absent.toml"),
        (["run", "--camera-mode", "large"], "--camera-mode must be"),
        (["run", "--screen-mm", "30x19"], "in mm"),
        (["calibrate", "--from", "a.csv", "--pace", "slow"], "Leave out --pace"),
    ],
)
def test_command_that_cannot_start_says_why(arguments, complaint):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code in (1, 2)
    assert complaint in result.output


def test_camera_name_and_orientation_come_from_the_file(tmp_path):
    (tmp_path / "a.toml").write_text('source = "camera:C920"\nrotate = 180\nflip = true')
    settings = load_settings(tmp_path / "a.toml", {})
    assert (settings.source, settings.rotate, settings.flip) == ("camera:C920", 180, True)
    with pytest.raises(FovealError, match="--rotate must be 0, 90, 180 or 270"):
        load_settings(None, {"rotate": 45})


VALUES = [
    *(
        "0",
        "90",
        "-1",
        "1e308",
        "nan",
        "true",
        "1979-05-27",
        "[]",
        "{}",
        "[300, 200]",
        "[1, nan, 3]",
        "[[1]]",
    ),
    *map(repr, ("", "~a b/c", "531x299", "nanxinf", "1,2,3", "::1", "a:1", "640x480@0", "http://a", "large")),
    '"\\u0000"',
]


def test_every_setting_with_every_kind_of_value_gives_a_set_up_or_one_error(tmp_path):
    names = {each.name for kind in (Settings, Setup) for each in fields(kind)} - {"setup"}
    screen = "other_screens = [{{screen_mm = {}, top_left_mm = {}}}]".format
    lines = [f"{name} = {value}" for name in sorted(names) for value in VALUES]
    for line in (*lines, *starmap(screen, product(VALUES, VALUES))):
        with suppress(FovealError):
            settings = load(tmp_path, line)
            setup = choose_setup(settings.setup).setup
            screens = [setup, *(other.beside(setup) for other in settings.other_screens)]
            assert all(math.isfinite(each.diagonal_mm + sum(each.camera_mm or ())) for each in screens)
