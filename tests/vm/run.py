"""`make vm`: Foveal on Debian's own kernel and systemd, under QEMU.

Usage: run.py [SCENARIO]..., as root. Each scenario is a module of guest/, and gets a machine of its own.
"""

import math
import pickle
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from machine import CLONE, CONSOLE, boot, fresh_root, inside, run

sys.path.append(str(CLONE / "tests/support"))
from rendered_person import FRAME_PX, SETUP, pictures

SCENARIOS = ("camera", "card", "uinput", "usb_mouse")
PASSED = "The scenario has passed."
UNIT = """
[Service]
Environment=PYTHONPATH=/scenario PYTHONUNBUFFERED=1 HOME=/root
ExecStart=/usr/bin/python3 -c 'import harness, {name}; harness.play({name}.scenario, "{passed}")'
ExecStopPost=systemctl poweroff --force --force
StandardOutput=tty
TTYPath=/dev/ttyS1
[Install]
WantedBy=multi-user.target
"""


def write_card(folder, *flags):
    """As Raspberry Pi Imager leaves it, and then `foveal flash`."""
    folder.mkdir()
    (folder / "config.txt").write_text("[all]\n")
    (folder / "cmdline.txt").touch()
    (folder / "meta-data").write_text("dsmode: local\ninstance_id: rpios-image\n")
    shutil.copy(CLONE / "tests/device/pi/imager-user-data", folder / "user-data")
    run(Path(sys.executable).with_name("foveal"), "flash", folder, *flags, stdout=subprocess.DEVNULL)


def jpegs(size_px):
    """The rendered person through a lens of the same diagonal view."""
    scale = math.hypot(*size_px) / math.hypot(*FRAME_PX)
    matrix = np.column_stack([scale * np.eye(2), (np.array(size_px) - scale * np.array(FRAME_PX)) / 2])

    def encoded(picture):
        warped = cv2.warpAffine(picture, matrix, size_px, borderMode=cv2.BORDER_REPLICATE)
        return cv2.imencode(".jpg", warped, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()

    return {place: [encoded(picture) for picture in frames] for place, frames in pictures().items()}


def add_scenario(root, name):
    """With a Foveal of its own, which the installer does not see."""
    folder = root / "scenario"
    shutil.copytree(CLONE / "tests/vm/guest", folder)
    for helper in ("rendered_person.py", "waiting.py"):
        shutil.copy(CLONE / "tests/support" / helper, folder)
    (folder / "jpegs.pickle").write_bytes(
        pickle.dumps({size: jpegs(size) for size in (FRAME_PX, (1280, 720))})
    )
    shutil.copy(root / "boot/firmware/foveal/token", folder)
    wheel = "/" / next(root.glob("boot/firmware/foveal/*.whl")).relative_to(root)
    inside(
        root, "pip", "install", "-q", "--root-user-action=ignore", "--no-deps", "--target=/scenario", wheel
    )
    # Without a network, apt would spend its time on sources that it cannot reach.
    (root / "etc/apt/sources.list").write_text("")
    (root / "etc/systemd/system/scenario.service").write_text(UNIT.format(name=name, passed=PASSED))
    inside(root, "systemctl", "--quiet", "enable", "scenario")
    inside(
        root,
        "systemctl",
        "--quiet",
        "mask",
        "serial-getty@ttyS0",
        "apt-daily.timer",
        "apt-daily-upgrade.timer",
    )


def passes(name):
    with fresh_root() as root:
        mouse = (
            ["--usb-mouse", "--screen-mm", "{:g}x{:g}".format(*SETUP.screen_mm)]
            if name == "usb_mouse"
            else []
        )
        write_card(root / "boot/firmware", *mouse)
        add_scenario(root, name)
        if name == "card":
            # As in Raspberry Pi OS.
            (root / "etc/cloud/cloud.cfg.d/99_raspberry-pi.cfg").write_text(
                "datasource_list: [NoCloud, None]\ndatasource: {NoCloud: {seedfrom: 'file:///boot/firmware'}}\n"
                "ssh_genkeytypes: []\n"
            )
        else:
            (root / "etc/cloud/cloud-init.disabled").touch()
        if name == "usb_mouse":
            # Fewer pixels for the emulator to decode.
            (root / "etc/foveal").mkdir()
            (root / "etc/foveal/settings.toml").write_text(
                'camera_mode = "640x480"\nscreen_mm = [600, 340]\n'
            )
            inside(root, "sh", "/boot/firmware/foveal/install.sh")
        passed = False
        with closing(boot(root)) as lines:
            for line in lines:
                print(line.rstrip(), flush=True)
                passed |= line.strip() == PASSED
        return passed


def main(names):
    if unknown := set(names) - set(SCENARIOS):
        sys.exit(f"There is no scenario {min(unknown)!r}. They are {', '.join(SCENARIOS)}.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the disks are deleted.
    failed = []
    for name in names:
        print(f"== {name}", flush=True)
        if not passes(name):
            print(f"The console ended with:\n{CONSOLE.read_text(errors='replace')[-3000:]}")
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:] or SCENARIOS)
