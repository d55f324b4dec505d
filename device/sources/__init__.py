"""Where frames come from. `open_source` is the way in."""

from ..pixels import Picture, Pixels
from .cameras import list_cameras, names_camera
from .picture import Orientation
from .sources import PERMISSION_PATIENCE_S, Frame, Source, open_source, prepare_source, read_frame, read_image

__all__ = [
    "PERMISSION_PATIENCE_S",
    "Frame",
    "Orientation",
    "Picture",
    "Pixels",
    "Source",
    "list_cameras",
    "names_camera",
    "open_source",
    "prepare_source",
    "read_frame",
    "read_image",
]
