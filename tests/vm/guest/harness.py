"""What the scenarios share. All of this folder runs in the guest, as root."""

import subprocess
import time
import traceback

import waiting

waiting.PATIENCE_S = PATIENCE_S = 60


def play(scenario, if_passed):
    """A scenario yields a line for each thing that it has shown."""
    try:
        for shown in scenario():
            print(f"[{time.monotonic():4.0f} s] {shown}")
    except Exception:
        traceback.print_exc()
        print(output("journalctl", "--no-pager", "--lines=30", check=False))
    else:
        print(if_passed)
    time.sleep(0.5)  # For the serial line.


def output(*command, check=True):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=check).stdout.strip()


def unit_property(unit, name):
    return output("systemctl", "show", "--value", f"--property={name}", unit)
