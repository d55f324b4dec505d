"""The feed's sums, on a clock that the test moves."""

import queue
import threading
import time
import types

import numpy as np
import pytest
from waiting import PATIENCE_S, until

from foveal.device.daemon import core
from foveal.device.offline.demo import CLIP_FOLDER
from foveal.device.sources import Frame, Source, open_source
from foveal.device.sources.feed import SILENT_S, Feed


@pytest.fixture
def live(monkeypatch):
    """A feed, a function that gives it a frame at some time, and its clock."""
    clock, frames = types.SimpleNamespace(now_s=0.0), queue.SimpleQueue()
    monkeypatch.setattr(
        "foveal.device.sources.feed.time", types.SimpleNamespace(perf_counter=lambda: clock.now_s)
    )
    feed = Feed(lambda: Source(iter(frames.get, None), None, live=True), False, lambda: None)

    def give(time_s):
        clock.now_s, count = time_s, feed.captured_count
        frames.put(Frame(np.zeros((2, 2), np.uint8), time_s, ""))
        until(lambda: feed.captured_count > count)

    feed.start()
    yield feed, give, clock
    frames.put(None)
    assert feed.stop(PATIENCE_S)


def test_only_the_newest_frame_waits_and_the_rest_are_counted(live):
    feed, give, _ = live
    for index in range(4):
        give(index / 30)
    assert (feed.take().number, feed.take(), feed.status()["dropped_frames"]) == (3, None, 3)


def test_rate_is_what_really_arrives(live):
    feed, give, _ = live
    for index in [0, *sorted(np.random.default_rng(0).choice(range(1, 30), 17, replace=False)), 30]:
        give(index / 30)
    assert feed.status()["rate_hz"] == 18


def test_silence_is_noticed_within_half_a_second(live):
    feed, give, clock = live
    give(1.0)
    assert feed.check()
    clock.now_s += SILENT_S + 0.001
    assert (feed.check(), feed.state) == (False, "silent")
    assert SILENT_S + core._TICK_S < 0.5


def test_video_plays_at_its_own_rate_and_then_ends():
    def first_frames():
        source = open_source(CLIP_FOLDER / "clip.mp4")
        return Source(
            (frame for frame, _ in zip(source, range(10), strict=False)), 10, source.close, rate_hz=30
        )

    captures, started_s = [], time.perf_counter()
    feed = Feed(first_frames, False, lambda: captures.append(feed.take()))
    feed.start()
    until(lambda: feed.state == "ended")
    assert len(captures) == 10
    assert all(capture.time_s - started_s >= capture.number / 30 for capture in captures)


def test_threads_that_hang_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("foveal.device.sources.feed._HUNG_OPENING_S", -1)
    release, tries = threading.Event(), []
    feed = Feed(
        lambda: tries.append(1) or (release.wait() and Source(iter([]), None, live=True)), False, list
    )
    feed.start()
    for count in range(1, 20):
        until(lambda count=count: len(tries) >= min(count, 8))
        feed.check()
    assert (len(tries), feed.stop(0)) == (8, False)
    release.set()
    assert feed.stop(PATIENCE_S)


def test_on_windows_no_second_thread_opens_the_camera_under_the_first(monkeypatch):
    monkeypatch.setattr("foveal.device.sources.feed.sys", types.SimpleNamespace(platform="win32"))
    monkeypatch.setattr("foveal.device.sources.feed._HUNG_OPENING_S", -1)
    opened, frames, tries = threading.Event(), queue.SimpleQueue(), []

    def open_slowly():
        tries.append(1)
        opened.wait()
        return Source(iter(frames.get, None), None, live=True, format="MJPG", warnings=["Slow."])

    feed = Feed(open_slowly, False, list)
    feed.start()
    until(lambda: tries)
    feed.check()
    assert feed.state == "silent"
    opened.set()
    frames.put(Frame(np.zeros((2, 2), np.uint8), 0.0, ""))
    until(lambda: feed.state == "running")
    assert (len(tries), feed.status()["format"], feed.status()["warnings"]) == (1, "MJPG", ["Slow."])
    feed.stop(0)
    frames.put(None)
    assert feed.stop(PATIENCE_S)
