"""What a measurement ran on."""

import os
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ..device.host.board import read_system_file


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int
    system: str
    python: str
    foveal: str

    @classmethod
    def describe(cls) -> "Machine":
        named = re.search(r"^model name\s*: (.+)", read_system_file(Path("/proc/cpuinfo")), re.MULTILINE)
        return cls(
            named[1] if named else platform.processor() or platform.machine(),
            os.cpu_count() or 1,
            f"{platform.system()} {platform.machine()}",
            platform.python_version(),
            version("foveal"),
        )

    def __str__(self) -> str:
        return f"{self.processor}, {self.cores} cores, {self.system}, Python {self.python}"
