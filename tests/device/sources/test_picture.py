import itertools

import cv2
import numpy as np
import pytest
import simplejpeg

from foveal.device import FovealError, Tracker
from foveal.device.sources import Orientation, open_source
from foveal.device.sources.jpeg import JpegPicture
from foveal.device.sources.picture import LumaPicture

# Neither side is a whole number of blocks.
BGR = np.random.default_rng(0).integers(0, 256, (203, 150, 3), np.uint8)
PARTS = [np.s_[:9, :], np.s_[70:130, 20:90], np.s_[100:101, 5:6], np.s_[-30:, -40:999], np.s_[::32, ::32]]
TURNS = list(itertools.product((0, 90, 180, 270), (False, True)))


def jpeg(image=BGR, sampling=0x211111, restart_units=0, progressive=False):
    options = {
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: sampling,
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart_units,
        cv2.IMWRITE_JPEG_PROGRESSIVE: int(progressive),
    }
    return cv2.imencode(".jpg", image, [*itertools.chain(*options.items())])[1].tobytes()


def whole_grey(content):
    return simplejpeg.decode_jpeg(content, "GRAY", strict=False)[..., 0]


def by_numpy(image, rotate, flip):
    return np.rot90(image, -rotate // 90)[:, :: -1 if flip else 1]


@pytest.fixture
def rows_decoded(monkeypatch):
    counts, decode = [], simplejpeg.decode_jpeg

    def counting(*arguments, **options):
        counts.append(len(pixels := decode(*arguments, **options)))
        return pixels

    monkeypatch.setattr(simplejpeg, "decode_jpeg", counting)
    return counts


@pytest.mark.parametrize("restart_units", [0, 1, 4, 10, 25, 5000])
@pytest.mark.parametrize(
    "kind",
    [{}, {"sampling": 0x221111}, {"sampling": 0x111111}, {"image": BGR[..., 0]}, {"progressive": True}],
    ids=["4:2:2", "4:2:0", "4:4:4", "grey", "progressive"],
)
def test_part_of_a_jpeg_is_that_part_of_the_whole(capfd, kind, restart_units):
    content = jpeg(restart_units=restart_units, **kind)
    for part in PARTS:
        assert np.array_equal(JpegPicture(content)[part], whole_grey(content)[part])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("restart_units", "row_count"), [(0, 136), (10, 72)])
def test_only_the_needed_rows_are_decoded_and_only_once(rows_decoded, restart_units, row_count):
    picture = JpegPicture(jpeg(restart_units=restart_units))
    picture[70:130, 20:90], picture[68:133, 10:80]
    assert rows_decoded == [row_count]


def test_webcams_jpeg_without_huffman_tables_and_with_padding():
    content = jpeg(restart_units=10)
    bare = content[: content.index(b"\xff\xc4")] + content[content.index(b"\xff\xdd") :] + bytes(500)
    assert JpegPicture(bare).is_whole
    assert np.array_equal(JpegPicture(bare)[70:130, :], whole_grey(content)[70:130])


def test_jpeg_that_lost_its_middle_never_shows_rows_in_another_place():
    content = jpeg(restart_units=10)
    damaged = content[:5000] + content[9000:]
    assert np.array_equal(JpegPicture(damaged)[100:160, :], whole_grey(damaged)[100:160])


def test_any_damage_gives_a_picture_of_the_stated_shape_or_is_refused():
    random, content, accepted = np.random.default_rng(0), jpeg(BGR[:64, :48], restart_units=3), 0
    for _ in range(300):
        damaged = bytearray(content[: random.integers(600, 2 * len(content))])
        damaged[random.integers(0, min(len(damaged), 800))] = random.choice([0, 1, 0xD0, 0xFF])
        try:
            picture = JpegPicture(bytes(damaged))
        except ValueError:
            continue
        accepted += 1
        assert picture[20:40, :10].shape == np.empty(picture.shape)[20:40, :10].shape
    assert accepted > 100


def test_yuyv_gives_the_grey_of_its_colours():
    dull = cv2.GaussianBlur(BGR, (0, 0), 3)
    picture = LumaPicture.from_yuyv(cv2.cvtColor(dull, cv2.COLOR_BGR2YUV_YUYV))
    assert cv2.norm(picture.image, dull, cv2.NORM_INF) < 8
    assert cv2.norm(np.asarray(picture), cv2.cvtColor(dull, cv2.COLOR_BGR2GRAY), cv2.NORM_INF) <= 2


@pytest.mark.parametrize(("rotate", "flip"), TURNS)
def test_turned_picture_gives_parts_of_the_turned_whole(rotate, flip):
    content, orientation = jpeg(restart_units=10), Orientation.of(rotate, flip)
    expected = by_numpy(whole_grey(content), rotate, flip)
    for part in PARTS:
        assert np.array_equal(orientation.apply(JpegPicture(content))[part], expected[part])
    in_colour = by_numpy(JpegPicture(content).image, rotate, flip)
    assert np.array_equal(orientation.apply(JpegPicture(content)).image, in_colour)


@pytest.mark.parametrize(("rotate", "flip"), TURNS)
def test_source_is_turned_and_then_flipped(tmp_path, rotate, flip):
    cv2.imwrite(str(tmp_path / "a.png"), BGR)
    with open_source(tmp_path / "a.png", rotate=rotate, flip=flip) as source:
        assert np.array_equal(next(iter(source)).image, by_numpy(BGR, rotate, flip))


def test_only_quarter_turns_are_taken():
    with pytest.raises(FovealError, match="0, 90, 180 or 270"):
        open_source("0", rotate=45)


def test_tracker_decodes_only_the_eyes_rows_between_its_looks_around(demo_frames, rows_decoded):
    contents = [jpeg(frame, restart_units=40) for frame, _ in demo_frames["test"][:30]]
    lazy, eager = Tracker((344, 194)), Tracker((344, 194))
    samples = [lazy.process(JpegPicture(content), index / 30) for index, content in enumerate(contents)]
    assert np.median(rows_decoded) < 480 / 3
    assert sum(rows_decoded) < 480 * len(contents) / 2
    expected = [eager.process(whole_grey(content), index / 30) for index, content in enumerate(contents)]
    pairs = [
        (ours, theirs) for ours, theirs in zip(samples, expected, strict=True) if ours.valid and theirs.valid
    ]
    assert len(pairs) > 20
    assert np.median([np.hypot(ours.x - theirs.x, ours.y - theirs.y) for ours, theirs in pairs]) < 0.02


def test_followed_jpeg_is_decoded_once_even_when_the_face_is_checked(demo_frames, rows_decoded):
    tracker, content = Tracker((344, 194)), [jpeg(frame) for frame, _ in demo_frames["test"][:12]]
    tracker.process(JpegPicture(content[0]), 0.0)
    rows_decoded.clear()
    for index in range(1, 81):
        tracker.process(JpegPicture(content[abs((index + 11) % 22 - 11)]), index / 30)
    assert 80 <= len(rows_decoded) <= 82
    assert 4 <= rows_decoded.count(480) <= 6
