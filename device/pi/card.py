"""What `foveal flash` puts on the boot partition of a Raspberry Pi's SD card."""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...common.errors import FovealError
from ...common.files import whole_file
from ...common.plane import Size
from .boot_config import config_for
from .user_data import UserData
from .wheel import own_wheel

# Raspberry Pi OS mounts the boot partition at /boot/firmware.
INSTALLER_ON_PI = "/boot/firmware/foveal/install.sh"
FIRST_BOOT_COMMAND = ["sh", INSTALLER_ON_PI, "--first-boot"]

_KIT_FOLDER = Path(__file__).parent / "kit"
_TOKEN_BYTES = 16
_WHERE = "Give the folder where the card's partition `bootfs` is mounted."


@dataclass(frozen=True)
class CardChanges:
    """Worked out in full before anything is written.

    Attributes:
        files: In the order of writing, each file that must change and its new content. None deletes it.
    """

    files: dict[Path, bytes | None]
    host_name: str | None
    token: str

    @classmethod
    def plan(
        cls, boot: Path, on_screen: bool, usb_mouse: bool = False, screen_mm: Size | None = None
    ) -> Self:
        _check_boot_partition(boot)
        config = config_for(boot / "config.txt", usb_mouse)
        user_data, kit = UserData.read(boot / "user-data"), boot / "foveal"
        merged = user_data.with_command(FIRST_BOOT_COMMAND)
        if usb_mouse and user_data.has_usb_gadget:
            raise FovealError(
                "The card is set to be a USB network, which needs the same port as the mouse. "
                "Write it again with Imager's USB gadget mode off."
            )
        if kit.is_symlink() or kit.is_file():
            raise FovealError(f"{kit} is in the way of Foveal's folder. Rename it.")
        wheel_name, wheel = own_wheel()
        # In a file of its own, which the Pi moves away: cloud-init keeps copies of user-data.
        token = _earlier_token(kit / "token") or secrets.token_hex(_TOKEN_BYTES)
        wanted = {
            # Git on Windows may have changed the line ends, and the Pi's shell would trip on them.
            **{
                kit / path.name: path.read_text("utf-8").encode()
                for path in sorted(_KIT_FOLDER.glob("[!.]*"))
            },
            kit / wheel_name: wheel,
            **{path: None for path in kit.glob("foveal-*.whl") if path.name != wheel_name},
            kit / "token": f"{token}\n".encode(),
            kit / "on-screen": b"" if on_screen else None,
            kit / "usb-mouse": b"" if usb_mouse else None,
            kit / "screen-mm": screen_mm and "{:g}x{:g}\n".format(*screen_mm).encode(),
            boot / "config.txt": config,
            # Last, so that a card which was pulled out early boots as it would have.
            boot / "user-data": merged.encode(),
        }
        changed = {path: content for path, content in wanted.items() if _content(path) != content}
        return cls(changed, user_data.host_name, token)

    def apply(self) -> None:
        for path, content in self.files.items():
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(exist_ok=True)
            with whole_file(path, private=path.name in ("token", "user-data")) as file:
                file.write(content)


def _check_boot_partition(boot: Path) -> None:
    if str(boot).startswith("\\\\.\\") or boot.is_block_device() or boot.is_char_device():
        raise FovealError(f"{boot} is a raw device, and Foveal never writes to one. {_WHERE}")
    if not boot.is_dir():
        raise FovealError(f"{boot} is not a folder. {_WHERE}")
    for name in ("config.txt", "cmdline.txt"):
        if not (boot / name).is_file():
            raise FovealError(f"{boot} is not a Raspberry Pi's boot partition: it has no {name}. {_WHERE}")
    if (boot / "kernel7.img").exists():
        raise FovealError(
            f"{boot} holds a 32-bit system. Write the card again with Raspberry Pi OS (64-bit)."
        )
    if not any((boot / name).exists() for name in ("user-data", "meta-data")):
        raise FovealError(
            f"{boot} has no user-data, so its system does not use cloud-init. Write the card again with "
            "Raspberry Pi OS Trixie, or boot it and use the installer: see docs/raspberry-pi.md."
        )


def _earlier_token(path: Path) -> str | None:
    match = re.fullmatch(rb"\s*([A-Za-z0-9_-]{16,256})\s*", _content(path) or b"")
    return match[1].decode() if match else None


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
