"""Makes this machine a USB mouse in the eyes of another, through the kernel's configfs.

foveal-gadget.service runs it as root: `python -m foveal.device.pi.gadget add`, and `remove`.
"""

import sys
from pathlib import Path

from ...common.errors import FovealError
from ..pointer.sinks.usb import REPORT_DESCRIPTOR, REPORT_LENGTH

GADGET = Path("/sys/kernel/config/usb_gadget/foveal")
CONTROLLERS = Path("/sys/class/udc")

_ENGLISH = "strings/0x409"
_CONFIGURATION, _FUNCTION = "configs/c.1", "functions/hid.mouse"
_LINK = f"{_CONFIGURATION}/hid.mouse"
_ATTRIBUTES = {
    # The Linux Foundation's numbers for a gadget that is put together like this.
    "idVendor": b"0x1d6b",
    "idProduct": b"0x0104",
    f"{_ENGLISH}/manufacturer": b"Foveal",
    f"{_ENGLISH}/product": b"Gaze mouse",
    f"{_CONFIGURATION}/MaxPower": b"500",
    # Not a boot mouse, whose movements are relative.
    f"{_FUNCTION}/protocol": b"0",
    f"{_FUNCTION}/subclass": b"0",
    f"{_FUNCTION}/report_length": b"%d" % REPORT_LENGTH,
    f"{_FUNCTION}/report_desc": REPORT_DESCRIPTOR,
}


def add() -> None:
    controller = min(CONTROLLERS.glob("*"), default=None)
    if controller is None:
        raise FovealError(
            "No USB port is in device mode. It takes a Pi 4, 5 or Zero 2 W, and a restart after "
            "`foveal flash --usb-mouse` has changed config.txt."
        )
    remove()
    for name, value in _ATTRIBUTES.items():
        (GADGET / name).parent.mkdir(parents=True, exist_ok=True)
        (GADGET / name).write_bytes(value)
    (GADGET / _LINK).symlink_to(GADGET / _FUNCTION)
    try:
        (GADGET / "UDC").write_text(controller.name)
    except OSError as error:
        raise FovealError(
            f"Cannot use the USB port {controller.name}: {error.strerror}. "
            "Turn off any other gadget, such as Imager's USB gadget mode."
        ) from error


def remove() -> None:
    """Taking the function out of its configuration also disconnects the host."""
    (GADGET / _LINK).unlink(missing_ok=True)
    for folder in (GADGET / _CONFIGURATION, GADGET / _FUNCTION, GADGET / _ENGLISH, GADGET):
        if folder.exists():
            folder.rmdir()


if __name__ == "__main__":
    try:
        {"add": add, "remove": remove}[sys.argv[1]]()
    except FovealError as error:
        sys.exit(str(error))
