import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from foveal.common.errors import FovealError
from foveal.device.sources import open_source, read_image, sources

GREY = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (48, 1))
BGR = np.dstack([GREY, GREY // 2, 255 - GREY])


def save(path, image=GREY):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


def frames_of(text):
    with open_source(text) as source:
        frames = list(source)
    assert source.frame_count == len(frames)
    return frames


@pytest.mark.parametrize(
    ("name", "stored", "expected"),
    [
        ("grey.png", GREY, GREY),
        ("für élève.png", BGR, BGR),
        ("alpha.png", np.dstack([BGR, np.full_like(GREY, 255)]), BGR),
        ("16-bit.png", BGR.astype(np.uint16) * 257, BGR),
        ("10-bit.png", GREY.astype(np.uint16) * 4, GREY),
        ("float.tiff", GREY.astype(np.float32) / 255, GREY),
        ("float counts.tiff", GREY.astype(np.float32) * 16, GREY),
        ("signed.tiff", np.where(GREY, GREY.astype(np.int16) * 4, -3).astype(np.int16), GREY),
    ],
)
def test_pictures_become_8_bit_grey_or_bgr(tmp_path, name, stored, expected):
    image = read_image(save(tmp_path / name, stored))
    assert image.dtype == np.uint8
    assert np.array_equal(image, expected)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    assert read_image(tmp_path / "phone.jpg") == pytest.approx(GREY.astype(float), abs=4)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("kept_share", [0, 0.1, 0.7])
def test_damaged_picture_is_an_error_and_prints_nothing(tmp_path, capfd, name, kept_share):
    path = save(tmp_path / name, np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8))
    path.write_bytes(path.read_bytes()[: int(kept_share * path.stat().st_size)])
    with pytest.raises(FovealError, match=f"{name} is damaged"):
        open_source(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("limit", ["MAX_PICTURE_PIXELS", "MAX_IMAGE_FILE_BYTES"])
def test_oversized_picture_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sources, limit, 10)
    with pytest.raises(FovealError, match="larger than"):
        read_image(save(tmp_path / "a.png"))


def test_stack_of_pictures_is_not_taken_for_its_first(tmp_path):
    page = Image.fromarray(GREY)
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page, page])
    with pytest.raises(FovealError, match="stack of 3"):
        open_source(tmp_path / "a.tif")


def test_folder_gives_its_images_in_natural_order(tmp_path):
    for name in ("frame10.png", "Frame2.JPG", "frame1.png", "._frame1.png"):
        save(tmp_path / name)
    (tmp_path / "notes.txt").touch()
    (tmp_path / "frame3.png").touch()
    frames = frames_of(tmp_path)
    assert [frame.name for frame in frames] == ["frame1.png", "Frame2.JPG", "frame3.png", "frame10.png"]
    assert [frame.image is None for frame in frames] == [False, False, True, False]
    assert {frame.time_s for frame in frames} == {None}


def test_folder_named_like_a_camera_is_a_folder(tmp_path, monkeypatch):
    (tmp_path / "01").mkdir()
    save(tmp_path / "01/a.png")
    monkeypatch.chdir(tmp_path)
    assert [frame.name for frame in frames_of("01")] == ["a.png"]


@pytest.mark.parametrize(
    ("text", "times_s"),
    [("image\na.png\n{absolute}\n", [None, None]), ("Time (s);Image\n0;a.png\n0,04;{absolute}\n", [0, 0.04])],
)
def test_list_gives_its_images_and_times(tmp_path, text, times_s):
    absolute = save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text(text.format(absolute=absolute), encoding="utf-8")
    frames = frames_of(tmp_path / "list.csv")
    assert [frame.name for frame in frames] == ["a.png", str(absolute)]
    assert [frame.time_s for frame in frames] == times_s
    assert np.array_equal(frames[1].image, GREY)


@pytest.mark.parametrize(
    ("row", "message"),
    [("b.png,2", "no such file"), ("a.png,1", "times must increase"), ("a.png,", "time_s is empty")],
)
def test_faulty_list_is_refused_before_any_frame(tmp_path, row, message):
    save(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text(f"image,time_s\na.png,1\n{row}\n")
    with pytest.raises(FovealError, match=f"line 3: .*{message}"):
        open_source(tmp_path / "list.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rtsp://camera.invalid/live.mp4", "opens no connections"),
        ("videotestsrc ! appsink", "no file or folder"),
        ("frame%03d.png", "no file or folder"),
        ("", "no file or folder"),
        ("stream.m3u8", "not a kind of file"),
        (".", "holds no images"),
    ],
)
def test_what_is_not_a_source_never_reaches_opencv(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stream.m3u8").touch()
    monkeypatch.delattr(cv2, "VideoCapture")
    with pytest.raises(FovealError, match=message):
        open_source(text)
