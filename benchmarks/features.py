"""What each everyday task costs from Python, as a command and in the daemon, on a small and a large input.

Python's and the daemon's figures are this process's processor time. The daemon runs in it, so a live
calibration's figure is all that tracking, fitting and saving cost while the routine runs. A command's figure
is time on the clock, with Python's start.
"""

import itertools
import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from ..calibration.profile import list_profiles
from ..calibration.store import undo_profile
from ..common.errors import FovealError
from ..common.plane import Point, size_text
from ..device import Tracker
from ..device.client import Client
from ..device.daemon.core import Daemon
from ..device.daemon.settings import Settings
from ..device.daemon.web.server import Address, serving_in_background
from ..device.offline.demo import SETUP
from ..device.sources import Frame, Source, open_source
from ..device.sources.cameras import list_cameras
from ..device.sources.webcam import picture_in
from .child import run_child
from .report import format_table
from .workload import PROFILE, SIZES, STALE_PROFILE, VIDEOS, Video, Workload

FEATURES = (
    *("Calibrate", "Check", "Touch-up", "Undo", "Open a profile", "Refit it for new weights"),
    *("Does the profile fit?", "List profiles", "List cameras", *VIDEOS, "Open Gaze markers"),
)
# A demo this short must not fail a check, or lose to the profile that was made from it.
_LIMIT_DEG = 90
_CAMERA_RATE_HZ = 30

# By feature, what does it once and returns the seconds that it cost.
Tasks = dict[str, Callable[[], float]]
# By feature and interface, the seconds for each size.
Costs = dict[tuple[str, str], list[float]]


def measure_features(sizes: Collection[str], features: Collection[str] = FEATURES) -> Costs:
    costs: Costs = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            work = Workload(Path(folder), SIZES[size])
            with mock.patch.dict(os.environ, FOVEAL_PROFILES=str(work.profile_folder)):
                for interface, tasks_on in _INTERFACES.items():
                    for feature, task in tasks_on(work).items():
                        if feature in features:
                            work.restore_profile()
                            costs.setdefault((feature, interface), []).append(task())
    return costs


def format_features(costs: Costs, sizes: Collection[str]) -> str:
    def cell(feature: str, interface: str) -> str:
        return " / ".join(
            f"{1000 * s:.{0 if s >= 0.01 else 1}f}" for s in costs.get((feature, interface), ())
        )

    rows = ([feature, *(cell(feature, interface) for interface in _INTERFACES)] for feature in FEATURES)
    return format_table((f"ms, {' / '.join(sizes)}", *_INTERFACES), rows)


