"""Whether this is a Raspberry Pi, and whether heat or its power supply slows it."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The bits of the firmware's `get_throttled`. The same bits, 16 higher, stay set until the next boot.
_THROTTLING_FLAGS = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_SINCE_BOOT_SHIFT = 16


def pi_model(root: Path = Path("/")) -> str | None:
    """None on anything but a Raspberry Pi."""
    model = read_system_file(root / "proc/device-tree/model")
    return model if model.startswith("Raspberry Pi") else None


@dataclass(frozen=True)
class PiState:
    """A field is None when the board would not say."""

    board: str
    temperature_c: float | None
    throttling_now: list[str] | None
    throttling_since_boot: list[str] | None

    @classmethod
    def read(cls, root: Path = Path("/")) -> "PiState | None":
        """None on anything but a Raspberry Pi."""
        board = pi_model(root)
        if board is None:
            return None
        millidegrees = read_system_file(root / "sys/class/thermal/thermal_zone0/temp")
        temperature_c = int(millidegrees) / 1000 if millidegrees.lstrip("-").isdigit() else None
        bits = _throttling_bits()
        if bits is None:
            return cls(board, temperature_c, None, None)
        return cls(board, temperature_c, _flags(bits), _flags(bits >> _SINCE_BOOT_SHIFT))

    def __str__(self) -> str:
        temperature = "temperature unknown" if self.temperature_c is None else f"{self.temperature_c:.0f} C"
        now, since_boot = (
            "unknown" if flags is None else ", ".join(flags) or "none"
            for flags in (self.throttling_now, self.throttling_since_boot)
        )
        return f"{self.board}, {temperature}; throttling now: {now}; since boot: {since_boot}"


def _throttling_bits() -> int | None:
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"throttled=(0x[0-9a-fA-F]+)", answer.stdout)
    return int(match[1], 16) if match else None


def _flags(bits: int) -> list[str]:
    return [name for bit, name in enumerate(_THROTTLING_FLAGS) if bits >> bit & 1]


def read_system_file(path: Path) -> str:
    try:
        # The device tree's strings end in a null.
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""
