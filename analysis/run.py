"""The way from a folder of recordings to a folder of results."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ..common.errors import FovealError
from ..common.files import holds_something, whole_file
from ..device.analysis.markup import signature
from ..device.offline.batch_manifest import QUALITY_TABLE
from . import tables
from .cautions import study_cautions
from .group import GroupResult, group_result
from .page import GENERATOR, write_group_page
from .study import Choices, Study, visible_files

PAGE_NAME = "index.html"
MAX_RECORDINGS = 10_000
_TABLE_NAMES = ("samples", "fixations", "trials", "participants", "looks", "findings")


@dataclass(frozen=True)
class Analysis:
    study: Study
    result: GroupResult
    cautions: list[str]


def analyse(
    folder: Path,
    output: Path,
    choices: Choices,
    *,
    by: Sequence[str] = (),
    compare: tuple[str, str] | None = None,
    stimuli: Path | None = None,
    inputs: Collection[Path] = (),
) -> Analysis:
    """Replaces an earlier analysis in `output`, and nothing else. `inputs` are not taken for recordings."""
    targets = {name: output / f"{name}.csv" for name in _TABLE_NAMES}
    taken = [path for path in (*targets.values(), output / PAGE_NAME) if holds_something(path)]
    if taken and not _holds_analysis(output):
        raise FovealError(f"{taken[0]} exists and is not from an earlier analysis. Give another --output.")
    paths, study = _recording_paths(folder, inputs), Study(folder, choices)
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        files = {name: stack.enter_context(whole_file(path, private=True)) for name, path in targets.items()}
        for path in tqdm(paths, unit="recording", disable=None, delay=1, leave=False):
            if measured := study.read(path):
                for part in tables.samples_tables(measured):
                    tables.write_rows(part, files["samples"])
                for part in tables.fixations_tables(measured):
                    tables.write_rows(part, files["fixations"])
        if not study.trials:
            raise FovealError(" ".join([f"{folder} holds no recording that can be used.", *study.unread[:3]]))
        study.exclude_participants()
        result, cautions = group_result(study.kept, choices.bin_s, by, compare), list(study_cautions(study))
        participants = tables.participants_table(study)
        tables.write_rows(tables.trials_table(study.trials), files["trials"])
        tables.write_rows(participants, files["participants"])
        tables.write_rows(result.looks, files["looks"])
        tables.write_rows(tables.findings_table(result.findings), files["findings"])
        # A full disk must show before the first file takes its place.
        for file in files.values():
            file.flush()
        write_group_page(output / PAGE_NAME, study, result, participants, cautions, stimuli or folder)
    return Analysis(study, result, cautions)


def _recording_paths(folder: Path, inputs: Collection[Path]) -> list[Path]:
    others = {path.resolve() for path in (*inputs, folder / QUALITY_TABLE)}
    paths = [
        path
        for path in visible_files(folder)
        if path.suffix.lower() == ".csv" and path.resolve() not in others
        if not (path.stem in _TABLE_NAMES and _holds_analysis(path.parent))
    ]
    if len(paths) > MAX_RECORDINGS:
        raise FovealError(f"{folder} holds more than the {MAX_RECORDINGS:,} tables that can be analysed.")
    return paths


def _holds_analysis(folder: Path) -> bool:
    mark, page = signature(GENERATOR).encode(), folder / PAGE_NAME
    if not page.is_file():
        return False
    with page.open("rb") as file:
        return file.read(len(mark)) == mark
