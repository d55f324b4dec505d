"""Areas of interest that are drawn after the fact, in a table. See docs/inputs.md."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from ..common.checking import checked
from ..common.errors import FovealError
from ..common.names import composed
from ..common.plane import Size
from ..device.analysis.trial import Track, Trial
from ..device.offline.log_columns import (
    is_filled,
    read_log,
    screen_fractions,
    times_s,
    warn_of_unread_columns,
)
from ..device.stream.trials import MAX_AREAS, AreaMove

_EDGES, _CORNER_AND_SIZE = ("left", "top", "right", "bottom"), ("x", "y", "width", "height")
_LAYOUTS = [
    ("area", *(name + unit for name in names)) for names in (_EDGES, _CORNER_AND_SIZE) for unit in ("", "_px")
]
EVERY_STIMULUS = ""

# For each stimulus, its areas.
AreaFile = Mapping[str, Mapping[str, Track]]


def read_area_file(path: Path, screen_px: Size | None, warn: Callable[[str], None]) -> AreaFile:
    rows, (_, *columns) = read_log(path, *_LAYOUTS)
    warn_of_unread_columns(rows, ("stimulus", "area", *columns, "time_s", "time_ms"), warn)
    # A spreadsheet saves merged cells as one that is filled and others that are empty.
    for above, row in pairwise(rows):
        if is_filled(above, "stimulus") and not row.cells.get("stimulus"):
            raise row.error(
                "stimulus is empty. Fill it in, or move the row to the top if it is for every trial."
            )
    # A row with no box takes its area off the screen.
    boxed = [row for row in rows if any(is_filled(row, column) for column in columns)]
    fractions = screen_fractions(boxed, columns, screen_px)
    if columns[0].startswith("x"):
        fractions[:, 2:] += fractions[:, :2]
    boxes = dict(zip((row.line for row in boxed), fractions.tolist(), strict=True))
    timed = [row for row in rows if is_filled(row, "time_s") or is_filled(row, "time_ms")]
    given_s = times_s(timed, "time")
    moments_s = {} if given_s is None else dict(zip((row.line for row in timed), given_s, strict=True))

    areas: dict[str, dict[str, Track]] = {}
    for row in sorted(rows, key=lambda row: moments_s.get(row.line, 0.0)):
        name, time_s = composed(row.text("area")), float(moments_s.get(row.line, 0.0))
        try:
            move = checked({"time_s": time_s, "areas": {name: boxes.get(row.line)}}, AreaMove, "{}")
        except FovealError as error:
            raise row.error(f"{error}.") from error
        stimulus = composed(row.text("stimulus")) if is_filled(row, "stimulus") else EVERY_STIMULUS
        tracks = areas.setdefault(stimulus, {})
        track = tracks.setdefault(name, Track())
        if track.times_s[-1:] == [time_s]:
            raise row.error(f"{name!r} is placed twice at {time_s:g} s. Give each place its own time_s.")
        if len(tracks) > MAX_AREAS:
            raise row.error(f"a stimulus may have at most {MAX_AREAS} areas.")
        track.add(time_s, move.areas[name])
    return areas


def entries_for(stimulus: str | None) -> tuple[str, ...]:
    """The names under which a table may list it: a picture may go by its file's name, or by that's stem."""
    name = composed(stimulus or "")
    path = PurePosixPath(name.replace("\\", "/"))
    return EVERY_STIMULUS, path.stem, path.name, name


def with_areas(trial: Trial, area_file: AreaFile) -> Trial:
    """The table's areas take the place of recorded ones of the same name."""
    added = {
        name: track for each in entries_for(trial.stimulus) for name, track in area_file.get(each, {}).items()
    }
    return replace(trial, areas={**trial.areas, **added}) if added else trial
