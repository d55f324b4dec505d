"""ResNet-18's ImageNet weights, from the Hugging Face hub or from a file."""

import os
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from ...common.errors import FovealError
from .networks import BothEyesNetwork

HUB_MODEL = "timm/resnet18.a1_in1k"


def fetch_weights() -> Path:
    """Downloads 47 MB into the hub's cache, unless they are there."""
    # The library reads this as it is imported.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(HUB_MODEL, "model.safetensors")
    try:
        return Path(
            cached
            if isinstance(cached, str)
            else hf_hub_download(HUB_MODEL, "model.safetensors", token=False)
        )
    except Exception as error:  # The hub's errors and its HTTP client's have no common type.
        raise FovealError(
            f"cannot download {HUB_MODEL}; get its model.safetensors and name that with --weights"
        ) from error


def from_imagenet(path: Path) -> BothEyesNetwork:
    """The backbone has the file's weights, and the regressor new ones."""
    network = BothEyesNetwork()
    try:
        weights = {name: values for name, values in load_file(path).items() if not name.startswith("fc.")}
        network.backbone.load_state_dict(weights)
    except (SafetensorError, RuntimeError) as error:
        raise FovealError(f"{path} is not a safetensors file of timm's ResNet-18") from error
    return network
