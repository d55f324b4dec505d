"""What `foveal bench features` works on: pictures, profiles and videos of one size, from the demo clip."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ..calibration.store import SUFFIX, previous_path
from ..common.arrays import Array
from ..common.plane import Point
from ..common.tables import write_table
from ..device import Tracker
from ..device.offline.demo import SETUP, read_clip
from ..device.sources import Orientation
from .buffers import BUFFER_KINDS
from .clip import Clip, crop_and_scale

PROFILE, STALE_PROFILE = "user", "stale"


@dataclass(frozen=True)
class Size:
    frame_px: tuple[int, int]
    pictures_per_target: int
    sessions: int
    profiles: int
    markers: int


SIZES = {"small": Size((640, 480), 1, 1, 2, 100), "large": Size((1920, 1080), 20, 15, 20, 5000)}


@dataclass(frozen=True)
class Video:
    name: str
    codec: str
    rotate: int = 0
    flip: bool = False


VIDEOS = {
    "Video, H.264 in MP4": Video("clip.mp4", "h264"),
    "Video, VP8 in WebM": Video("clip.webm", "libvpx"),
    "Video, JPEG in AVI": Video("clip.avi", "mjpeg"),
    "The same, rotated and flipped": Video("turned.avi", "mjpeg", 90, True),
}


class Workload:
    """
    Attributes:
        jpegs: A webcam's pictures of the user, by the target that they look at.
        fitted, checked, touched_up: The targets of each kind of run.
    """

    def __init__(self, folder: Path, size: Size) -> None:
        self.folder, self.size, self.profile_folder = folder, size, folder / "profiles"
        roles = read_clip()
        self.jpegs: dict[Point, list[Array]] = defaultdict(list)
        for frame, target in (*roles["calibration"], *roles["test"]):
            assert frame.image is not None
            self.jpegs[target].append(BUFFER_KINDS["mjpg"].make(crop_and_scale(frame.image, size.frame_px)))
        targets = list(self.jpegs)
        self.fitted, self.checked, self.touched_up = targets[:9], targets[9:13], targets[9:11]
        clip = Clip.open(None, size.frame_px)
        for video in VIDEOS.values():
            # Each of these orientations undoes itself.
            images = [Orientation.of(video.rotate, video.flip).turn(image) for image in clip.images]
            replace(clip, images=images).write(folder / video.name, video.codec)
        self._make_profiles()

    def table_of(self, targets: list[Point]) -> Path:
        """Saves pictures of these targets, and lists them as `foveal calibrate --from` wants."""
        with write_table(path := self.folder / "targets.csv", ("image", "x", "y")) as write_row:
            for number, (jpeg, target) in enumerate(self._pictures(targets)):
                jpeg.tofile(self.folder / f"{number}.jpg")
                write_row([f"{number}.jpg", *target])
        return path

    def frames_of(self, targets: list[Point]) -> list[tuple[Array, Point]]:
        """The same pictures, decoded. Repeats share their memory."""
        images = {
            id(jpeg): BUFFER_KINDS["mjpg"].to_bgr(jpeg) for each in targets for jpeg in self.jpegs[each]
        }
        return [(images[id(jpeg)], target) for jpeg, target in self._pictures(targets)]

    def restore_profile(self) -> None:
        """As it was made, and with a version to go back to."""
        path = self.profile_folder / f"{PROFILE}{SUFFIX}"
        for version in (path, previous_path(path)):
            shutil.copy(self.folder / "original", version)

    def _pictures(self, targets: list[Point]) -> list[tuple[Array, Point]]:
        count = self.size.pictures_per_target
        return [(jpeg, target) for target in targets for jpeg in (self.jpegs[target] * count)[:count]]

    def _make_profiles(self) -> None:
        tracker = Tracker(setup=SETUP)
        first = tracker.calibrate(self.frames_of(self.fitted)).profile
        stale = replace(first, sessions=first.sessions * self.size.sessions, fitted_with="other weights")
        stale.save(self.profile_folder / f"{STALE_PROFILE}{SUFFIX}")
        original = tracker.calibrator.refitted(stale).save(self.folder / "original")
        for number in range(self.size.profiles - 2):
            shutil.copy(original, self.profile_folder / f"other-{number}{SUFFIX}")
