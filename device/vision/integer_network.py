"""Runs an integer-only export as an accelerator's host would: all that is float happens here."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from ...common.arrays import Array

INTEGER_INPUTS = ("eye_0", "eye_1", "face_0", "face_1")
INTEGER_OUTPUTS = ("outputs_0", "outputs_1")
# In levels, which count from 0 to 255. ONNX holds them as uint8, and TFLite as int8 less 128.
PATCH_ZERO_LEVEL = 128
# Takes a uint8 patch for each input, and gives a uint8 row for each side.
RunLevels = Callable[[list[Array]], Array]


class IntegerScales(Struct, frozen=True):
    """A patch's level is 128 + value / `patch_step`. An output's value is its low + level * its step."""

    patch_step: float
    output_lows: list[float]
    output_steps: list[float]


def with_floats(run_levels: RunLevels, scales: IntegerScales) -> Callable[[Array, Array], Array]:
    lows, steps = np.array([scales.output_lows, scales.output_steps], np.float32)

    def run(eyes: Array, faces: Array) -> Array:
        levels = [
            (patch / scales.patch_step + PATCH_ZERO_LEVEL).round().clip(0, 255).astype(np.uint8)
            for patch in (*eyes, *faces)
        ]
        return lows + run_levels(levels) * steps

    return run
