import os
from pathlib import Path

import pytest

# As the `foveal` command does, but here PyTorch is loaded before any command runs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session")
def real_data() -> Path:
    """The folder of real recordings, which may not be redistributed and so are not in the repository."""
    folder = os.environ.get("FOVEAL_DATA")
    if not folder:
        pytest.skip("FOVEAL_DATA is not set to the folder of real recordings")
    return Path(folder)


@pytest.fixture(autouse=True)
def profile_folder(tmp_path, monkeypatch) -> Path:
    """No test may touch the profiles of whoever runs it."""
    monkeypatch.setenv("FOVEAL_PROFILES", str(tmp_path / "profiles"))
    return tmp_path / "profiles"


@pytest.fixture(scope="session")
def demo_frames() -> dict:
    """The demo clip's (frame, target) pairs, under "calibration" and "test"."""
    from foveal.device.offline.demo import read_clip

    return {role: [(frame.image, target) for frame, target in pairs] for role, pairs in read_clip().items()}
