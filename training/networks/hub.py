"""Pretrained weights from the Hugging Face hub."""

import os
from pathlib import Path

from ...common.errors import FovealError

_FILE_NAME = "model.safetensors"


def hub_weights(model: str, flag: str) -> Path:
    """Downloads them into the hub's cache, unless they are there. `flag` is how a user gives them instead."""
    # The library reads this as it is imported.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, _FILE_NAME)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, _FILE_NAME, token=False))
    except Exception as error:  # The hub's errors and its HTTP client's have no common type.
        raise FovealError(
            f"cannot download {model}; get its {_FILE_NAME} and name that with {flag}"
        ) from error
