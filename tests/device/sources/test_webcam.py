import itertools
import threading

import pytest
from fake_webcams import UNCOMPRESSED, USUAL, Machine

from foveal.device import FovealError, Tracker
from foveal.device.sources import Picture, open_source, prepare_source
from foveal.device.sources.webcam import CameraMode

PLATFORMS = ["linux", "win32", "darwin"]


def first_frames(count=1, mode=None):
    with open_source("0", mode) as source:
        return source, list(itertools.islice(source, count))


def agreed(machine):
    capture = machine.captures[-1]
    return capture.format, capture.size_px, capture.true_rate_hz


@pytest.mark.parametrize(
    ("platform", "stated"), [("linux", ("MJPG", 30)), ("win32", ("MJPG", None)), ("darwin", (None, 30))]
)
def test_every_backend_ends_at_compressed_720p_and_30(monkeypatch, platform, stated):
    machine = Machine(monkeypatch, platform)
    source, (frame,) = first_frames()
    assert agreed(machine) == ("MJPG", (1280, 720), 30)
    assert ((source.format, source.rate_hz), source.name, source.warnings) == (stated, "HD Webcam", [])
    assert frame.image.shape == (720, 1280, 3)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_camera_without_mjpg_gets_its_largest_mode_at_30(monkeypatch, platform):
    machine = Machine(monkeypatch, platform, UNCOMPRESSED)
    source, _ = first_frames()
    assert (agreed(machine), source.warnings) == (("YUYV", (640, 480), 30), [])


@pytest.mark.parametrize("platform", PLATFORMS)
def test_slow_mode_that_was_asked_for_is_kept_with_a_warning(monkeypatch, platform):
    machine = Machine(monkeypatch, platform, UNCOMPRESSED)
    source, _ = first_frames(mode=CameraMode(1280, 720))
    assert agreed(machine) == ("YUYV", (1280, 720), 10)
    assert "only 10 frames a second" in source.warnings[0]
    assert "--camera-mode 640x480" in source.warnings[0]
    assert not first_frames(mode=CameraMode(1280, 720, 10))[0].warnings


def test_camera_that_is_slow_in_every_mode_keeps_the_largest(monkeypatch):
    machine = Machine(monkeypatch, "linux", {"YUYV": {(640, 480): 15, (1280, 720): 15}})
    first_frames()
    assert agreed(machine) == ("YUYV", (1280, 720), 15)


@pytest.mark.parametrize("modes", [USUAL, UNCOMPRESSED], ids=["MJPG", "YUYV"])
def test_undecoded_buffer_gives_the_gaze_of_the_decoded_one(monkeypatch, demo_frames, modes):
    tracker = Tracker((344, 194))
    Machine(monkeypatch, "linux", modes, scene=demo_frames["test"][0][0])
    _, (frame,) = first_frames(mode=CameraMode(640, 480))
    assert isinstance(frame.pixels, Picture)
    grey, colour = tracker.process(frame.pixels), tracker.process(frame.image)
    assert (grey.x, grey.y) == pytest.approx((colour.x, colour.y), abs=0.05)


@pytest.mark.parametrize(("age_s", "believed"), [(0.02, True), (500, False), (-500, False)])
def test_drivers_timestamp_is_used_only_if_it_is_on_our_clock(monkeypatch, age_s, believed):
    machine = Machine(monkeypatch, "linux")
    machine.stamp_age_s = age_s
    _, (frame,) = first_frames()
    assert frame.time_s == pytest.approx(machine.now_s - age_s * believed, abs=1e-6)


@pytest.mark.parametrize(
    ("platform", "modes", "faults"),
    [
        ("darwin", USUAL, ["late"] * 3),
        ("win32", USUAL, [None, "late"]),
        ("linux", USUAL, [None, "empty", "garbled"]),
        ("linux", UNCOMPRESSED, ["empty"]),
    ],
)
def test_late_or_broken_frame_does_not_end_the_capture(monkeypatch, platform, modes, faults):
    machine = Machine(monkeypatch, platform, modes)
    machine.faults = list(faults)
    assert (len(first_frames(3)[1]), machine.faults) == (3, [])


def test_decoders_error_is_a_failed_read(monkeypatch):
    machine = Machine(monkeypatch, "linux", USUAL)
    monkeypatch.setattr("fake_webcams.V4L2.getBackendName", lambda self: "one that converts")
    machine.faults = [None, "empty"]
    assert len(first_frames(3)[1]) == 3


@pytest.mark.parametrize("modes", [USUAL, UNCOMPRESSED], ids=["MJPG", "YUYV"])
def test_busy_camera_is_named_as_such_and_released(monkeypatch, modes):
    machine = Machine(monkeypatch, "win32", modes)
    machine.faults = ["late"] * 100
    with pytest.raises(FovealError, match="Another program"):
        first_frames()
    assert not machine.captures[0].is_open


def test_unplugged_camera_is_an_error_after_its_frames(monkeypatch):
    machine = Machine(monkeypatch, "linux")
    with open_source("0") as source:
        frames = list(itertools.islice(source, 2))
        machine.plugged_in, unplugged_s = False, machine.now_s
        with pytest.raises(FovealError, match="Camera 0 stopped sending pictures after 2 frames"):
            next(iter(source))
    assert frames[0].time_s < frames[1].time_s
    assert machine.now_s - unplugged_s < 2
    with pytest.raises(FovealError, match="Cannot open camera 0"):
        open_source("0")


def test_macos_is_asked_on_this_thread_and_quietly_until_the_user_answers(monkeypatch, capfd):
    machine, said = Machine(monkeypatch, "darwin"), []
    machine.refusals = 5
    prepare_source("0", 30, said.append)
    assert machine.opening_threads == [threading.main_thread()] * 6
    assert not any(capture.is_open for capture in machine.captures)
    assert said == ["macOS may be asking you to allow the camera. Waiting for up to 30 s."]
    assert capfd.readouterr() == ("", "")


def test_macos_refusal_ends_the_wait_and_names_the_setting(monkeypatch, capfd):
    machine = Machine(monkeypatch, "darwin")
    machine.refusals = 10_000
    prepare_source("0", 30)
    with pytest.raises(FovealError, match="Privacy & Security > Camera"):
        open_source("0")
    assert capfd.readouterr() == ("", "")
