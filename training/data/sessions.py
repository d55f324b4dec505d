"""Real pictures of people who look at known targets, as the calibration routine saves them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...calibration.geometry import Setup
from ...common.errors import FovealError
from ...common.tables import TargetRow, read_table, read_targets
from .provenance import Origin

TARGETS_NAME = "targets.csv"


@dataclass(frozen=True)
class Session:
    """One person at one screen on one occasion. Sessions in the same folder are of the same person."""

    path: Path
    person: Path
    setup: Setup
    pictures: list[TargetRow]
    origin: Origin


def read_session(targets: Path, settings: dict[str, Any], origin: Origin) -> Session:
    """`settings` are fields of `Setup`. Without a screen among them, it is the one that the routine noted."""
    pictures = read_targets(targets)
    if "screen_mm" not in settings:
        trials = targets.with_name("trials.csv")
        rows = read_table(trials, ("width_mm", "height_mm")) if trials.is_file() else []
        screens_mm = {(row.number("width_mm"), row.number("height_mm")) for row in rows}
        if len(screens_mm) != 1:
            raise FovealError(f"the screen of {targets} is unknown; give its size, as in --screen-mm 302x189")
        settings = settings | {"screen_mm": screens_mm.pop()}
    return Session(targets, targets.resolve().parent.parent, Setup(**settings), pictures, origin)
