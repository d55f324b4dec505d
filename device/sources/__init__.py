"""Where frames come from. `open_source` is the way in."""

from .picture import Orientation, Picture, Pixels
from .sources import Frame, Source, names_camera, open_source, read_frame, read_image

__all__ = [
    "Frame",
    "Orientation",
    "Picture",
    "Pixels",
    "Source",
    "names_camera",
    "open_source",
    "read_frame",
    "read_image",
]
