"""Where frames come from. `open_source` is the way in."""

from .cameras import list_cameras, names_camera
from .picture import Orientation, Picture, Pixels
from .sources import Frame, Source, open_source, prepare_source, read_frame, read_image

__all__ = [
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
