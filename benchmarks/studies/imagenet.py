"""ResNet-18's ImageNet weights, from the Hugging Face hub or from a file."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from ...common.errors import FovealError
from ...training.networks.hub import hub_weights
from .networks import BothEyesNetwork

HUB_MODEL = "timm/resnet18.a1_in1k"


def fetch_weights() -> Path:
    """Downloads 47 MB into the hub's cache, unless they are there."""
    return hub_weights(HUB_MODEL, "--weights")


def from_imagenet(path: Path) -> BothEyesNetwork:
    """The backbone has the file's weights, and the regressor new ones."""
    network = BothEyesNetwork()
    try:
        weights = {name: values for name, values in load_file(path).items() if not name.startswith("fc.")}
        network.backbone.load_state_dict(weights)
    except (SafetensorError, RuntimeError) as error:
        raise FovealError(f"{path} is not a safetensors file of timm's ResNet-18") from error
    return network
