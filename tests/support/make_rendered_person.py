"""Renders the video that rendered_person.py plays: python tests/support/make_rendered_person.py"""

from dataclasses import replace

import cv2
import numpy as np
from rendered_person import FRAME_PX, OPEN_FRAMES, PLACES, SETUP, VIDEO_PATH

from foveal.training.assets.pack import Assets, prepare_assets
from foveal.training.render.person import Avatar
from foveal.training.render.scene import Scene
from foveal.training.render.sensor import GOOD_WEBCAM
from foveal.training.render.studio import Studio

# Training draws its people from seeds of two numbers, so it cannot have met this one.
SEED = (3, 0, 1)
# Far from the usual, so that calibration has plenty to correct whatever the weights.
KAPPA_DEG = np.array([(9.0, -2.5), (-1.0, -2.5)])


def main():
    studio = Studio(Assets.load(prepare_assets(None)))
    random = np.random.default_rng(SEED)
    person = Avatar.draw(random, studio.assets)
    person = replace(person, eyes=replace(person.eyes, kappa_deg=KAPPA_DEG), glasses=None)
    session = replace(
        Scene.draw(random, person, SETUP),
        webcam=GOOD_WEBCAM,
        position_mm=np.array([0, 15, 470]),
        head_bias_deg=np.array([0, 6, 0]),
        # The frames are played in any order, and a head must not jump.
        head_follow=np.array([0.05, 0.05]),
    )
    video = cv2.VideoWriter(str(VIDEO_PATH), cv2.VideoWriter.fourcc(*"mp4v"), 30, FRAME_PX)
    for place, turn_deg in PLACES.items():
        for closure in (*[0.0] * OPEN_FRAMES, 1.0):
            target_mm = SETUP.point_mm(place) + random.normal(0, 1, 3)
            pose = session.looking_at(target_mm, random.normal(0, 0.5, 3), np.array([*turn_deg, 0]))
            video.write(studio.frame(random, person, session, replace(pose, closure=closure), FRAME_PX)[0])
    video.release()


if __name__ == "__main__":
    main()
