"""The rendered person calibrates through the real tracker, in simulated time."""

import asyncio
import json
import time
from dataclasses import replace

import pytest
from click.testing import CliRunner
from rendered_person import FRAME_PX, SETUP, RenderedPerson
from waiting import PATIENCE_S, AtOnce, first, until

from foveal.calibration.hardware import Hardware
from foveal.calibration.routine.plan import LAYOUTS, Plan
from foveal.calibration.store import delete_profile, purge_profile, undo_profile
from foveal.cli.main import main
from foveal.device import FovealError, Profile, Setup
from foveal.device.calibrator import Calibrator
from foveal.device.client import Client
from foveal.device.daemon.calibration_run import CalibrationRequest, prepare_run
from foveal.device.daemon.core import Daemon
from foveal.device.daemon.engine import Engine
from foveal.device.daemon.profile_control import ProfileControl
from foveal.device.daemon.profiles import ProfileKeeper
from foveal.device.daemon.settings import Settings
from foveal.device.daemon.threads import Threads
from foveal.device.daemon.web.server import serving_in_background
from foveal.device.model import Model
from foveal.device.sources.feed import Capture
from foveal.device.stream.messages import Notice, encode
from foveal.device.vision.observer import EyeObserver

CAMERA = Hardware("Fake camera", FRAME_PX)


class Desk:
    def __init__(self, **setup):
        self.time_s, self.notices, self.person = 0.0, [], RenderedPerson()
        model = Model.open()
        self.keeper = ProfileKeeper(
            Settings(setup={"screen_mm": SETUP.screen_mm} | setup), Calibrator(model.load(), model)
        )
        self.engine = Engine(EyeObserver(model.load()), self.keeper, AtOnce(), self.hear, lambda: self.time_s)
        self.looks_at = lambda x, y: (x, y)

    @property
    def profile(self):
        return self.keeper.in_use.profile

    def warnings(self, camera_name=None, frame_px=None):
        return self.keeper.status(Hardware(camera_name, frame_px))["profile"]["warnings"]

    def hear(self, message):
        if isinstance(message, Notice):
            self.notices.append(json.loads(encode(message)))
            if message.type == "target":
                self.person.see(*self.looks_at(message.body["x"], message.body["y"]), self.time_s)

    def look(self, place=(0.5, 0.5)):
        """The frames that a click would then learn from."""
        self.person.see(*place, self.time_s)
        for _ in range(24):
            self.time_s += 1 / 30
            self.engine.track(Capture(self.person.picture(self.time_s), self.time_s, 0))
        return self.engine.look_before(self.time_s)

    def calibrate(self, request=None, abandon_at=None, **choices):
        self.notices.clear()
        self.engine.start_calibration(
            prepare_run(CalibrationRequest(Plan.choose(**choices), **request or {}), self.keeper, CAMERA)
        )
        while self.engine.calibration:
            self.time_s += 1 / 30
            self.engine.track(Capture(self.person.picture(self.time_s), self.time_s, 0))
            if abandon_at and self.notices[-1].get("stage") == abandon_at:
                self.engine.abandon_calibration("it was cancelled")
        return self.notices[-1]


def accuracy_deg(result, when="after"):
    return result[when]["mean"]["accuracy_deg"]


@pytest.fixture
def desk():
    desk = Desk()
    assert desk.calibrate(targets=1, validation_targets=[])["passed"]
    return desk


@pytest.mark.parametrize(
    ("choices", "within_s"), [({}, 15), ({"targets": 13, "head_turns": True}, 30)], ids=["nine", "head turns"]
)
def test_rendered_person_ends_more_accurate_and_the_profile_says_how_much(choices, within_s):
    result = Desk().calibrate(**choices)
    assert result["passed"], result["failure"]
    assert accuracy_deg(result) < 0.6 * accuracy_deg(result, "before")
    assert result["total_s"] < within_s
    assert Profile.load("default").validation.accuracy_deg == accuracy_deg(result)


@pytest.mark.parametrize("ending", ["ignored", "abandoned", "disk full"])
def test_run_that_does_not_pass_keeps_the_old_profile(desk, ending, profile_folder, monkeypatch):
    def no_space(_descriptor):
        raise OSError(28, "No space left on device")

    in_use, saved = desk.profile, (profile_folder / "default.foveal").read_bytes()
    if ending == "ignored":
        desk.looks_at = lambda x, y: (0.5, 0.5)
    if ending == "disk full":
        monkeypatch.setattr("os.fsync", no_space)
    abandon_at = "validation" if ending == "abandoned" else None
    result = desk.calibrate(None, abandon_at, targets=5)
    assert (result["passed"], result["cancelled"]) == (False, ending == "abandoned")
    assert desk.profile is in_use
    assert desk.keeper.in_use.mapper.setup == SETUP
    assert [path.read_bytes() for path in profile_folder.iterdir()] == [saved]


