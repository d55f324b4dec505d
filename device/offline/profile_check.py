"""What `foveal track` does about frames that its profile does not fit: it warns, or it refuses."""

from collections.abc import Callable

from ...calibration.compatibility import Conditions, Severity, mismatches
from ...calibration.observation import Observation
from ...calibration.profile import Profile
from ...common.arrays import Array
from ...common.errors import FovealError
from ..vision.mirroring import MirrorCheck

_SHAPE_REMEDY = "Calibrate on such frames, or give their --fov-deg."
_MIRROR_REMEDY = "Give --mirrored to flip the frames back, or --unmirrored if they are right."


class MismatchError(FovealError):
    """No gaze from these frames can be trusted with this profile."""


class ProfileCheck:
    """`shape` and `mirroring` say what is in doubt. With no profile there is nothing to check against."""

    def __init__(
        self,
        profile: Profile | None,
        camera_name: str | None,
        warn: Callable[[str], None],
        *,
        shape: bool,
        mirroring: bool,
    ) -> None:
        self._profile, self._warn, self._shape = profile, warn, shape
        self._checked_sizes_px: set[tuple[int, int]] = set()
        self._mirror = MirrorCheck(profile) if profile and mirroring else None
        self.warnings: list[str] = []
        self._judge(Conditions(camera_name=camera_name), "Calibrate with this one.")

    def add(self, observation: Observation, frame: Array | None) -> None:
        if observation.region is None or frame is None or not observation.usable:
            return
        if self._shape and (size_px := observation.region.frame_px) not in self._checked_sizes_px:
            self._checked_sizes_px.add(size_px)
            self._judge(Conditions(frame_px=size_px), _SHAPE_REMEDY)
        if self._mirror and self._mirror.add(frame, observation.region, observation.time_s):
            self.finish()

    def finish(self) -> None:
        """Judge the mirroring by the frames so far, unless that has been done."""
        mirror, self._mirror = self._mirror, None
        self._judge(Conditions(mirrored=bool(mirror and mirror.looks_mirrored())), _MIRROR_REMEDY)

    def _judge(self, now: Conditions, remedy: str) -> None:
        for mismatch in mismatches(self._profile, now):
            if mismatch.severity is Severity.WRONG:
                raise MismatchError(f"{mismatch.text} {remedy}")
            if mismatch.severity is Severity.LESS_ACCURATE:
                self.warnings.append(mismatch.text)
                self._warn(f"Gaze is less accurate here. {mismatch.text} {remedy}")
