import select
import socket
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from foveal.common.errors import FovealError
from foveal.device.sources import Picture, open_source, read_frame
from foveal.device.sources.video_times import increasing

STEADY_MS = range(0, 3000, 40)


def record(
    path,
    times_ms=STEADY_MS,
    pixel_aspect=1,
    codec="libx264",
    sound_s=0,
    pixel_format=None,
    **container_options,
):
    """Noise with a white top left corner, 64 wide and 48 high."""
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=25, width=64, height=48, options={"threads": "1"})
        if codec == "libx265":
            stream.codec_context.options = {"x265-params": "log-level=none:pools=none:vui-timing-info=0"}
        if sound_s:
            sound = container.add_stream("aac", rate=8000, layout="mono")
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.pix_fmt = pixel_format or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        for time_ms in times_ms:
            picture = random.integers(0, 100, (48, 64), np.uint8)
            picture[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(picture, format="gray")
            frame.pts = time_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound_s:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode()])
    return path


def frames_of(path, **options):
    with open_source(path, **options) as source:
        return list(source)


def times_of(path, **options):
    return [frame.time_s for frame in frames_of(path, **options)]


def record_jpegs(path, pictures, times_ms):
    """As a browser or a call does: with any stamps and sizes."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mjpeg", width=64, height=48, pix_fmt="yuvj420p")
        for picture, time_ms in zip(pictures, times_ms, strict=True):
            packet = av.Packet(cv2.imencode(".jpg", picture)[1].tobytes())
            packet.stream, packet.time_base, packet.pts, packet.dts = (
                stream,
                Fraction(1, 1000),
                time_ms,
                time_ms,
            )
            container.mux(packet)
    return path


@pytest.mark.parametrize("name", ["vidéo 100%d.mp4", "a.mkv"])
def test_variable_rate_keeps_its_own_times(tmp_path, name):
    times_ms = [0, 40, 80, 500, 520, 2000, 2100, 2140]
    frames = frames_of(record(tmp_path / name, times_ms))
    assert [frame.time_s for frame in frames] == pytest.approx(np.divide(times_ms, 1000), abs=1e-3)
    assert [frame.name for frame in frames] == list("01234567")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_pictures_that_start_after_the_sound_and_end_before_it(tmp_path, name):
    times_s = times_of(record(tmp_path / name, range(2000, 3000, 40), sound_s=5))
    # Matroska has no negative times, so the sound's lead-in of 128 ms may move everything.
    assert times_s == pytest.approx(np.arange(2, 3, 0.04), abs=0.13)


@pytest.mark.parametrize("name", ["a.h264", "a.ts", "a.avi"])
def test_reordered_frames_of_any_container_come_at_their_rate(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream("libx264", rate=20, width=64, height=48)
        for level in range(40):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64), level, np.uint8), "gray"))
            )
        container.mux(stream.encode())
    with open_source(tmp_path / name) as source:
        assert [frame.time_s for frame in source] == pytest.approx(np.arange(40) / 20)
    assert (source.rate_hz, source.warnings) == (20, [])


@pytest.mark.parametrize("name", ["a.mjpeg", "a.h265", "named like another.mp4"])
def test_raw_stream_with_no_rate_says_what_is_assumed_and_takes_the_true_one(tmp_path, name):
    path = tmp_path / name
    if name == "a.h265":
        record(path, [0, 40, 80], codec="libx265")
    else:
        path.write_bytes(3 * cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1].tobytes())
    with open_source(path) as source:
        assert [frame.time_s for frame in source] == [0, 1 / 30, 2 / 30]
    assert "30 frames a second are assumed" in source.warnings[0]
    with open_source(path, rate_hz=50) as source:
        assert ([frame.time_s for frame in source], source.warnings) == ([0, 0.02, 0.04], [])


def test_stream_that_was_joined_midway_starts_at_its_first_whole_picture(tmp_path):
    first = record(tmp_path / "a.ts").read_bytes()
    (tmp_path / "b.ts").write_bytes(first[len(first) // 376 * 188 :] + first)
    assert np.array_equal(frames_of(tmp_path / "b.ts")[-1].image, frames_of(tmp_path / "a.ts")[-1].image)


def test_repeated_stamps_do_not_drift(tmp_path):
    times_ms = [index * 40 // 60 * 60 for index in range(100)]
    times_s = times_of(record_jpegs(tmp_path / "a.mkv", np.zeros((100, 48, 64, 3), np.uint8), times_ms))
    assert times_s == pytest.approx(np.divide(times_ms, 1000), abs=0.06)
    assert np.diff(times_s).min() > 0.015


@pytest.mark.parametrize(
    ("stamps_s", "times_s", "warned"),
    [
        ([0, 0, 0.1, 0.1, 5, 5], [0, 0.05, 0.1, 0.2, 5, 5.1], False),
        ([0, 0.1, None, 0.3], [0, 0.1, 0.2, 0.3], False),
        ([0, 0.1, 0.08, 0.2], [0, 0.1, 0.15, 0.2], False),
        ([8, 9, 0, 0.5], [8, 9, 9.1, 9.6], True),
    ],
    ids=["repeated before a pause", "missing", "a step back", "two recordings joined"],
)
def test_stamps_are_made_to_increase(stamps_s, times_s, warned):
    warnings = []
    assert [time_s for _, time_s in increasing(enumerate(stamps_s), 10, "a", warnings)] == pytest.approx(
        times_s
    )
    assert bool(warnings) == warned


def test_stamps_that_stand_still_are_refused():
    with pytest.raises(FovealError, match=r"stand still .* --rate-hz"):
        list(increasing(enumerate([0] * 100), None, "a", []))


def test_shape_may_change_on_the_way(tmp_path):
    shapes = [(48, 64, 3)] * 2 + [(64, 32, 3)] * 2 + [(48, 64, 3)]
    path = record_jpegs(
        tmp_path / "a.mkv", [np.zeros(shape, np.uint8) for shape in shapes], range(0, 200, 40)
    )
    assert [frame.image.shape for frame in frames_of(path)] == shapes


@pytest.mark.parametrize(
    ("codec", "pixel_format", "pixel_aspect"),
    [
        ("libx264", "yuv420p", 1),
        ("libx264", "yuv420p", 1.5),
        ("libx264", "yuvj420p", 1),
        ("libx265", "yuv420p10le", 1),
        ("mjpeg", "yuvj422p", 1),
        ("rawvideo", "yuyv422", 1),
    ],
)
def test_luminance_is_read_without_colour_and_has_the_full_range(tmp_path, codec, pixel_format, pixel_aspect):
    # With fewer than three frames, x265 takes its decoding times from uninitialised memory.
    frame = frames_of(record(tmp_path / "a.mkv", [0, 40, 80], pixel_aspect, codec, 0, pixel_format))[1]
    assert isinstance(frame.pixels, Picture)
    assert frame.pixels[4:40, 8:50] == pytest.approx(frame.image[4:40, 8:50, 1].astype(float), abs=3)


def test_video_needs_no_ffmpeg_in_opencv(tmp_path, monkeypatch):
    monkeypatch.delattr(cv2, "VideoCapture")
    assert len(frames_of(record(tmp_path / "a.mp4", [0, 40]))) == 2


def test_tags_need_not_be_utf_8(tmp_path):
    path = record(tmp_path / "a.mkv", [0, 40])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9vf"))
    assert len(frames_of(path)) == 2


def test_video_in_place_of_a_picture_and_sound_in_place_of_a_video_are_named(tmp_path):
    assert "is a video, where one picture is needed" in read_frame(record(tmp_path / "a.mp4", [0])).problem
    with pytest.raises(FovealError, match="holds no pictures"):
        frames_of(record(tmp_path / "b.mp4", [], sound_s=1))


def test_oblong_pixels_are_made_square(tmp_path):
    assert frames_of(record(tmp_path / "camcorder.mts", pixel_aspect=1.5))[0].image.shape == (48, 96, 3)


@pytest.mark.parametrize(
    ("matrix", "pixel_aspect", "shape", "corner"),
    [
        ((0, 1, -1, 0), 1, (64, 48), np.s_[:12, -12:]),
        ((0, 1, -1, 0), 2, (128, 48), np.s_[:12, -12:]),
        ((0, -1, 1, 0), 1, (64, 48), np.s_[-12:, :12]),
        ((-1, 0, 0, -1), 1, (48, 64), np.s_[-12:, -12:]),
        ((-1, 0, 0, 1), 1, (48, 64), np.s_[:12, -12:]),
        ((1, 0, 0, -1), 1, (48, 64), np.s_[-12:, :12]),
        ((0, 1, 1, 0), 1, (64, 48), np.s_[:12, :12]),
        ((0, -1, -1, 0), 1, (64, 48), np.s_[-12:, -12:]),
    ],
)
@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_phones_turn_and_flip_are_applied(tmp_path, codec, matrix, pixel_aspect, shape, corner):
    path = record(tmp_path / "phone.mov", [0, 40], pixel_aspect, codec)
    content, (a, b, c, d) = bytearray(path.read_bytes()), (each << 16 for each in matrix)
    # The display matrix of the track's header.
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    for frame in frames_of(path):
        assert frame.image.shape[:2] == shape
        assert min(frame.image[corner].mean(), frame.pixels[corner].mean()) > 200


def test_trimmed_video_is_not_taken_for_cut_short(tmp_path):
    # Frames before time zero stay in the file, and its edit list hides them.
    assert len(frames_of(record(tmp_path / "a.mp4", range(-2000, 1000, 40)))) == 25


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_cut_short_is_an_error_after_the_readable_frames(tmp_path, capfd, name, options):
    path, frames = record(tmp_path / name, **options), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FovealError, match="cut short") as raised, open_source(path) as source:
        frames.extend(source)
    assert len(frames) > 20
    assert f"first {len(frames)} frames" in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_half_decoded_frame_at_a_cut_is_left_out(tmp_path):
    path, frames = record(tmp_path / "a.avi", codec="mjpeg"), []
    whole, content = frames_of(path), path.read_bytes()
    start_of_scan = content.index(b"\xff\xda", len(content) // 4)
    path.write_bytes(content[: start_of_scan + 100])
    with pytest.raises(FovealError, match="cut short"), open_source(path) as source:
        frames.extend(source)
    assert np.array_equal(frames[-1].image, whole[len(frames) - 1].image)


def test_damage_in_the_middle_is_not_taken_for_the_end(tmp_path):
    path = record(tmp_path / "a.mp4")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4000] = bytes(4000)
    path.write_bytes(content)
    with pytest.raises(FovealError, match="damaged"):
        frames_of(path)


def test_video_without_its_index_is_refused_quietly(tmp_path, capfd):
    path = record(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(FovealError, match="cut short"):
        open_source(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {url}\n",
    ],
    ids=["hls", "concat"],
)
def test_playlist_named_as_a_video_opens_no_connection(tmp_path, playlist):
    with socket.create_server(("127.0.0.1", 0)) as server:
        path = tmp_path / "a.mp4"
        path.write_text(playlist.format(url=f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"))
        with pytest.raises(FovealError):
            frames_of(path)
        assert not select.select([server], [], [], 0)[0]
