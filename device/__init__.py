"""What runs on the device. `Tracker` is the way in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..calibration.acceptance import CalibrationError
    from ..calibration.geometry import Setup
    from ..calibration.profile import Profile
    from ..calibration.sample import Reason, Sample
    from ..common.errors import FovealError
    from .tracker import Tracker

__all__ = ["CalibrationError", "FovealError", "Profile", "Reason", "Sample", "Setup", "Tracker"]

# Each is imported when it is first used, so that a daemon's client loads neither NumPy nor OpenCV.
_MODULES = {
    "CalibrationError": "..calibration.acceptance",
    "FovealError": "..common.errors",
    "Profile": "..calibration.profile",
    "Reason": "..calibration.sample",
    "Sample": "..calibration.sample",
    "Setup": "..calibration.geometry",
    "Tracker": ".tracker",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
