"""Makes the clip that `foveal demo` plays: python -m foveal.training.render.demo_clip"""

from dataclasses import replace

import cv2
import numpy as np

from ...common.tables import write_table
from ...device.offline.demo import CLIP_FOLDER, SETUP
from ..assets.pack import Assets, prepare_assets
from .person import Avatar
from .scene import Scene
from .scripts import NINE_TARGETS, fixate
from .sensor import GOOD_WEBCAM
from .studio import Studio

# Training draws its people from seeds of two numbers, so it cannot have met this one.
_SEED = (3, 0, 1)
_SIZE_PX = (640, 480)
_TEST_TARGETS = ((0.25, 0.28), (0.75, 0.72), (0.62, 0.2), (0.15, 0.75), (0.85, 0.35), (0.42, 0.68))


def main() -> None:
    studio = Studio(Assets.load(prepare_assets(None)))
    random = np.random.default_rng(_SEED)
    person = Avatar.draw(random, studio.assets)
    scene = replace(
        Scene.draw(random, person, SETUP),
        webcam=GOOD_WEBCAM,
        position_mm=np.array([0, 15, 470]),
        head_bias_deg=np.array([0, 8, 0]),
    )
    script = {
        "calibration": fixate(random, scene, NINE_TARGETS, frames_each=4, sway=0.3),
        "test": fixate(random, scene, _TEST_TARGETS, frames_each=12, sway=1.0, blink_at=[28]),
    }
    CLIP_FOLDER.mkdir(exist_ok=True)
    video = cv2.VideoWriter(str(CLIP_FOLDER / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, _SIZE_PX)
    with write_table(CLIP_FOLDER / "targets.csv", ("role", "x", "y")) as write_row:
        for role, poses in script.items():
            for target, pose in poses:
                video.write(studio.frame(random, person, scene, pose, _SIZE_PX)[0])
                write_row([role, *target])
    video.release()


if __name__ == "__main__":
    main()
