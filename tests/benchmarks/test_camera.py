import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from foveal.benchmarks.buffers import BUFFER_KINDS, WEBCAM_PX
from foveal.benchmarks.clip import crop_and_scale
from foveal.benchmarks.peers.foveal_adapter import receive
from foveal.cli.main import main


@pytest.mark.parametrize("kind", BUFFER_KINDS)
def test_foveal_and_the_others_are_shown_the_same_scene(demo_frames, kind):
    image, buffers = crop_and_scale(demo_frames["test"][0][0], WEBCAM_PX), BUFFER_KINDS[kind]
    theirs = cv2.cvtColor(buffers.to_bgr(buffers.make_usual(image)), cv2.COLOR_BGR2GRAY)
    assert cv2.absdiff(np.asarray(receive(kind, buffers.make(image))), theirs).mean() < 1


def test_every_kind_of_buffer_and_file_is_tracked(tmp_path, demo_frames):
    for index, (frame, _) in enumerate(demo_frames["test"][:3]):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    (tmp_path / "clip.csv").write_text("image,time_s\n0.png,0\n1.png,0.033\n2.png,0.067\n")
    words = ["bench", "camera", "--video", tmp_path / "clip.csv", "--frames", 2, "--output", tmp_path]
    result = CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)
    assert "To BGR alone" in result.output
    report = json.loads((tmp_path / "camera.json").read_text())
    shares = {kind: speeds["Foveal"]["valid_share"] for kind, speeds in report["buffers"].items()}
    assert shares == dict.fromkeys(BUFFER_KINDS, 1)
    assert list(report["files"]) == ["Motion JPEG", "H.264"]
