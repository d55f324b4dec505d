"""A throwaway Debian machine, whose root is made natively and booted under QEMU with no network device."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

CLONE = Path(__file__).parents[2]
CACHE = user_cache_path("foveal-vm")
CONSOLE = CACHE / "console.log"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
GIVE_UP_S = 3600
PACKAGES = (
    *("linux-image-amd64", "initramfs-tools", "kmod", "udev", "systemd-sysv", "dbus", "cloud-init", "procps"),
    *("python3-venv", "python3-pip", "python3-numpy", "python3-evdev", "ca-certificates"),
)


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def cached(name, recipe, make):
    """The folder that `make` filled for this recipe. Those of other recipes are deleted."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    if not folder.exists():
        print(f"Making {folder}, once.", flush=True)
        for old in CACHE.glob(f"{name}-*"):
            shutil.rmtree(old)
        (unfinished := folder.with_suffix(".part")).mkdir(parents=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder


def debian(root):
    few_modules = (
        'mkdir -p "$1/etc/initramfs-tools/conf.d" && cd "$1/etc/initramfs-tools" && '
        "echo MODULES=list >conf.d/few && printf 'virtio_pci\\nvirtio_blk\\next4\\n' >modules"
    )
    run(
        *("mmdebstrap", "--quiet", "--variant=apt", f"--include={','.join(PACKAGES)}"),
        *(f"--essential-hook={few_modules}", "--dpkgopt=force-confold", "trixie", root),
    )


@contextmanager
def layered(top, *layers):
    """A root that shows the layers, and whose changes go to the folder `top`."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        root, work = Path(scratch, "root"), Path(scratch, "work")
        for folder in (top, root, work):
            folder.mkdir(exist_ok=True)
        top.chmod(0o755)
        options = f"lowerdir={':'.join(map(str, layers))},upperdir={top},workdir={work}"
        run("mount", "-t", "overlay", "-o", options, "overlay", root)
        try:
            yield root
        finally:
            run("umount", root)


def inside(root, *command, **options):
    """Natively, and with no network."""
    alone = ["unshare", "--net", "--pid", "--fork", f"--mount-proc={root}/proc"]
    run(*alone, "chroot", root, *command, env={"PATH": PATH}, **options)


def libraries(top, system, requirements):
    """Where the installer's environment sees them, so that it has only Foveal to install."""
    with layered(top, system) as root:
        # This machine's certificates and pip settings come along, for those behind a proxy.
        for name in ("etc/ssl/certs/ca-certificates.crt", "etc/hosts", "etc/resolv.conf", "etc/pip.conf"):
            if Path("/", name).exists():
                shutil.copy(Path("/", name), root / name)
        numpy = next(root.glob("usr/lib/python3/dist-packages/numpy-*-info")).stem.partition("-")[2]
        pip = ["python3", "-m", "pip", "install", "--quiet", "--no-cache-dir", "--only-binary=:all:"]
        as_root = ["--break-system-packages", "--root-user-action=ignore"]
        environment = {
            name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PIP_FIND_LINKS")
        }
        run(
            "chroot", root, *pip, *as_root, f"numpy=={numpy}", *requirements, env=environment | {"PATH": PATH}
        )
        (root / "etc/pip.conf").write_text("[global]\nno-index = true\n")


@contextmanager
def fresh_root():
    """Debian with Foveal's dependencies, but without Foveal."""
    requirements = tomllib.loads((CLONE / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    system = cached("debian", PACKAGES, debian)
    installed = cached(
        "libraries", (PACKAGES, requirements), lambda top: libraries(top, system, requirements)
    )
    with tempfile.TemporaryDirectory(dir=CACHE) as top, layered(Path(top), installed, system) as root:
        yield root


def boot(root):
    """The lines of the second serial port. What is in /boot/firmware goes to a FAT partition, as on a Pi."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        disk, card = Path(scratch, "root.img"), Path(scratch, "bootfs.img")
        run("mkfs.vfat", "-C", card, str(128 * 2**10), stdout=subprocess.DEVNULL)
        run("mcopy", "-s", "-i", card, *(root / "boot/firmware").iterdir(), "::")
        shutil.rmtree(root / "boot/firmware")
        (root / "etc/fstab").write_text("/dev/vdb /boot/firmware vfat defaults 0 0\n")
        run("mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, disk, "4G", stdout=subprocess.DEVNULL)
        command = [
            *("timeout", "--foreground", str(GIVE_UP_S), "qemu-system-x86_64", "-nodefaults", "-no-reboot"),
            *("-accel", "tcg", "-cpu", "max", "-m", "2G", "-nic", "none", "-display", "none"),
            *("-serial", f"file:{CONSOLE}", "-serial", "stdio"),
            # The guest's clock counts instructions, a nanosecond each, so a busy host changes no result.
            *("-icount", "shift=0", "-rtc", "clock=vm"),
            *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img"),
            *("-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off"),
            *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
            *("-drive", f"file={card},format=raw,if=virtio,cache=unsafe"),
        ]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
        ) as qemu:
            try:
                yield from qemu.stdout
            finally:
                qemu.terminate()
