import select
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from foveal.common.errors import FovealError
from foveal.device.sources import open_source

STEADY_MS = range(0, 3000, 40)


def record(path, times_ms=STEADY_MS, pixel_aspect=1, codec="libx264", **container_options):
    """Noise with a white top left corner, 64 wide and 48 high."""
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=25, width=64, height=48, options={"threads": "1"})
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        for time_ms in times_ms:
            picture = random.integers(0, 100, (48, 64), np.uint8)
            picture[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(picture, format="gray")
            frame.pts = time_ms
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def frames_of(path):
    with open_source(path) as source:
        return list(source)


@pytest.mark.parametrize("name", ["vidéo 100%d.mp4", "a.mkv"])
def test_variable_rate_keeps_its_own_times(tmp_path, name):
    times_ms = [0, 40, 80, 500, 520, 2000, 2100, 2140]
    frames = frames_of(record(tmp_path / name, times_ms))
    assert [frame.time_s for frame in frames] == pytest.approx(np.divide(times_ms, 1000), abs=1e-3)
    assert [frame.name for frame in frames] == list("01234567")


def test_raw_stream_gets_increasing_times(tmp_path):
    times_s = [frame.time_s for frame in frames_of(record(tmp_path / "a.h264"))]
    assert len(times_s) == len(STEADY_MS)
    assert np.diff(times_s).min() > 0


def test_oblong_pixels_are_made_square(tmp_path):
    assert frames_of(record(tmp_path / "camcorder.mts", pixel_aspect=1.5))[0].image.shape == (48, 96, 3)


@pytest.mark.parametrize("pixel_aspect", [1, 2])
def test_phone_rotation_is_applied(tmp_path, pixel_aspect):
    path = record(tmp_path / "phone.mp4", [0, 40], pixel_aspect)
    content = bytearray(path.read_bytes())
    # A quarter turn clockwise, in the display matrix of the track's header.
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(content)
    image = frames_of(path)[0].image
    assert image.shape == (64 * pixel_aspect, 48, 3)
    assert image[:12, -12:].mean() > 200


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
