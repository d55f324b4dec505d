import cv2
import numpy as np
import pytest
import torch

from foveal.device.normalise import VIEW_EYES_PX, VIEW_SIZE_PX, network_inputs
from foveal.training.networks.eye import EyeNetwork, Shape

SMALL = Shape(eye_channels=(8, 8, 8, 8, 16, 16), face_channels=(8, 8, 8, 8), hidden=32)


def drawn_view(random):
    """Two cartoon eyes that look somewhere, on uneven skin."""
    view = cv2.resize(random.uniform(60, 200, (7, 11)).astype(np.float32), VIEW_SIZE_PX)
    glance_px = random.integers(-6, 7, 2)
    for centre_px in VIEW_EYES_PX.astype(int):
        cv2.ellipse(view, centre_px.tolist(), (15, 7), 0, 0, 360, 220, cv2.FILLED)
        cv2.circle(view, (centre_px + glance_px).tolist(), 6, 30, cv2.FILLED)
    return (view + random.normal(0, 3, view.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="session")
def views():
    random = np.random.default_rng(0)
    return np.array([drawn_view(random) for _ in range(64)])


@pytest.fixture(scope="session")
def patches(views):
    """The eyes and faces of every view, as PyTorch takes them."""
    inputs = zip(*map(network_inputs, views), strict=True)
    return tuple(torch.from_numpy(np.concatenate(sides))[:, None] for sides in inputs)


@pytest.fixture(scope="session")
def make_network(patches):
    """Random weights, with batch norms that have seen the views and are far from the identity."""

    def make(shape=SMALL, seed=0):
        with torch.random.fork_rng(), torch.no_grad():
            torch.manual_seed(seed)
            network = EyeNetwork(shape)
            for module in network.modules():
                if isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                    module.momentum = 1.0
                    module.weight.uniform_(0.5, 1.5)
                    module.bias.uniform_(0, 1)
            network(*patches)
        return network.eval()

    return make
