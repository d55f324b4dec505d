"""What the worker needs from each tracker. An adapter is a module with one such class, named `Adapter`.

This module, the worker and the peers' adapters run in environments without Foveal. They import nothing from
outside `benchmarks`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..buffers import BUFFER_KINDS

Array = np.ndarray
Point = tuple[float, float]


class Timed(ABC):
    """Frames are unmirrored BGR, and points are fractions of the screen."""

    @abstractmethod
    def calibrate(self, stills: Sequence[tuple[Array, Point]]) -> None:
        """Get ready to track, and pay any cost that only a first frame has."""

    @abstractmethod
    def track(self, frame: Array, time_s: float) -> bool:
        """All the work for one frame of a video, short of smoothing. True if it gave a result."""

    def camera_path(self, kind: str) -> tuple[Callable[[Array], Array], Callable[[Array], Any]]:
        """How to make the buffer that its own program gets from such a camera, and a frame from that."""
        return BUFFER_KINDS[kind].make_usual, BUFFER_KINDS[kind].to_bgr


class Regressor(Timed):
    """A tracker that takes features from a frame and regresses the screen position on them."""

    # False if features depend on the session's earlier frames, and so cannot serve in another trial.
    features_are_reusable = True

    @abstractmethod
    def features(self, frame: Array) -> Array | None: ...

    @abstractmethod
    def fit(self, features: Array, targets: Array) -> None:
        """Replace any earlier calibration. Both arrays have an entry for each frame."""

    @abstractmethod
    def predict(self, features: Array) -> Point: ...

    def new_session(self) -> None:
        """Forget the last person, if anything but the fit remembers them."""

    def still_features(self, still: Array) -> Array | None:
        """For a picture that has nothing to do with the one before it."""
        return self.features(still)

    def learn(self, examples: Sequence[tuple[Array | None, Point]]) -> bool:
        """Fit to the examples that have features. False if there are none."""
        usable = [(features, target) for features, target in examples if features is not None]
        if usable:
            self.fit(*map(np.array, zip(*usable, strict=True)))
        return bool(usable)

    def calibrate(self, stills: Sequence[tuple[Array, Point]]) -> None:
        if not self.learn([(self.still_features(still), target) for still, target in stills]):
            raise RuntimeError("it found no face in the calibration frames")

    def track(self, frame: Array, time_s: float) -> bool:
        features = self.features(frame)
        if features is not None:
            self.predict(features)
        return features is not None
