"""Times the tracker on this machine: its stages, then the whole in each way that it can be run.

The stages do not add up to the whole. Most frames run neither the detector nor the mesh, some run the network
twice, and a stage that runs alone has the cache to itself. Larger frames are scaled up from 640x480.
"""

import importlib.util
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...calibration.observation import EyeRegion, Observation
from ...common.arrays import Array
from ...common.errors import FovealError
from ...device import Tracker
from ...device.host.board import PiState
from ...device.model import Model
from ...device.normalise import VirtualCamera, network_inputs
from ...device.offline.demo import SETUP
from ...device.vision.face import FaceBox, FaceFinder
from ...device.vision.network_pass import NetworkPass
from ..clip import SIZE_PX, Clip, crop_and_scale, demo_calibration
from ..machine import Machine
from ..timing import Timing, time_calls, time_tracking
from .startup import Startup, measure_startup

_FRAME_SIZES_PX = (SIZE_PX, (1280, 720), (1920, 1080))
_SPIN_DOWN_S = 0.2
_WARM_UP_FRAMES = 10


@dataclass(frozen=True)
class Case:
    """One way to run `Tracker.process`. With no `face` it sees a wall, on which a shadow may be `moving`."""

    backend: str
    precision: str
    threads: int = 1
    size_px: tuple[int, int] = SIZE_PX
    grey: bool = False
    face: bool = True
    moving: bool = False


@dataclass(frozen=True)
class CaseResult:
    case: Case
    timing: Timing
    valid_share: float


@dataclass(frozen=True)
class LatencyReport:
    """
    Attributes:
        stages: One call of each, in the first of `runtimes`.
        runtimes: Each backend, precision and thread count.
        frames: Each kind of frame, in the first of `runtimes`.
        not_installed: Backends that the model has files for, but this installation cannot run.
    """

    machine: Machine
    clip: str
    weights_id: str
    stages: dict[str, Timing]
    runtimes: list[CaseResult]
    frames: list[CaseResult]
    startups: list[Startup]
    not_installed: list[str]
    pi_before: PiState | None
    pi_after: PiState | None


def measure_latency(
    clip: Clip, model_folder: Path | None, backend: str, thread_counts: Sequence[int], min_frames: int
) -> LatencyReport:
    """`backend` and the first thread count serve for the stages and the kinds of frame."""
    model = Model.open(model_folder)
    not_installed = [] if importlib.util.find_spec("onnxruntime") else ["onnx"]
    variants = [variant for variant in model.variants if variant[0] == backend]
    if not variants:
        raise FovealError(f"{model.folder} has no {backend} model.")
    variants += [variant for variant in model.variants if variant[0] not in (backend, *not_installed)]
    runtimes = [Case(*variant, threads) for variant in variants for threads in thread_counts]
    usual = runtimes[0]
    frames = [
        replace(usual, size_px=size_px, grey=grey) for size_px in _FRAME_SIZES_PX for grey in (False, True)
    ]
    frames += [replace(usual, face=False, moving=moving) for moving in (False, True)]

    pi_before = PiState.read()
    bench = _Bench(clip, model, min_frames)
    stages = bench.time_stages(usual)
    cases = tqdm(dict.fromkeys(runtimes + frames), unit="case", disable=None, leave=False)
    results = {case: bench.time_process(case) for case in cases}
    # Now, while the board is at its hottest.
    pi_after = PiState.read()
    return LatencyReport(
        Machine.describe(),
        clip.name,
        model.weights_id,
        stages,
        [results[case] for case in runtimes],
        [results[case] for case in frames],
        [measure_startup(clip.images[0], model.folder, *variant) for variant in variants],
        [name for name in not_installed if name in dict(model.variants)],
        pi_before,
        pi_after,
    )


class _Bench:
    def __init__(self, clip: Clip, model: Model, min_frames: int) -> None:
        self._clip, self._model = clip, model
        self._playlist = clip.playlist(min_frames)
        self._calibration = demo_calibration()

    def time_process(self, case: Case) -> CaseResult:
        tracker = self._tracker(case)
        for frame, _ in itertools.islice(self._play(case), _WARM_UP_FRAMES):
            tracker.process(frame)
        # Stills leave no state, so the first search for the face is timed like every later one.
        return CaseResult(
            case, *time_tracking(lambda *frame: tracker.process(*frame).valid, self._play(case))
        )

    def time_stages(self, case: Case) -> dict[str, Timing]:
        """Each stage by itself, on what the stages before it made of the clip."""
        tracker, finder = self._tracker(case), FaceFinder(case.threads)
        run = self._model.load(case.backend, case.precision, case.threads)
        frames_and_regions = []
        for index, frame in enumerate(self._clip.images):
            seen = tracker.observe(frame, index * self._clip.interval_s)
            if seen.usable and seen.region:
                frames_and_regions.append((frame, seen.region))
        if not frames_and_regions:
            raise FovealError(f"No frame of {self._clip.name} shows a face with open eyes near its middle.")

        def normalise(frame: Array, region: EyeRegion) -> tuple[Array, Array]:
            return network_inputs(
                VirtualCamera.aimed_at(region.aim_px, region.lens).view(frame), run.face_patch_px
            )

        def time_stage(stage: Callable[..., object], prepare: Callable[[Array, EyeRegion], tuple]) -> Timing:
            inputs = itertools.starmap(prepare, itertools.cycle(frames_and_regions))
            stage(*next(inputs))
            return time_calls(stage, itertools.islice(inputs, len(self._playlist)))

        # A frame is copied so that it lies in the processor's cache as a newly decoded one does.
        return {
            "detector": time_stage(
                lambda frame: finder.detect(frame, look_closer=False), lambda frame, _: (frame.copy(),)
            ),
            "mesh": time_stage(
                finder.mesh, lambda frame, region: (frame.copy(), FaceBox.around_eyes(region.eyes_px))
            ),
            "normalisation": time_stage(normalise, lambda frame, region: (frame.copy(), region)),
            "network": time_stage(run, normalise),
            "personal layers + geometry": time_stage(
                lambda seen: tracker.locate(Observation(None, seen.fault(), seen.features)),
                lambda frame, region: (NetworkPass.run(run, frame, region.aim_px, region.lens),),
            ),
        }

    def _tracker(self, case: Case) -> Tracker:
        tracker = Tracker(
            setup=SETUP,
            model=self._model.folder,
            backend=case.backend,
            precision=case.precision,
            threads=case.threads,
        )
        tracker.calibrate(self._calibration)
        # NumPy's threads spin for a moment after the fit, which would be charged to the first frames.
        time.sleep(_SPIN_DOWN_S)
        return tracker

    def _play(self, case: Case) -> Iterator[tuple[Array, float]]:
        """Frames are made one by one, since a Pi has no room for a clip at 1080p."""
        wall = _bare_wall()
        for index, time_s in self._playlist:
            image = self._clip.images[index] if case.face else _shadowed(wall, time_s * case.moving)
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if case.grey else image
            yield crop_and_scale(image, case.size_px), time_s


def _shadowed(wall: Array, time_s: float) -> Array:
    left = round(time_s * SIZE_PX[0]) % SIZE_PX[0]
    return cv2.rectangle(wall.copy(), (left, 0, 80, SIZE_PX[1]), (60, 60, 60), cv2.FILLED)


def _bare_wall() -> Array:
    """Lit, and with the texture of paint."""
    return np.random.default_rng(0).integers(120, 136, (*reversed(SIZE_PX), 3), np.uint8)
