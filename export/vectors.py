"""What each stage from a frame to the screen gives for one model, so that a port can check itself.

The frames are of the demo's rendered person, since a model may travel further than its training pictures.
"""

import base64
import json
import math
from dataclasses import astuple
from functools import cache
from typing import Any

import cv2
import numpy as np

from ..calibration.features import EyeFeatures
from ..calibration.geometry import Lens
from ..calibration.observation import EyeCrop
from ..calibration.personal import CalibrationData, fit_layers, predict_uncalibrated
from ..common.arrays import Array
from ..common.plane import Point
from ..device.model import Model, file_name
from ..device.normalise import network_inputs
from ..device.offline.demo import SETUP, read_clip
from ..device.vision.backends import RunNetwork
from ..device.vision.eye_region import cut_out
from ..device.vision.face import FaceFinder
from ..device.vision.network_pass import NetworkPass

VECTORS_NAME = "vectors.json"

_CALIBRATION_TARGETS = 5
# The second is large enough to be filtered before it is sampled.
_EYE_SEPARATIONS_PX = (72, 120)
_SIGNIFICANT_DIGITS = 7


def vectors_json(model: Model) -> str:
    """docs/porting.md defines the stages."""
    calibration, tests = _scenes()
    network = model.load()
    eyes = EyeFeatures.stack([_pass(network, crop).features for crop, _ in calibration])
    data = CalibrationData.of(eyes, [target for _, target in calibration], SETUP)
    layers = fit_layers([data], model.prior)

    def stages(crop: EyeCrop) -> dict[str, Any]:
        seen = _pass(network, crop)
        patches = network_inputs(seen.view, model.face_patch_px)
        return {
            "frame": _png(crop.pixels),
            "lens": astuple(crop.lens),
            "aim_px": crop.eyes_px,
            "rotation": seen.camera.rotation,
            "view_to_frame": seen.camera.view_to_frame,
            "view": _png(seen.view),
            "eyes": patches[0].round(4),
            "faces": patches[1].round(4),
            "outputs": {file_name(*variant): model.load(*variant)(*patches) for variant in model.variants},
            "eyes_px": seen.eyes_px,
            "features": seen.features._asdict(),
            "uncalibrated": _on_screen(seen.features, predict_uncalibrated(seen.features, model.prior)[0]),
            "calibrated": _on_screen(seen.features, layers.predict(seen.features, model.prior)[0]),
        }

    vectors = {
        "weights_id": model.weights_id,
        "screen": {"size_mm": SETUP.screen_mm, "top_left_mm": SETUP.top_left_mm, "axes": SETUP.screen_axes},
        "layers": {"centre": layers.centre, "weights": layers.weights, "directions": layers.directions},
        "cases": [stages(crop) for crop in tests],
    }
    return json.dumps(vectors, default=_numbers, separators=(",", ":")) + "\n"


def _pass(network: RunNetwork, crop: EyeCrop) -> NetworkPass:
    return NetworkPass.run(network, crop.pixels, crop.eyes_px, crop.lens)


def _on_screen(eyes: EyeFeatures, gaze_deg: Array) -> dict[str, Array]:
    return {"gaze_deg": gaze_deg, "point": SETUP.intersect(eyes.origin_mm, eyes.direction(gaze_deg))}


@cache
def _scenes() -> tuple[list[tuple[EyeCrop, Point]], list[EyeCrop]]:
    roles, finder = read_clip(), FaceFinder()

    def crop(frame: Array | None, separation_px: float) -> EyeCrop:
        assert frame is not None
        face = finder.mesh(frame, finder.detect(frame)[0])
        assert face is not None
        lens = Lens.from_fov(SETUP.fov_deg, frame.shape[1], frame.shape[0])
        return cut_out(frame, face.eyes_px, lens, separation_px / math.dist(*face.eyes_px))

    by_target = {target: frame.image for frame, target in roles["calibration"]}
    spread = np.linspace(0, len(by_target) - 1, _CALIBRATION_TARGETS).astype(int)
    targets = [list(by_target)[index] for index in spread]
    tests = zip((roles["test"][0], roles["test"][-1]), _EYE_SEPARATIONS_PX, strict=True)
    return (
        [(crop(by_target[target], _EYE_SEPARATIONS_PX[0]), target) for target in targets],
        [crop(frame.image, separation_px) for (frame, _), separation_px in tests],
    )


def _png(pixels: Array) -> str:
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", pixels)[1].tobytes()).decode()


def _numbers(values: Array) -> Any:
    """JSON has no NaN, which is a gaze that misses the screen's plane."""
    if values.ndim:
        return list(values)
    return float(f"{values:.{_SIGNIFICANT_DIGITS}g}") if np.isfinite(values) else None
