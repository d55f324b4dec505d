from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from foveal.cli.main import main


@dataclass
class Analysed:
    status: int
    printed: str
    folder: Path

    def __getitem__(self, table):
        return pd.read_csv(self.folder / f"{table}.csv")

    @property
    def page(self):
        return (self.folder / "index.html").read_text(encoding="utf-8")


@pytest.fixture
def analyse(tmp_path):
    """Saves each script under its name, and analyses the folder."""

    def analyse(*flags, **scripts):
        for name, script in scripts.items():
            script.save(tmp_path / f"{name}.csv")
        result = CliRunner().invoke(
            main, ["analyse", str(tmp_path), *map(str, flags)], catch_exceptions=False
        )
        return Analysed(result.exit_code, result.output, tmp_path / "analysis")

    return analyse