def test_touch_up_corrects_an_injected_offset_within_4_s(desk):
    profile = desk.profile
    weights = profile.layers.weights.copy()
    weights[0, 0] += 7
    replace(profile, layers=replace(profile.layers, weights=weights)).save("default")
    touch_up = desk.calibrate(mode="touch-up")
    assert touch_up["passed"]
    assert touch_up["total_s"] <= 4
    assert touch_up["drift_deg"] == pytest.approx(7, abs=2)
    assert desk.calibrate(mode="touch-up")["drift_deg"] < 2


def test_touch_up_keeps_what_the_full_calibration_measured_and_was_made_with():
    desk = Desk()
    desk.calibrate({"screen_px": (1920, 1080)}, targets=1)
    full = desk.profile
    assert desk.calibrate(mode="touch-up")["passed"]
    touched_up = desk.profile
    assert full.validation is not None
    assert (touched_up.validation, touched_up.hardware.screen_px) == (full.validation, (1920, 1080))


def test_session_that_another_daemon_adds_meanwhile_is_not_lost(desk):
    def add_a_session(desk):
        return desk.calibrate(mode="add", targets=1, validation_targets=[])

    desk.looks_at = lambda x, y: add_a_session(Desk()) and (x, y)
    assert "another program changed it" in add_a_session(desk)["failure"]
    desk.looks_at = lambda x, y: (x, y)
    assert add_a_session(desk)["passed"]
    assert len(Profile.load("default").sessions) == 3


def test_changed_camera_or_screen_is_noticed_and_stops_a_touch_up(desk):
    assert not desk.warnings("Fake camera", FRAME_PX)
    assert "640x480, not 1280x720" in desk.warnings("Fake camera", (1280, 720))[0]
    assert "Fake camera, not Other" in desk.warnings("Other", FRAME_PX)[0]
    assert "another place" in Desk(camera_tilt_deg=10).warnings(None, None)[0]
    with pytest.raises(FovealError, match="344x194 mm, not 531x299"):
        Desk(screen_mm=(531, 299)).calibrate(mode="touch-up")


def test_unplugged_screen_is_noticed():
    desk = Desk()
    desk.keeper.listed_screens_mm = [(345, 195), (531, 299)]
    desk.calibrate(targets=1, validation_targets=[])
    desk.keeper.listed_screens_mm = [(345, 195)]
    assert not desk.warnings(None, None)
    desk.keeper.listed_screens_mm = [(531, 299)]
    assert desk.warnings(None, None) == ["The profile's screen, of 345x195 mm, is not connected."]


def test_profile_follows_its_file(desk, profile_folder):
    replace(desk.profile, setup=Setup((344, 194), fov_deg=60)).save("default")
    desk.keeper.refresh()
    assert desk.keeper.in_use.mapper.setup.fov_deg == 60

    (profile_folder / "default.foveal").write_bytes(b"damaged")
    desk.keeper.refresh()
    assert desk.profile
    assert "damaged" in desk.warnings()[0]

    (profile_folder / "default.foveal").unlink()
    desk.keeper.refresh()
    assert desk.profile is None


def test_saved_frames_are_read_by_calibrate_and_by_the_benchmark(tmp_path):
    folder = tmp_path / "frames"
    assert Desk().calibrate({"frames_folder": folder}, targets=5)["frames_folder"] == str(folder)
    again = [
        "calibrate",
        "--from",
        str(folder / "targets.csv"),
        "--screen-mm",
        "344x194",
        "--profile",
        "again",
    ]
    assert "Targets: 5" in CliRunner().invoke(main, again).output
    assert tuple(Profile.load("again").hardware.frame_px) == FRAME_PX
    score = ["bench", "accuracy", str(folder / "trials.csv"), "--output", str(tmp_path / "predictions.csv")]
    assert "live-5" in CliRunner().invoke(main, score).output


def test_no_picture_is_saved_unasked(desk, tmp_path):
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["default.foveal"]


def test_profile_gives_the_same_gaze_when_it_is_opened_again():
    desk = Desk()
    with pytest.raises(FovealError, match="settings give a screen of 344x194 mm, not 302x189"):
        desk.calibrate({"screen_mm": (302, 189)})
    assert desk.calibrate({"screen_mm": (350, 196)}, targets=1, validation_targets=[])["passed"]
    assert desk.keeper.in_use.mapper.setup == Desk().keeper.in_use.mapper.setup == desk.profile.setup


