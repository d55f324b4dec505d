"""A port of each stage, written from docs/porting.md without Foveal's code, against the shipped vectors."""

import base64
import json

import cv2
import numpy as np
import pytest
from scipy import ndimage

from foveal.device.model import SHIPPED_NAMES, Model
from foveal.export.parity import angular_difference_deg


@pytest.fixture(params=[(name, index) for name in SHIPPED_NAMES for index in (0, 1)], ids=str)
def given(request):
    name, index = request.param
    model = Model.open(name)
    vectors = json.loads((model.folder / "vectors.json").read_text())
    assert vectors["weights_id"] == model.weights_id
    return model, vectors, vectors["cases"][index]


def picture(url):
    return cv2.imdecode(np.frombuffer(base64.b64decode(url.split(",")[1]), np.uint8), 0).astype(float)


def unit(vector):
    return vector / np.linalg.norm(vector)


def eye_line(eyes_px, lens):
    first, second = (unit(np.append(np.subtract(eye, lens[1:]), lens[0])) for eye in eyes_px)
    return (
        unit(second - first),
        unit(second + first),
        np.linalg.norm(second - first) / np.linalg.norm(second + first),
    )


def project(homography, points):
    mapped = np.concatenate([points, np.ones_like(points[..., :1])], -1) @ np.transpose(homography)
    return mapped[..., :2] / mapped[..., 2:]


def test_camera(given):
    *_, case = given
    (focal, centre_x, centre_y), (x, z, tangent) = case["lens"], eye_line(case["aim_px"], case["lens"])
    rotation, step = np.array([x, np.cross(z, x), z]), tangent / 40
    to_ray = [(step, 0, -87.5 * step), (0, step, -35.5 * step), (0, 0, 1)]
    to_frame = np.array([(focal, 0, centre_x), (0, focal, centre_y), (0, 0, 1)]) @ rotation.T @ to_ray
    np.testing.assert_allclose(rotation, case["rotation"], atol=1e-5)
    np.testing.assert_allclose(to_frame, case["view_to_frame"], atol=1e-3)


def test_view(given):
    *_, case = given
    frame, scale = picture(case["frame"]), np.linalg.norm(np.subtract(*case["aim_px"])) / 80
    sigma = 0.6 * np.sqrt(max(scale**2 - 1, 0))
    blurred = (
        ndimage.gaussian_filter(frame, sigma, radius=int(np.ceil(1.5 * sigma))) if sigma >= 0.35 else frame
    )
    points = project(case["view_to_frame"], np.stack(np.meshgrid(np.arange(176.0), np.arange(112.0)), -1))
    for source, part in ((blurred, np.s_[20:52, 20:156]), (frame, np.s_[64:])):
        view = ndimage.map_coordinates(source, [points[..., 1], points[..., 0]], order=1, mode="nearest")
        assert np.abs(view - picture(case["view"]))[part].mean() < 0.5


def test_patches(given):
    model, _, case = given
    view, (columns, rows) = picture(case["view"]), model.face_patch_px
    face = view.reshape(rows, 112 // rows, columns, -1).mean((1, 3)).round()
    patches = [view[20:52, 20:76], view[20:52, 100:156][:, ::-1], face, face[:, ::-1]]
    for patch, expected in zip(patches, case["eyes"] + case["faces"], strict=True):
        assert np.abs((patch - patch.mean()) / (patch.std() + 2) - expected).mean() < 0.01


def test_network(given):
    model, _, case = given
    for backend, precision in model.variants:
        rows = model.load(backend, precision)(np.float32(case["eyes"]), np.float32(case["faces"]))
        assert angular_difference_deg(rows, np.array(case["outputs"][f"{precision}.{backend}"])).max() < 0.5


def test_features(given):
    *_, case = given
    rows = np.array(case["outputs"]["int8.tflite"])
    rows[:, :2] += (-3.78, 3.48)
    rows[1, [0, 4, 8, 12]] *= -1
    eyes_px = project(case["view_to_frame"], rows[:, 8:10] + [(47.5, 35.5), (127.5, 35.5)])
    axis_weights, gaze_weights = (np.exp(-2 * rows[:, first : first + 2].clip(-2, 4)) for first in (2, 6))
    _, forward, tangent = eye_line(eyes_px, case["lens"])
    ported = {
        "origin_mm": forward * 31.5 * np.cos(np.radians(rows[:, 12].mean())) / tangent,
        "uncalibrated_deg": np.average(rows[:, 0:2], 0, axis_weights),
        "gaze_deg": np.average(rows[:, 4:6], 0, gaze_weights),
        "sigma_deg": gaze_weights.sum(0) ** -0.5,
        "head_deg": rows[:, 12:14].mean(0),
        "openness": rows[:, 10].max(),
        "features": [rows[:, 14:22].ravel(), rows[:, 22:30].ravel()],
        "embedding": unit(rows[:, 30:].ravel()),
    }
    np.testing.assert_allclose(eyes_px, case["eyes_px"], atol=1e-3)
    for name, values in ported.items():
        np.testing.assert_allclose(values, case["features"][name], atol=0.01, err_msg=name)


def test_gaze_and_screen(given):
    model, vectors, case = given
    eyes, screen, layers = case["features"], vectors["screen"], vectors["layers"]
    along = np.dot(eyes["embedding"], layers["directions"])
    terms = [
        [1, *eyes["gaze_deg"], eyes["head_deg"][i], eyes["openness"], *eyes["features"][i], *along]
        for i in (0, 1)
    ]
    gazes_deg = {
        "uncalibrated": np.add(eyes["uncalibrated_deg"], (0, model.prior.pitch_bias_deg)),
        "calibrated": eyes["gaze_deg"] + (np.subtract(terms, layers["centre"]) * layers["weights"]).sum(1),
    }
    for name, gaze_deg in gazes_deg.items():
        yaw, pitch = np.radians(gaze_deg)
        direction = -np.array([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)])
        heading = screen["axes"] @ (direction @ case["rotation"])
        origin = screen["axes"] @ np.subtract(eyes["origin_mm"], screen["top_left_mm"])
        point = (origin - heading * origin[2] / heading[2])[:2] / screen["size_mm"]
        np.testing.assert_allclose(gaze_deg, case[name]["gaze_deg"], atol=1e-3)
        np.testing.assert_allclose(point, case[name]["point"], atol=1e-4)
