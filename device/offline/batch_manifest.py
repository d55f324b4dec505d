"""The manifest of a batch of videos, and its trial logs.

docs/inputs.md gives the columns.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...calibration.geometry import Setup
from ...common.checking import checked
from ...common.errors import FovealError
from ...common.names import listed, plain_name
from ...common.plane import Size, parse_size
from ...common.tables import Row, read_table
from ..stream.trials import TrialEnd, TrialStart
from .log_columns import is_filled, order_in_time, own_rows, read_log, times_s, warn_of_unread_columns

QUALITY_TABLE = "quality.csv"
MAX_PARTICIPANTS = 10_000
MAX_LOGGED_TRIALS = 10_000
_YES_OR_NO = {"1": True, "yes": True, "true": True, "0": False, "no": False, "false": False}
_REQUIRED_COLUMNS = ("participant", "video", "dots")
_OPTIONAL_COLUMNS = (
    *("task_video", "trials", "screen_px", "screen_mm", "rotate", "eye", "flip", "mirrored"),
    *("delay_s", "delay_ms", "trial_offset_s", "trial_offset_ms"),
)
_TIME_COLUMNS = (("start_s", "end_s"), ("start_ms", "end_ms"))


@dataclass(frozen=True)
class Recipe:
    """How a participant's video is to be read. Flags give it for everyone, and a row may change it.

    Attributes:
        setup: The fields of `Setup` that are known.
        network: The `model` and `backend` of a `Tracker`.
    """

    setup: Mapping[str, Any] = field(default_factory=dict)
    network: Mapping[str, Any] = field(default_factory=dict)
    screen_px: Size | None = None
    rotate: int = 0
    flip: bool | None = None
    eye: str | None = None
    delay_s: float | None = None
    trial_offset_s: float | None = None


@dataclass(frozen=True)
class Job:
    """`task_video` is what is tracked, once `video` and its `dots` have given a profile."""

    participant: str
    video: Path
    dots: Path
    task_video: Path
    trials: Path | None
    recipe: Recipe


def read_manifest(path: Path, recipe: Recipe, warn: Callable[[str], None]) -> dict[str, Job | FovealError]:
    """By participant. What is wrong with one row does not hold up the others."""
    rows = read_table(path, _REQUIRED_COLUMNS)
    if len(rows) > MAX_PARTICIPANTS:
        raise FovealError(f"{path} has more than the {MAX_PARTICIPANTS:,} participants that a manifest may.")
    jobs: dict[str, Job | FovealError] = {}
    # Each has files of their name, and many disks ignore its case.
    lines = {Path(QUALITY_TABLE).stem: "the table of results"}
    for row in rows:
        name = _with_line(row, plain_name, row.text("participant"), "a participant")
        if name.casefold() in lines:
            raise row.error(f"{name!r} is also the name of {lines[name.casefold()]}.")
        lines[name.casefold()] = f"the participant on line {row.line}"
        try:
            jobs[name] = _job(name, row, recipe)
        except FovealError as error:
            jobs[name] = error
    warn_of_unread_columns(rows, (*_REQUIRED_COLUMNS, *_OPTIONAL_COLUMNS), warn)
    _warn_of_shared_videos([job for job in jobs.values() if isinstance(job, Job)], warn)
    return jobs


def _warn_of_shared_videos(jobs: list[Job], warn: Callable[[str], None]) -> None:
    """A row that was copied may have been only half changed."""
    counts = Counter(job.task_video.resolve() for job in jobs)
    if names := [job.participant for job in jobs if counts[job.task_video.resolve()] > 1]:
        warn(f"These participants have the same video as another: {listed(names)}.")


def _job(name: str, row: Row, recipe: Recipe) -> Job:
    video, given = row.existing_file("video"), {column for column in row.cells if is_filled(row, column)}
    task_video, trials = (
        row.existing_file(each) if each in given else None for each in ("task_video", "trials")
    )
    changes: dict[str, Any] = {
        f"{stem}_s": values_s.item()
        for stem in ("delay", "trial_offset")
        if (values_s := times_s([row], stem)) is not None
    }
    if "screen_px" in given:
        changes["screen_px"] = _size(row, "screen_px")
    if "screen_mm" in given:
        changes["setup"] = {
            **recipe.setup,
            "screen_mm": _with_line(row, Setup, _size(row, "screen_mm")).screen_mm,
        }
    if "rotate" in given:
        changes["rotate"] = int(row.number("rotate"))
    if "eye" in given:
        changes["eye"] = row.text("eye").casefold()
    for column in given & {"flip", "mirrored"}:
        if (flip := _YES_OR_NO.get(row.text(column).casefold())) is None:
            raise row.error(f"{column} is {row.text(column)!r}, but must be yes or no.")
        changes["flip"] = flip
    return Job(
        name, video, row.existing_file("dots"), task_video or video, trials, replace(recipe, **changes)
    )


def _size(row: Row, column: str) -> Size:
    with suppress(ValueError):
        width, height = parse_size(row.text(column))
        if 10 <= width <= 1e5 and 10 <= height <= 1e5:
            return width, height
    raise row.error(f"{column} is {row.text(column)!r}, which is not a size such as 1920x1080.")


def read_trial_log(path: Path, participant: str) -> list[tuple[TrialStart, TrialEnd]]:
    """On the log's own clock. Each other column is a condition, whose codes stay text."""
    rows, time_columns = read_log(path, *_TIME_COLUMNS)
    rows = own_rows(rows, participant)
    if len(rows) > MAX_LOGGED_TRIALS:
        raise FovealError(f"{path} has more than the {MAX_LOGGED_TRIALS:,} trials that a log may.")
    starts_s, ends_s = times_s(rows, "start"), times_s(rows, "end")
    if starts_s is None or ends_s is None:
        raise rows[0].error(f"{' or '.join(time_columns)} is empty.")
    trials = []
    for row, start_s, end_s in zip(rows, starts_s.tolist(), ends_s.tolist(), strict=True):
        if end_s <= start_s:
            raise row.error("a trial must end after its start.")
        codes = {name: row.text(name) for name, cell in row.cells.items() if name and cell}
        stimulus = codes.pop("stimulus", None)
        conditions = {
            name: code for name, code in codes.items() if name not in (*time_columns, "participant")
        }
        fields = {
            "time_s": start_s,
            "participant": participant,
            "conditions": conditions,
            "stimulus": stimulus,
        }
        trials.append((_with_line(row, checked, fields, TrialStart, "{}"), TrialEnd(end_s)))
    return [trials[index] for index in order_in_time(rows, starts_s, ends_s, "trial")]


def _with_line(row: Row, check: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return check(*arguments)
    except FovealError as error:
        raise row.error(f"{error}.") from error
