"""Most of these need the renderer's sources, in the folder `render` of FOVEAL_DATA."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from foveal.benchmarks.accuracy import rendered
from foveal.calibration.geometry import Lens, Setup, angle_between_deg, angles_of, unit
from foveal.common.errors import FovealError
from foveal.device import Tracker
from foveal.device.vision.face import FaceFinder
from foveal.training.assets.pack import Assets, prepare_assets
from foveal.training.assets.portraits import map_px
from foveal.training.data import provenance
from foveal.training.data.discover import find_data
from foveal.training.data.shards import read_people, write_shard
from foveal.training.render import canvas, shards
from foveal.training.render.animation import animate
from foveal.training.render.person import KAPPA_CORRELATION, Avatar, draw_kappa_deg
from foveal.training.render.scene import Scene
from foveal.training.render.sensor import GOOD_WEBCAM
from foveal.training.render.skins import Skins
from foveal.training.render.studio import Studio

SETUP = Setup((344, 194), fov_deg=30)
STILL = np.zeros(3)


@pytest.fixture(scope="module")
def assets_path(real_data):
    return prepare_assets(real_data / "render")


@pytest.fixture(scope="module")
def studio(assets_path):
    return Studio(Assets.load(assets_path))


@pytest.fixture
def seated(studio):
    random = np.random.default_rng(5)
    person = replace(Avatar.draw(random, studio.assets), glasses=None)
    session = replace(
        Scene.draw(random, person, SETUP),
        webcam=GOOD_WEBCAM,
        position_mm=np.array([0, 0, 600.0]),
        head_bias_deg=np.array([0, 10, 0]),
        head_follow=np.zeros(2),
        expression={},
    )
    return person, session


def test_kappa_follows_table_1_of_garde_et_al():
    random = np.random.default_rng(0)
    kappas_deg = np.array([draw_kappa_deg(random).ravel() for _ in range(5000)])
    assert kappas_deg.mean(0) == pytest.approx([5.4237, 2.512, 2.1375, 4.4458], abs=0.15)
    assert kappas_deg.std(0) == pytest.approx([2.4978, 2.6782, 1.9672, 2.7185], abs=0.1)
    assert np.corrcoef(kappas_deg.T)[0, 2] == pytest.approx(KAPPA_CORRELATION, abs=0.05)


def test_everyone_mixes_three_portraits(studio):
    for seed in range(10):
        assert len(set(Avatar.draw(np.random.default_rng(seed), studio.assets).sitters)) == 3


def test_visual_axes_meet_the_target_and_lie_nasal_of_and_above_the_optical(studio, seated):
    person, session = seated
    person = replace(person, eyes=replace(person.eyes, kappa_deg=np.array([(5.0, 2), (3, 4)])))
    pose = session.looking_at(SETUP.point_mm((0.6, 0.1)), STILL, STILL)
    truth = animate(studio.assets.head, person, session, pose).truth
    assert angle_between_deg(truth.visual_axes, unit(pose.target_mm - truth.eyes_mm)).max() < 0.5
    kappa_deg = angles_of(truth.visual_axes) - angles_of(truth.optical_axes)
    assert kappa_deg == pytest.approx(np.array([(-5, 2), (3, 4)]), abs=0.1)


@pytest.mark.parametrize("target", [(0.2, 0.1), (0.5, 0), (0.8, 0.3)])
def test_pupil_is_drawn_on_the_optical_axis(studio, seated, target):
    person, session = seated
    # A pure green iris, wide lids and no reflections, so that the pupil can be found by colour.
    eyes = replace(
        person.eyes, iris_map=np.full((4, 4, 3), (0, 255, 0), np.uint8), wetness=0, pupil_shift_mm=np.zeros(2)
    )
    person = replace(person, eyes=eyes, lids=replace(person.lids, rest_mm=np.array([(4.0, -3)] * 2)))
    session = replace(session, pupil_radius_mm=1.2)
    pose = session.looking_at(SETUP.point_mm(target), STILL, STILL)
    frame, truth = studio.frame(np.random.default_rng(0), person, session, pose, (1600, 1200))

    figure = animate(studio.assets.head, person, session, pose)
    centres_mm = person.scale * eyes.centres_mm @ figure.head_to_camera.T + pose.position_mm
    # Refraction shows the pupil 3 mm behind the cornea's tip. A degree of gaze is about one pixel here.
    pupils_mm = centres_mm + person.scale * (eyes.length_mm - 3) * truth.optical_axes
    for x, y in Lens.from_fov(30, 1600, 1200).project(pupils_mm):
        darkness = (cv2.getRectSubPix(frame, (27, 27), (x, y))[..., 1] < 45).astype(np.uint8)
        assert np.argwhere(darkness).mean(0) == pytest.approx((13, 13), abs=1)


def test_face_mesh_finds_the_eyes_where_the_truth_puts_them(studio, seated):
    pose = seated[1].looking_at(SETUP.point_mm((0.5, 0.5)), STILL, np.array([12, 0, 8]))
    frame, truth = studio.frame(np.random.default_rng(0), *seated, pose, (480, 480))
    finder = FaceFinder()
    eyes_px = finder.mesh(frame, finder.detect(frame)[0]).eyes_px
    assert eyes_px == pytest.approx(Lens.from_fov(30, 480, 480).project(truth.eyes_mm), abs=6)


def test_renders_depend_on_the_seed_alone_and_resume(assets_path, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "PEOPLE_PER_SHARD", 2)
    assert shards.render_people(tmp_path / "whole", 4, 7, assets_path, workers=2) == 64
    assert shards.render_people(tmp_path / "resumed", 3, 7, assets_path, workers=1) == 48
    assert shards.render_people(tmp_path / "resumed", 4, 7, assets_path, workers=1) == 32
    whole, resumed = (
        [s.jpeg for p in read_people(tmp_path / name) for s in p] for name in ("whole", "resumed")
    )
    assert whole == resumed
    assert len(set(whole)) == 64
    with pytest.raises(FovealError, match="seed 7"):
        shards.render_people(tmp_path / "whole", 4, 8, assets_path, workers=1)


def test_photographs_change_the_skin_and_pass_their_terms_on(assets_path, studio, face_crops, tmp_path):
    photographs, origin = tmp_path / "labelled", provenance.photographs("a studio", None, "forbidden")
    photographs.mkdir()
    with pytest.raises(FovealError, match="faces the camera"):
        shards.render_people(tmp_path / "skinned", 1, 7, assets_path, 1, photographs)
    label = face_crops[0].label
    label["head"], label["gaze"], label["lid_gaps_mm"] = (0, 0, -1), (0, 0, -1), 9
    write_shard(photographs / "photographs-0.npz", face_crops[:1])
    provenance.write_origins(photographs, [origin])

    head, random = studio.assets.head, np.random.default_rng(0)
    plain = np.full_like(studio.assets.portraits.maps[0], 128)
    changes = np.abs(Skins(face_crops[:1], head).over(random, plain)[..., 0] - 128.0)
    margins_px = map_px(head.neutral_mm[head.lids]).reshape(-1, 2).round().astype(int)
    assert changes[margins_px[:, 1], margins_px[:, 0]].max() == 0
    assert changes.max() > 30

    assert shards.render_people(tmp_path / "skinned", 1, 7, assets_path, 1, photographs) == 16
    assert find_data([tmp_path / "skinned"]).origins == [origin]
    with pytest.raises(FovealError, match="other --skins"):
        shards.render_people(tmp_path / "skinned", 2, 7, assets_path, 1)


def test_rendered_benchmark_shows_what_calibration_is_worth(studio):
    errors = rendered.measure_rendered(studio, Tracker(setup=rendered.SETUP), people=1)
    assert errors["targets: 9"][0] < errors["targets: 0"][0]
    assert "moved: 10 cm" in rendered.format_errors(errors)


def test_no_smoothstep_has_the_falling_edges_that_glsl_leaves_undefined():
    edges = re.findall(r"smoothstep\(([^,]+), (-?[\d.]+),", "\n".join(canvas._SHADERS.values()))
    assert len(edges) > 5
    for first, second in edges:
        assert float(first) < float(second) if re.fullmatch(r"-?[\d.]+", first) else float(second) > 0


def test_misspelt_uniform_is_an_error():
    with pytest.raises(TypeError, match="uniform no_such"):
        canvas.Surface.draw(None, None, no_such=1.0)
