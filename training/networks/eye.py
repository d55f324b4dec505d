"""The eye network. `device/vision/columns.py` says what its outputs mean."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...common.errors import FovealError
from ...device.model import SHIPPED_NAMES
from ...device.normalise import EYE_PATCH_SIZE_PX, FACE_PATCH_SIZE_PX
from ...device.vision import columns
from ..data.provenance import RENDERS, Origin
from .dinov2 import Dinov2

SHIPPED_CHECKPOINT = Path(__file__).parents[1] / "checkpoints" / "small.pt"


@dataclass(frozen=True)
class Shape:
    """Each convolution's channels and stride, the dense layers' width, and the patches' sizes.

    The defaults stand in for whatever an older checkpoint does not say.
    """

    eye_channels: tuple[int, ...] = (16, 32, 32, 48, 64, 64)
    face_channels: tuple[int, ...] = (8, 16, 32, 32)
    hidden: int = 128
    eye_strides: tuple[int, ...] = (2, 2, 1, 1, 2, 1)
    face_strides: tuple[int, ...] = (2, 2, 2, 1)
    eye_patch_px: tuple[int, int] = EYE_PATCH_SIZE_PX
    face_patch_px: tuple[int, int] = FACE_PATCH_SIZE_PX
    # A teacher reads each eye with this many of DINOv2's blocks, in place of convolutions.
    dinov2_blocks: int = 0


class EyeNetwork(nn.Module):
    """Both sides share every weight, so a mirrored picture gives exactly the mirrored answer.

    Plain convolutions run faster and quantise better than depthwise ones at this size.
    """

    output_scale: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.real_data: list[Origin] = []
        hidden = shape.hidden
        self.eye = (
            nn.Sequential(Dinov2(shape.dinov2_blocks), _dense(Dinov2.OUTPUT_COUNT, hidden))
            if shape.dinov2_blocks
            else _encoder(shape.eye_patch_px, shape.eye_channels, shape.eye_strides, hidden)
        )
        self.face = _encoder(shape.face_patch_px, shape.face_channels, shape.face_strides, hidden // 2)
        self.mix = nn.Sequential(_dense(2 * hidden + hidden // 2, 2 * hidden), _dense(2 * hidden, hidden))
        self.last = nn.Linear(hidden, columns.SUPERVISED_COUNT)
        nn.init.normal_(self.last.weight, std=0.02)

        # Lets every output be learned at about unit size.
        scale = torch.ones(columns.SUPERVISED_COUNT)
        scale[columns.AXIS_DEG] = scale[columns.GAZE_DEG] = scale[columns.HEAD_DEG] = 10
        scale[columns.EYE_OFFSET_PX] = 3
        scale[columns.OPENNESS] = 0.3
        self.register_buffer("output_scale", scale)

    @property
    def trained_on(self) -> list[Origin]:
        """Every network begins on renders, which alone label all of its outputs."""
        return [RENDERS, *self.real_data]

    def learns_from(self, origins: Iterable[Origin]) -> None:
        for origin in origins:
            if origin not in self.trained_on:
                self.real_data.append(origin)

    def forward(self, eyes: Tensor, faces: Tensor) -> Tensor:
        """Take [2n, 1, height, width] patches, sides alternating, and give [2n, outputs]."""
        own, face = self.eye(eyes).float(), self.face(faces).float()
        hidden = self.shape.hidden
        pairs = own.reshape(-1, 2 * hidden)
        other = torch.cat([pairs[:, hidden:], pairs[:, :hidden]], 1).reshape(-1, hidden)
        # In bfloat16 a gaze of 20 degrees would move in steps of an eighth.
        with torch.autocast(eyes.device.type, enabled=False):
            taught = self.last(self.mix(torch.cat([own, other, face], 1))) * self.output_scale
        return torch.cat([taught, own], 1)


def _encoder(
    size_px: tuple[int, int], channels: tuple[int, ...], strides: tuple[int, ...], width: int
) -> nn.Sequential:
    layers: list[nn.Module] = []
    (columns, rows), before = size_px, 1
    for after, stride in zip(channels, strides, strict=True):
        kernel = 5 if before == 1 else 3
        convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        columns, rows, before = -(-columns // stride), -(-rows // stride), after
    return nn.Sequential(*layers, nn.Flatten(), _dense(before * rows * columns, width))


def _dense(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU(inplace=True))


def checkpoint_of(network: EyeNetwork) -> dict[str, Any]:
    checkpoint = {"shape": asdict(network.shape), "weights": network.state_dict()}
    return checkpoint | {"real_data": network.real_data} if network.real_data else checkpoint


def weights_id(network: EyeNetwork) -> str:
    """Depends on the weights alone, so exporting a checkpoint again keeps profiles valid."""
    digest = hashlib.sha256()
    for name, values in sorted(network.state_dict().items()):
        digest.update(name.encode())
        digest.update(values.cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def checkpoint_path(name: str) -> Path:
    """A file, or else a shipped model by its name."""
    if Path(name).is_file() or name not in ("shipped", *SHIPPED_NAMES):
        return Path(name)
    return SHIPPED_CHECKPOINT if name == "shipped" else SHIPPED_CHECKPOINT.with_stem(name)


def load_network(path: Path) -> EyeNetwork:
    """The network in a checkpoint, on the CPU and ready to run."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        network = EyeNetwork(Shape(**checkpoint["shape"]))
        network.load_state_dict(checkpoint["weights"])
        network.real_data = checkpoint.get("real_data", [])
    except OSError as error:
        raise FovealError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # torch.load has no error type of its own
        raise FovealError(f"{path} is not a checkpoint from `foveal train`") from error
    return network.eval()
