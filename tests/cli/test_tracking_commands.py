import csv
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.cli.main import main
from foveal.device import Profile
from foveal.device.offline import gaze_table
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.sources import Frame, Source

SCREEN = ("--screen-mm", "344x194")


def foveal(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def targets(tmp_path, demo_frames):
    lines = ["image,x,y"]
    for index, (frame, (x, y)) in enumerate(demo_frames["calibration"][3::4]):
        cv2.imwrite(str(tmp_path / f"={index}.png"), frame)
        lines.append(f"={index}.png,{x},{y}")
    (tmp_path / "targets.csv").write_text("\n".join(lines))
    return tmp_path / "targets.csv"


@pytest.fixture
def profile(targets):
    foveal("calibrate", "--from", targets, *SCREEN, "--profile", "desk")
    return ("--profile", "desk")


def altered(targets, alter):
    """The targets file of a copy whose pictures have each been through `alter`."""
    copy = Path(mkdtemp(dir=targets.parent))
    for row in read(targets):
        cv2.imwrite(str(copy / row["image"]), alter(cv2.imread(str(targets.parent / row["image"]))))
    return Path(shutil.copy(targets, copy))


def track(source, *options, status=0):
    """What was said, and each frame's x and y."""
    output = source.with_name("gaze.csv")
    said = foveal("track", source, "--output", output, *options, status=status)
    return said, [float(row[axis]) for row in read(output) for axis in "xy"] if output.exists() else None


def test_mirrored_pictures_are_refused_until_said_to_be_so(targets, profile):
    mirrored, overlay = altered(targets, lambda image: image[:, ::-1]), targets.with_name("o.mp4")
    said, points = track(mirrored, *profile, "--overlay", overlay, status=1)
    assert ("--mirrored" in said, points, overlay.exists()) == (True, None, False)
    _, right = track(targets, *profile)
    assert track(mirrored, *profile, "--mirrored")[1] == right
    assert track(mirrored, *profile, "--unmirrored")[1] != pytest.approx(right, abs=0.3)

    assert "mirrored" in foveal("calibrate", "--from", mirrored, *SCREEN, *profile, status=1)
    foveal("calibrate", "--from", mirrored, *SCREEN, *profile, "--mirrored")
    assert track(targets, *profile)[1] == right


def test_profile_serves_other_sizes_and_says_when_the_view_differs(targets, profile):
    _, right = track(targets, *profile)
    larger = altered(targets, lambda image: cv2.resize(image, (800, 600)))
    portrait = altered(targets, lambda image: np.pad(image[:, 80:-80], ((80, 80), (0, 0), (0, 0)), "edge"))
    for source in (larger, portrait):
        said, points = track(source, *profile)
        assert (said.count("\n"), points) == (1, pytest.approx(right, abs=0.08))

    said, _ = track(altered(targets, lambda image: image[60:-60]), *profile)
    assert said.count("640x360, which have another field of view") == 1
    narrow = altered(targets, lambda image: image[:, 170:-170])
    said, points = track(narrow, *profile, status=1)
    assert ("300x480, which have another field of view" in said, points) == (True, None)
    assert track(narrow, *profile, "--fov-deg", 54.4)[1] == pytest.approx(right, abs=0.08)


def test_camera_is_opened_as_calibrated_and_believed_about_its_lens(targets, profile, monkeypatch):
    stored, asked = Profile.load("desk"), []
    replace(stored, hardware=replace(stored.hardware, camera_name="imx708")).save("desk")
    picture = targets.with_name("=0.png")
    by_fov = {fov_deg: track(picture, *profile, "--fov-deg", fov_deg)[1] for fov_deg in (50, 72)}

    def open_camera(_, mode, **options):
        asked.append(mode)
        return Source(iter([Frame(cv2.imread(str(picture)), None, "0")]), None, live=True, fov_deg=50.0)

    monkeypatch.setattr(gaze_table, "open_source", open_camera)
    assert track(picture, *profile)[1] == by_fov[50] != by_fov[72]
    assert track(picture, *profile, "--fov-deg", 72)[1] == by_fov[72]
    assert asked[0][:2] == (640, 480)


def test_why_pictures_are_unreadable_is_said_once(tmp_path):
    for name in ("1.HEIC", "2.HEIC"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    said = foveal("track", tmp_path, *SCREEN, "--output", tmp_path / "gaze.csv")
    assert (said.count("Convert it to JPEG"), "2 unreadable" in said) == (1, True)


def test_demo_calibrates_tracks_and_draws(tmp_path):
    output = foveal("demo", "--output", tmp_path / "demo.png")
    before_mm, after_mm = (float(line.split()[3]) for line in output.splitlines() if "Error" in line)
    assert "synthetic" in output
    assert after_mm < before_mm
    assert cv2.imread(str(tmp_path / "demo.png")).std() > 10


def test_calibrate_then_track_stills(targets, tmp_path):
    assert "Targets: 9" in foveal("calibrate", "--from", targets, *SCREEN, "--profile", "desk")
    (tmp_path / "=4.png").write_bytes(b"damaged")
    foveal("track", targets, "--profile", "desk", "--output", tmp_path / "gaze.csv")
    rows = read(tmp_path / "gaze.csv")
    assert [row["image"] for row in rows] == [f"'={index}.png" for index in range(9)]
    assert [rows[4][name] for name in ("x", "y", "valid", "reason")] == ["", "", "0", "unreadable"]
    for row, wanted in zip(rows, read(targets), strict=True):
        if row is not rows[4]:
            assert [float(row[axis]) for axis in "xy"] == pytest.approx(
                [float(wanted[a]) for a in "xy"], abs=0.12
            )


def test_failed_calibration_leaves_the_profile_alone(targets, tmp_path):
    profile = tmp_path / "desk"
    foveal("calibrate", "--from", targets, *SCREEN, "--profile", profile)
    saved = profile.read_bytes()
    rows = read(targets)
    targets.write_text("image,x,y\n" + "\n".join(f"=0.png,{row['x']},{row['y']}" for row in rows))
    assert "did not follow" in foveal("calibrate", "--from", targets, *SCREEN, "--profile", profile, status=1)
    assert profile.read_bytes() == saved


def test_camera_settings_are_kept_in_the_profile(targets):
    foveal(
        "calibrate",
        "--from",
        targets,
        *SCREEN,
        "--camera-mm",
        "172,-30,5",
        "--fov-deg",
        "68",
        "--profile",
        "p",
    )
    foveal("calibrate", "--from", targets, "--profile", "p", "--add")
    profile = Profile.load("p")
    assert (profile.setup.camera_mm, profile.setup.fov_deg, len(profile.sessions)) == ((172, -30, 5), 68, 2)


def test_video_gives_one_row_a_frame_and_an_overlay(tmp_path):
    foveal(
        "track",
        CLIP_FOLDER / "clip.mp4",
        *SCREEN,
        "--output",
        tmp_path / "g.csv",
        "--overlay",
        tmp_path / "o.mp4",
    )
    times_s = [float(row["time_s"]) for row in read(tmp_path / "g.csv")]
    assert times_s == pytest.approx([index / 30 for index in range(108)], abs=1e-3)
    overlay = cv2.VideoCapture(str(tmp_path / "o.mp4"))
    assert (overlay.get(cv2.CAP_PROP_FRAME_COUNT), round(overlay.get(cv2.CAP_PROP_FPS))) == (108, 30)


def test_no_command_overwrites_a_file_of_another_kind(targets):
    before = targets.read_bytes()
    assert "choose another name" in foveal("track", targets, *SCREEN, "--output", targets, status=1)
    assert "not a profile" in foveal("calibrate", "--from", targets, *SCREEN, "--profile", targets, status=1)
    assert targets.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ((), "--screen-mm"),
        (("--screen-mm", "13 inches"), "302x189"),
        (("--screen-mm", "30x19"), "in mm"),
        (("--profile", "absent"), "no profile"),
        (("--profile", "desk", *SCREEN), "Leave out --screen-mm"),
    ],
)
def test_track_names_what_is_wrong(targets, tmp_path, options, complaint):
    result = CliRunner().invoke(main, ["track", str(targets), "--output", str(tmp_path / "g.csv"), *options])
    assert result.exit_code in (1, 2)
    assert complaint in result.output
    assert not (tmp_path / "g.csv").exists()


def test_bench_accuracy_scores_and_writes_predictions(targets, tmp_path):
    lines = ["protocol,trial,role,image,x,y,width_mm,height_mm"]
    for index, row in enumerate(read(targets)):
        rest = f"{row['image']},{row['x']},{row['y']},344,194"
        lines += [f"five,five/1,{'test' if index % 2 else 'calibration'},{rest}"]
        lines += [f"none,none/1,test,{rest}"] * (index % 2)
    (tmp_path / "trials.csv").write_text("\n".join(lines))
    output = foveal("bench", "accuracy", tmp_path / "trials.csv", "--output", tmp_path / "p.csv")
    errors = {line.split(",")[0]: float(line.split()[2]) for line in output.splitlines()[2:4]}
    assert errors["five"] < errors["none"]
    assert len(read(tmp_path / "p.csv")) == 8