def _cost_s(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    started_s = clock()
    work()
    return clock() - started_s


def _from_python(work: Workload) -> Tasks:
    def on_frames(targets: list[Point], call: Callable[[Tracker, Any], object]) -> float:
        return _cost_s(partial(call, Tracker(profile=PROFILE), work.frames_of(targets)))

    def track(video: Video, tracker: Tracker, _: object) -> None:
        with open_source(work.folder / video.name, rotate=video.rotate, flip=video.flip) as source:
            for frame in source:
                tracker.process(frame.pixels, frame.time_s)

    def calibrate(mode: str, tracker: Tracker, frames: Any) -> None:
        tracker.calibrate(frames, mode, keep_if_worse=True).profile.save(PROFILE)

    return {
        "Calibrate": lambda: on_frames(work.fitted, partial(calibrate, "replace")),
        "Check": lambda: on_frames(work.checked, lambda tracker, frames: tracker.check(frames, _LIMIT_DEG)),
        "Touch-up": lambda: on_frames(work.touched_up, partial(calibrate, "touch-up")),
        "Undo": lambda: _cost_s(lambda: undo_profile(PROFILE)),
        "Open a profile": lambda: _cost_s(lambda: Tracker(profile=PROFILE)),
        "Refit it for new weights": lambda: _cost_s(lambda: Tracker(profile=STALE_PROFILE)),
        "Does the profile fit?": lambda: on_frames([], lambda tracker, _: tracker.warnings),
        "List profiles": lambda: _cost_s(list_profiles),
        "List cameras": lambda: _cost_s(list_cameras),
    } | {name: partial(on_frames, [], partial(track, video)) for name, video in VIDEOS.items()}


def _as_commands(work: Workload) -> Tasks:
    def foveal(*words: object) -> float:
        command = [sys.executable, "-P", "-c", "from foveal.cli.main import main; main()", *words]
        return _cost_s(
            lambda: run_child(command, f"run foveal {words[0]}", cwd=work.folder), time.perf_counter
        )

    def calibrate(targets: list[Point], *flags: object) -> float:
        return foveal("calibrate", "--profile", PROFILE, "--from", work.table_of(targets), *flags)

    def track(source: object, profile: str, *flags: object) -> float:
        return foveal("track", source, "--profile", profile, "--output", "gaze.csv", *flags)

    def track_one_picture(profile: str) -> float:
        work.jpegs[work.checked[0]][0].tofile(work.folder / "one.jpg")
        return track("one.jpg", profile)

    screen = "--screen-mm", size_text(SETUP.screen_mm)
    return {
        "Calibrate": lambda: calibrate(work.fitted, *screen, "--keep-if-worse"),
        "Check": lambda: calibrate(work.checked, "--check", "--limit-deg", _LIMIT_DEG),
        "Touch-up": lambda: calibrate(work.touched_up, "--touch-up", "--keep-if-worse"),
        "Undo": lambda: foveal("profiles", "--undo", PROFILE),
        "Open a profile": lambda: track_one_picture(PROFILE),
        "Refit it for new weights": lambda: track_one_picture(STALE_PROFILE),
        "List profiles": lambda: foveal("profiles"),
    } | {
        name: partial(track, video.name, PROFILE, *["--rotate", video.rotate, "--flip"] * video.flip)
        for name, video in VIDEOS.items()
    }


def _in_the_daemon(work: Workload) -> Tasks:
    user = _User(work)

    def live(call: Callable[[Client, Address], object]) -> float:
        with _connected(Daemon(Settings(port=0, open_gaze=0, profile=PROFILE), user.camera)) as connection:
            connection[0].latest()
            return _cost_s(lambda: call(*connection))

    def request(kind: str, **fields: Any) -> float:
        return live(lambda client, _: client.request(kind, **fields))

    def routine(**choices: Any) -> float:
        def run(client: Client, _: Address) -> None:
            if failure := client.calibrate(user.look_at, **choices)["failure"]:
                raise FovealError(f"The benchmark's calibration failed: {failure}")

        return live(run)

    def replay(video: Video) -> float:
        source = str(work.folder / video.name)
        daemon = Daemon(Settings(source, port=0, profile=PROFILE, rotate=video.rotate, flip=video.flip))
        with _connected(daemon) as (client, _):
            return _cost_s(
                lambda: next(each for each in client.samples() if each.frame is None and ended(daemon))
            )

    def ended(daemon: Daemon) -> bool:
        return daemon.status()["camera"]["state"] == "ended"

    return {
        "Calibrate": lambda: routine(
            targets=work.fitted, validation_targets=work.checked, keep_if_worse=True
        ),
        "Check": lambda: routine(mode="check", targets=work.checked, limit_deg=_LIMIT_DEG),
        "Touch-up": lambda: routine(mode="touch-up", targets=work.touched_up, keep_if_worse=True),
        "Undo": lambda: request("undo_profile", name=PROFILE),
        "Open a profile": lambda: request("use_profile", name=PROFILE),
        "Refit it for new weights": lambda: request("use_profile", name=STALE_PROFILE),
        "Does the profile fit?": lambda: request("status"),
        "List profiles": lambda: request("profiles"),
        "Open Gaze markers": lambda: live(lambda _, address: _send_markers(address, work.size.markers)),
    } | {name: partial(replay, video) for name, video in VIDEOS.items()}


@contextmanager
def _connected(daemon: Daemon) -> Iterator[tuple[Client, Address]]:
    with serving_in_background(daemon) as address, Client(address.url(), timeout_s=60) as client:
        yield client, address


def _send_markers(address: Address, count: int) -> None:
    """Each after the answer to the last."""
    with (
        socket.create_connection((address.host, address.open_gaze_port)) as port,
        port.makefile("rb") as lines,
    ):
        for number in range(count):
            port.sendall(b'<SET ID="USER_DATA" VALUE="%d" />\r\n' % number)
            lines.readline()


class _User:
    """Looks at each target as soon as it is shown."""

    def __init__(self, work: Workload) -> None:
        self._jpegs, self._target = work.jpegs, work.checked[-1]

    def look_at(self, cue: dict[str, Any]) -> None:
        self._target = cue["x"], cue["y"]

    def camera(self) -> Source:
        return Source(self._frames(), None, live=True)

    def _frames(self) -> Iterator[Frame]:
        for count in itertools.count():
            time.sleep(-time.perf_counter() % (1 / _CAMERA_RATE_HZ))
            jpegs = self._jpegs[self._target]
            yield Frame(picture_in(jpegs[count % len(jpegs)]), time.perf_counter(), "")


_INTERFACES = {"Python": _from_python, "Command": _as_commands, "Daemon": _in_the_daemon}
