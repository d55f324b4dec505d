"""`foveal flash`."""

from pathlib import Path

import click

from ..common.plane import Size
from .options import screen_mm_option


@click.command(epilog="Example: foveal flash /media/$USER/bootfs")
@click.argument("boot_folder", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--on-screen", is_flag=True, help="Also show the page on the Pi's own screen, in place of its desktop."
)
@click.option(
    "--usb-mouse", is_flag=True, help="Make the Pi a USB mouse that steers another computer by gaze."
)
@screen_mm_option(help="The size of the screen that the camera is fixed to, such as 344x194.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
def command(
    boot_folder: Path, on_screen: bool, usb_mouse: bool, screen_mm: Size | None, dry_run: bool
) -> None:
    """Put Foveal on a Raspberry Pi's new SD card.

    Write Raspberry Pi OS (64-bit) with Raspberry Pi Imager first. BOOT_FOLDER is where the card's
    partition `bootfs` is then mounted. Imager's settings are kept.
    """
    from ..calibration.geometry import Setup
    from ..device.daemon.settings import DEFAULT_PORT
    from ..device.pi.card import INSTALLER_ON_PI, CardChanges

    if usb_mouse and screen_mm is None:
        raise click.UsageError(
            "A USB mouse cannot ask the screen for its size. Measure it, and give --screen-mm."
        )
    if usb_mouse and on_screen:
        raise click.UsageError("Give either --usb-mouse or --on-screen: the camera watches one screen.")
    changes = CardChanges.plan(boot_folder, on_screen, usb_mouse, screen_mm and Setup(screen_mm).screen_mm)
    if not dry_run:
        changes.apply()
    wrote, deleted = ("Would write", "Would delete") if dry_run else ("Wrote", "Deleted")
    for path, content in changes.files.items():
        click.echo(f"{deleted if content is None else wrote} {path}")
    if not changes.files:
        click.echo("The card is up to date.")
    if dry_run:
        click.echo("This was a dry run: nothing was written.")
        return
    host = f"{changes.host_name}.local" if changes.host_name else "THE-PI'S-IP-ADDRESS"
    click.echo(
        "\nEject the card and boot the Pi with a network. When it has installed Foveal, open\n\n"
        f"  http://{host}:{DEFAULT_PORT}/?token={changes.token}\n\n"
        "Keep this address to yourself: its token is the Pi's password for gaze.\n"
        f"If the card has been booted before, run this on the Pi: sudo sh {INSTALLER_ON_PI}"
    )
    if usb_mouse:
        click.echo(
            "Then join its USB port to the computer, and follow the cursor with your eyes to calibrate."
        )