def test_seventeenth_session_is_refused_before_any_target(desk):
    replace(desk.profile, sessions=desk.profile.sessions * 16).save("default")
    with pytest.raises(FovealError, match="at most 16"):
        desk.calibrate(mode="add")
    assert not desk.notices


def test_samples_go_on_while_the_worker_fits_and_saves(client, camera, monkeypatch):
    def held_up(method):
        def wait_for_samples(*arguments):
            called_s = time.perf_counter()
            until(lambda: (latest := client.latest()).valid and latest.time_s > called_s + 0.2)
            waited.append(method.__name__)
            return method(*arguments)

        return wait_for_samples

    waited = []
    monkeypatch.setattr(Calibrator, "fit", held_up(Calibrator.fit))
    monkeypatch.setattr(Profile, "save", held_up(Profile.save))
    assert client.calibrate(lambda _: None, targets=1, validation_targets=[], pace="slow")["passed"]
    assert waited == ["fit", "save"]


def test_camera_is_asked_for_the_size_that_the_profile_was_made_in(desk, camera, monkeypatch):
    def open_camera(_, mode, **__):
        asked.append(mode and (mode.width_px, mode.height_px))
        return camera.open()

    asked = []
    replace(desk.profile, hardware=Hardware("Fake camera", (1920, 1080))).save("large")
    monkeypatch.setattr("foveal.device.daemon.core.open_source", open_camera)
    with (
        serving_in_background(Daemon(Settings(port=0))) as address,
        Client(address.url(), PATIENCE_S) as client,
    ):
        first(client.samples(), lambda sample: sample.valid)
        client.request("use_profile", name="large")
        until(lambda: len(asked) > 1)
    assert asked == [FRAME_PX, (1920, 1080)]


@pytest.mark.parametrize("stares_at", [(0.72, 0.71), (0.5, 0.5), (0.28, 0.29)])
def test_touch_up_while_staring_at_one_place_changes_nothing(desk, stares_at):
    before, desk.looks_at = desk.profile, lambda x, y: stares_at
    assert not desk.calibrate(mode="touch-up")["passed"]
    assert desk.profile is before


def test_fit_that_validates_worse_is_kept_only_when_asked(profile_folder):
    desk = Desk()
    desk.calibrate()
    good = (profile_folder / "default.foveal").read_bytes()
    # A look beside the only target gives a fit that works, but is 3 degrees off.
    desk.looks_at = lambda x, y: (0.5, 0.56) if (x, y) == (0.5, 0.43) else (x, y)
    worse = desk.calibrate(targets=[[0.5, 0.43]])
    assert (worse["passed"], worse["cause"], worse["replaced"]) == (False, "worse", None)
    assert ((profile_folder / "default.foveal").read_bytes(), desk.warnings()) == (good, [])

    assert desk.engine.refused_as_worse.keep()["replaced"]["name"] == "default"
    assert desk.profile.sessions[0].target_count == 1
    undo_profile("default")
    assert (profile_folder / "default.foveal").read_bytes() == good


def refuse_as_worse(desk):
    desk.calibrate()
    desk.looks_at = lambda x, y: (0.5, 0.56) if (x, y) == (0.5, 0.43) else (x, y)
    return desk.calibrate(targets=[[0.5, 0.43]])["run"]


def control_of(desk):
    return ProfileControl(desk.keeper, desk.engine, Threads(), desk.keeper.refresh, lambda: None)


def test_two_requests_to_keep_a_worse_run_save_it_once_so_that_undo_still_helps(profile_folder):
    async def keep_twice():
        return await asyncio.gather(control.keep(run), control.keep(run), return_exceptions=True)

    run, control = refuse_as_worse(desk := Desk()), control_of(desk)
    good = (profile_folder / "default.foveal").read_bytes()
    assert [type(each) for each in asyncio.run(keep_twice())] == [dict, FovealError]
    assert (profile_folder / "default.foveal.previous").read_bytes() == good


def test_worse_run_outlasts_another_profiles_deletion_but_not_its_own_purge(profile_folder):
    run, control = refuse_as_worse(desk := Desk()), control_of(desk)
    desk.profile.save("other")
    asyncio.run(control.delete("other"))
    assert desk.engine.refused_as_worse
    purge_profile("default")
    with pytest.raises(FovealError, match="has changed since"):
        asyncio.run(control.keep(run))
    assert not list(profile_folder.glob("default*"))


