import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.device.pi import card

IMAGER = (Path(__file__).parents[1] / "device/pi/imager-user-data").read_bytes()


@pytest.fixture
def boot(tmp_path):
    folder = tmp_path / "boot fs"
    folder.mkdir()
    for name, content in {"config.txt": b"", "cmdline.txt": b"", "user-data": IMAGER}.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def small_wheel(monkeypatch):
    monkeypatch.setattr(card, "own_wheel", lambda: ("foveal-9-py3-none-any.whl", b"wheel"))


def flash(*arguments):
    return CliRunner().invoke(main, ["flash", *map(str, arguments)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_card_gets_a_wheel_that_installs_and_a_repeat_changes_nothing(boot, tmp_path):
    token = re.search(r"http://gaze\.local:8765/\?token=(\w{32})", flash(boot).output)[1]
    written = contents(boot)
    assert [path.name for path, content in written.items() if token.encode() in content] == ["token"]
    assert yaml.safe_load(written[boot / "user-data"])["runcmd"][0] == card.FIRST_BOOT_COMMAND

    again = flash(boot).output
    assert "up to date" in again
    assert token in again
    assert contents(boot) == written

    (wheel,) = boot.glob("foveal/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--quiet"]
    subprocess.run([*pip, "--target", tmp_path / "site", wheel], check=True)
    assert (tmp_path / "site/foveal/device/vision/face_models/face_landmark.tflite").is_file()
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if "__pycache__" in name or "tests/" in name]
    (installed,) = Distribution.discover(path=[str(tmp_path / "site")])
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    assert [each for each in installed.requires if "extra ==" not in each] == project["project"][
        "dependencies"
    ]


@pytest.mark.usefixtures("small_wheel")
def test_dry_run_writes_nothing_and_shows_no_token(boot):
    before, output = contents(boot), flash(boot, "--dry-run").output
    assert f"Would write {boot / 'user-data'}" in output
    assert "token=" not in output
    assert contents(boot) == before


@pytest.mark.usefixtures("small_wheel")
def test_repeat_drops_an_old_wheel_and_an_old_option(boot):
    flash(boot, "--on-screen")
    stale = [boot / "foveal/on-screen", boot / "foveal/foveal-8-py3-none-any.whl"]
    assert stale[0].exists()
    stale[1].touch()
    assert flash(boot).exit_code == 0
    assert not any(path.exists() for path in stale)


@pytest.mark.usefixtures("small_wheel")
def test_failed_write_leaves_user_data_alone(boot):
    (boot / "foveal/token").mkdir(parents=True)
    assert "Cannot write" in flash(boot).output
    assert (boot / "user-data").read_bytes() == IMAGER


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda boot: (boot / "config.txt").unlink(), "not a Raspberry Pi's boot partition"),
        (lambda boot: (boot / "user-data").unlink(), "does not use cloud-init"),
        (lambda boot: (boot / "kernel7.img").touch(), "32-bit"),
        (lambda boot: (boot / "foveal").touch(), "in the way"),
        (lambda boot: (boot / "user-data").write_text("#cloud-config\na: ["), "not valid YAML"),
    ],
)
def test_wrong_card_is_refused_untouched(boot, spoil, cause):
    spoil(boot)
    before, result = contents(boot), flash(boot)
    assert (result.exit_code, contents(boot)) == (1, before)
    assert cause in result.output


def test_raw_device_and_image_file_are_refused(tmp_path, monkeypatch):
    (image := tmp_path / "card.img").write_bytes(b"image")
    assert "not a folder" in flash(image).output
    monkeypatch.setattr(Path, "is_block_device", lambda path: path == image)
    assert "raw device" in flash(image).output
    assert image.read_bytes() == b"image"


MOUSE = ("--usb-mouse", "--screen-mm", "344x194")
PERIPHERAL = "dtoverlay=dwc2,dr_mode=peripheral"


@pytest.mark.usefixtures("small_wheel")
@pytest.mark.parametrize(
    "config",
    [
        b"",
        b"[cm4]\notg_mode=1\n",
        b"\xef\xbb\xbf[pi5]\r\narm_boost=1\r\n",
        b"# Zo\xeb\n#" + PERIPHERAL.encode() + b"\n",
    ],
)
def test_usb_mouse_is_added_to_config_once_for_every_model_and_taken_out_again(boot, config):
    (boot / "config.txt").write_bytes(config)
    assert flash(boot, *MOUSE).exit_code == 0
    written = (boot / "config.txt").read_bytes()
    assert written.startswith(config)
    assert written.decode("latin-1").splitlines()[-3:] == ["[all]", "otg_mode=0", PERIPHERAL]
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    assert (boot / "foveal/screen-mm").read_text() == "344x194\n"
    assert "up to date" in flash(boot, *MOUSE).output

    assert (boot / "foveal/usb-mouse").exists()
    flash(boot)
    assert (boot / "config.txt").read_bytes() == config
    assert not (boot / "foveal/usb-mouse").exists()


@pytest.mark.usefixtures("small_wheel")
def test_owners_lines_around_the_mouses_keep_their_meaning(boot):
    (config := boot / "config.txt").write_bytes(b"[pi5]\na=1")
    flash(boot, *MOUSE)
    config.write_bytes(config.read_bytes() + b"b=2\n")
    flash(boot)
    assert config.read_bytes() == b"[pi5]\na=1\n[all]\nb=2\n"


@pytest.mark.parametrize(
    ("flags", "files", "cause"),
    [
        (MOUSE[:1], {}, "give --screen-mm"),
        ((*MOUSE, "--on-screen"), {}, "either"),
        ((*MOUSE[:2], "wide"), {}, "'wide' is not like 302x189"),
        ((*MOUSE[:2], "34x19"), {}, "in mm"),
        (MOUSE, {"config.txt": "[all]\n".encode("utf-16")}, "not plain text"),
        (MOUSE, {"user-data": IMAGER + b"rpi:\n  enable_usb_gadget: true\n"}, "same port"),
    ],
)
def test_usb_mouse_that_cannot_work_is_refused_untouched(boot, flags, files, cause):
    for name, content in files.items():
        (boot / name).write_bytes(content)
    before, result = contents(boot), flash(boot, *flags)
    assert result.exit_code
    assert cause in result.output
    assert contents(boot) == before
