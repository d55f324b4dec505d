import errno
import struct
from types import SimpleNamespace

import cv2
import pytest

from foveal.device import FovealError
from foveal.device.doctor.system import check_camera_list
from foveal.device.host import video_nodes
from foveal.device.sources import list_cameras, names_camera
from foveal.device.sources.cameras import find_camera

# A laptop with face login and a webcam plugged in. Linux cuts names at 31 letters.
NODES = [
    ("Integrated Camera: Integrated C", 0, [b"MJPG", b"YUYV"]),
    ("Integrated Camera: Integrated C", 1, []),
    ("Integrated Camera: Integrated I", 0, [b"GREY"]),
    ("Integrated Camera: Integrated I", 1, []),
    ("HD Pro Webcam C920", 0, [b"YUYV", b"MJPG"]),
    ("HD Pro Webcam C920", 1, []),
]


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    """Its /dev. Each node's file holds the formats with which it answers VIDIOC_ENUM_FMT."""
    fcntl = pytest.importorskip("fcntl")
    (tmp_path / "dev").mkdir()
    for number, (name, index, formats) in enumerate(NODES):
        (folder := tmp_path / f"sys/video{number}").mkdir(parents=True)
        (folder / "name").write_text(f"{name}\n")
        (folder / "index").write_text(f"{index}\n")
        (tmp_path / f"dev/video{number}").write_bytes(b"".join(formats))

    def ioctl(descriptor, request, question):
        assert (request >> 16 & 0x3FFF, request & 0xFFFF) == (len(question), ord("V") << 8 | 2)
        index, kind = struct.unpack_from("II", question)
        with open(descriptor, "rb", closefd=False) as node:
            node.seek(4 * index)
            letters = node.read(4)
        if kind != 1 or not letters:
            raise OSError(errno.EINVAL, "Invalid argument")
        return question[:44] + letters + question[48:]

    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(video_nodes, "_SYSTEM_FOLDER", tmp_path / "sys")
    monkeypatch.setattr(video_nodes, "_DEVICE_FOLDER", tmp_path / "dev")
    return tmp_path / "dev"


def test_doctor_offers_neither_metadata_nor_infrared_nodes(laptop):
    assert check_camera_list().found.startswith(
        "0 (Integrated Camera: Integrated C), 4 (HD Pro Webcam C920)."
    )


def test_nodes_that_cannot_be_opened_are_judged_by_their_index(laptop):
    for node in list(laptop.iterdir()):
        node.unlink()
    assert [camera.number for camera in list_cameras()] == [0, 2, 4]


def test_lone_grey_camera_is_not_taken_for_face_login(laptop):
    for number in (0, 4):
        (laptop / f"video{number}").write_bytes(b"")
    assert [(camera.number, camera.infrared) for camera in list_cameras()] == [(2, False)]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("camera:c920", 4),
        ("Camera: HD Pro Webcam C920 ", 4),
        ("camera:integrated", 0),
        ("2", 2),
        ("/dev/video4", 4),
    ],
)
def test_camera_is_chosen_by_name_number_or_node(laptop, text, number):
    assert names_camera(text)
    assert find_camera(text).number == number


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1", r"no camera 1\. Cameras here: 0 .*, 4 "),
        ("camera:brio", r"No camera has 'brio' in its name\. Cameras here: 0 .*, 4 "),
        ("camera:cam", r"Several cameras .* 0 .*, 4 "),
        ("/dev/v4l/by-id/usb-gone-video-index0", "is not connected"),
    ],
)
def test_wrong_choice_lists_the_right_ones(laptop, text, message):
    with pytest.raises(FovealError, match=message):
        find_camera(text)


def test_camera_is_found_again_under_another_number_and_never_swapped(laptop):
    assert find_camera("0", same_as="HD Pro Webcam C920").number == 4
    (laptop / "video4").write_bytes(b"")
    with pytest.raises(FovealError, match="C920 is unplugged"):
        find_camera("0", same_as="HD Pro Webcam C920")


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_names_elsewhere_come_from_opencv(monkeypatch, platform):
    names = ["Ann's iPhone Camera", "Integrated IR Camera", "Integrated Camera", "Integrated Camera 2"]
    devices = [SimpleNamespace(cam_idx=number, cam_name=name) for number, name in enumerate(names)]
    monkeypatch.setattr("sys.platform", platform)
    monkeypatch.setattr(cv2.videoio_registry, "enumerateDevices", lambda: devices, raising=False)
    assert [find_camera(text).name for text in ("0", "camera:integrated camera")] == [names[0], names[2]]
    assert "IR" not in check_camera_list().found

    monkeypatch.delattr(cv2.videoio_registry, "enumerateDevices")
    assert find_camera("1").name == "number 1"
    with pytest.raises(FovealError, match=r"OpenCV 5\.1"):
        find_camera("camera:iPhone")
