"""What `foveal track` does about frames that its profile does not fit: it warns, or it refuses."""

from collections.abc import Callable

from ...calibration.compatibility import Aspect, Conditions, Severity
from ...calibration.profile_check import ProfileCheck
from ...common.errors import FovealError

# After this many looks, enough has been tracked to be worth keeping, and a mismatch is only a warning.
_REFUSING_LOOKS = 15
_REMEDIES = {
    Aspect.FRAME_SIZE: " Calibrate on such frames, or give their --fov-deg.",
    Aspect.MIRRORING: " Give --mirrored to flip the frames back, or --unmirrored if they are right.",
}


class MismatchError(FovealError):
    """No gaze from these frames can be trusted with this profile."""


class MismatchReport:
    """`shape` and `mirroring` say what is in doubt. Call `update` after each frame, and then `finish`.

    Attributes:
        warnings: Why the profile does not fit the latest frames.
    """

    def __init__(
        self,
        check: ProfileCheck,
        camera_name: str | None,
        warn: Callable[[str], None],
        *,
        shape: bool,
        mirroring: bool,
    ) -> None:
        self._check, self._known, self._warn = check, Conditions(camera_name=camera_name), warn
        self._vouched = {Aspect.FRAME_SIZE: not shape, Aspect.MIRRORING: not mirroring}
        self._judged: Conditions | None = None
        self._said: set[str] = set()
        self.warnings: list[str] = []

    def update(self) -> None:
        if self._check.seen is not self._judged:
            self._judged = self._check.seen
            self._report(too_few_looks=self._check.look_count < _REFUSING_LOOKS)

    def finish(self) -> None:
        self._check.judge_now()
        self._report(too_few_looks=False)

    def _report(self, too_few_looks: bool) -> None:
        found = [
            mismatch
            for mismatch in self._check.mismatches(self._known)
            if mismatch.severity > Severity.RESCALED and not self._vouched.get(mismatch.aspect)
        ]
        self.warnings = [mismatch.text for mismatch in found]
        for mismatch in found:
            text = mismatch.text + _REMEDIES.get(mismatch.aspect, "")
            if too_few_looks and mismatch.aspect in (Aspect.MIRRORING, Aspect.FACE):
                continue
            if mismatch.severity is Severity.WRONG and self._check.look_count <= _REFUSING_LOOKS:
                raise MismatchError(text)
            if text not in self._said:
                self._said.add(text)
                self._warn(f"Gaze is less accurate here. {text}")