def test_touch_up_that_would_do_harm_is_kept_when_asked():
    desk = Desk()
    desk.calibrate()
    # The second look falls below its target, so the two show different drifts.
    desk.looks_at = lambda x, y: (x, y) if x == 0.5 else (0.06, 0.92)
    assert desk.calibrate(mode="touch-up")["cause"] == "worse"
    assert desk.engine.refused_as_worse.can_be_kept
    assert desk.calibrate(mode="touch-up", keep_if_worse=True)["passed"]


def test_clicks_that_a_full_disk_refused_are_saved_later(desk, monkeypatch):
    def no_space(_descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr("os.fsync", no_space)
        assert desk.keeper.learn(desk.look(), (0.5, 0.5), 0)
        desk.keeper.save_clicks()
        assert "No space left" in desk.warnings()[0]
    desk.keeper.save_clicks()
    assert (desk.warnings(), len(Desk().keeper.in_use.learner.clicks.kept)) == ([], 1)


def test_look_from_before_a_change_of_profile_teaches_nothing(desk):
    assert desk.look()
    desk.keeper.use("default")
    assert not desk.engine.look_before(desk.time_s)


def test_touch_up_changes_the_profile_that_it_names(desk):
    desk.calibrate({"profile_name": "anna"}, targets=1, validation_targets=[])
    assert desk.calibrate({"profile_name": "default"}, mode="touch-up")["passed"]
    assert [len(Profile.load(name).sessions) for name in ("anna", "default")] == [1, 2]
    with pytest.raises(FovealError, match="no profile named ben"):
        desk.calibrate({"profile_name": "ben"}, mode="touch-up")


def test_profile_in_use_survives_a_restart_and_a_deleted_one_is_not_swapped_for_another(desk):
    desk.calibrate({"profile_name": "anna"}, targets=1, validation_targets=[])
    assert (Desk().keeper.in_use.name, Desk().profile is not None) == ("anna", True)
    delete_profile("anna")
    assert (Desk().keeper.in_use.name, Desk().profile) == ("anna", None)


def test_failed_calibration_leaves_a_warning_until_a_profile_is_chosen(desk):
    desk.looks_at = lambda x, y: (0.5, 0.5)
    assert desk.calibrate({"profile_name": "p02"}, targets=5)["cause"] == "eyes"
    assert (desk.keeper.in_use.name, "for p02, did not pass" in desk.warnings()[0]) == ("default", True)
    desk.keeper.use("default")
    assert not desk.warnings()


def test_check_changes_nothing(desk, profile_folder):
    saved = {path: path.read_bytes() for path in profile_folder.iterdir()}
    assert desk.calibrate(mode="check", limit_deg=6)["passed"]
    assert desk.calibrate(mode="check", limit_deg=0.05)["cause"] == "limit"
    assert {path: path.read_bytes() for path in profile_folder.iterdir()} == saved


def test_clicks_move_the_gaze_outlast_a_restart_and_can_be_forgotten(desk, profile_folder):
    def x_of(keeper):
        return keeper.in_use.mapper.locate(centre).x

    centre = next(frame for frame in desk.look() if frame.usable)
    saved, before = (profile_folder / "default.foveal").read_bytes(), x_of(desk.keeper)
    learned = [desk.keeper.learn(desk.look((x, y)), (x + 0.05, y), 0) for x, y in LAYOUTS[9]]
    assert sum(learned) >= 7
    assert not desk.keeper.learn([], (0.5, 0.5), 0)
    assert x_of(desk.keeper) == pytest.approx(0.55, abs=0.02)

    desk.keeper.save_clicks()
    assert x_of(Desk().keeper) == pytest.approx(x_of(desk.keeper))
    desk.keeper.forget_clicks()
    assert x_of(desk.keeper) == x_of(Desk().keeper) == before
    assert [path.read_bytes() for path in profile_folder.iterdir()] == [saved]


def test_client_teaches_with_a_click_on_the_daemons_clock(desk, client):
    def click():
        steady = first(client.samples(), lambda sample: sample.fixating)
        return client.request("learn", x=0.5, y=0.5, time_s=steady.time_s)["learned"]

    until(click)
    assert client.request("status")["profile"]["clicks"] == 1
    with pytest.raises(FovealError, match="no screen 1"):
        client.request("learn", x=0.5, y=0.5, screen=1)
    client.request("forget_clicks")
    assert client.request("status")["profile"]["clicks"] == 0
