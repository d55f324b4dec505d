"""Foveal's lines in the Pi's `config.txt`, which put its USB port in device mode."""

import re
from pathlib import Path

from ...common.errors import FovealError

MAX_BYTES = 2**20
_COMMENT = b"# Foveal: the USB mouse. `foveal flash` without --usb-mouse removes these four lines."
_LINES = (
    # The file may end inside a section for one model.
    b"[all]",
    # A later line wins. This one gives the port back from the Pi 4's other controller, which is only a host.
    b"otg_mode=0",
    b"dtoverlay=dwc2,dr_mode=peripheral",
)
_OURS = re.compile(
    rb"[ \t]*\r?\n".join([rb"# Foveal:.{0,200}", *map(re.escape, _LINES)]) + rb"[ \t]*(?:\r?\n|\Z)"
)


def config_for(path: Path, usb_mouse: bool) -> bytes:
    """What the file should hold. It is edited as bytes, so its owner's comments may be in any encoding."""
    if path.stat().st_size > MAX_BYTES:
        raise FovealError(f"{path} is larger than the {MAX_BYTES >> 20} MB that it may be.")
    content = path.read_bytes()
    line_end = b"\r\n" if b"\r\n" in content else b"\n"
    if ours := _OURS.search(content):
        before, after = content[: ours.start()], content[ours.end() :]
        # Lines that were added below still apply to every model.
        return content if usb_mouse else before + (b"[all]" + line_end + after if after.strip() else b"")
    if not usb_mouse:
        return content
    if b"\0" in content:
        raise FovealError(f"{path} is not plain text, so the Pi cannot read it. Save it as UTF-8.")
    if content and not content.endswith(b"\n"):
        content += line_end
    return content + b"".join(line + line_end for line in (_COMMENT, *_LINES))
