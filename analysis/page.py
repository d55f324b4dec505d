"""The group's result as one page, which has no script and needs no other file."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path, PurePosixPath

import polars as pl

from ..common.errors import FovealError
from ..common.names import composed
from ..device.analysis import figures
from ..device.analysis.markup import degrees, round_times_s, svg, table, warning_boxes, write_page
from .group import ALL_TRIALS, Finding, GroupResult, count_of_tests
from .heat import MAX_HEAT_MAPS
from .inference import ALPHA, MIN_PARTICIPANTS, participants_for_a_cluster
from .study import Study, visible_files

GENERATOR = "foveal analyse"

_TEMPLATE_PATH = Path(__file__).with_name("group.html")
# Okabe and Ito's, which people with any kind of colour vision can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 12, 490, 260
_STIMULUS_PX = 900


def write_group_page(
    output: Path,
    study: Study,
    result: GroupResult,
    participants: pl.DataFrame,
    cautions: list[str],
    stimuli: Path,
) -> None:
    maps, unfound = _heat_maps(study, stimuli)
    notes = [f"No picture was found for {', '.join(unfound)}. Give their folder with --stimuli."] * bool(
        unfound
    )
    if study.heat.left_out:
        notes.append(
            f"Only the first {MAX_HEAT_MAPS} are drawn, which leaves out {study.heat.left_out:,} trials."
        )
    excluded = Counter(trial.exclusion for trial in study.trials)
    rules = [(name, text, f"{excluded[name]:,}") for name, text in study.choices.rules.stated().items()]
    unread = table(("Files that were not used",), [(each,) for each in study.unread])
    write_page(
        output,
        GENERATOR,
        study.folder.resolve().name,
        _TEMPLATE_PATH,
        summary=escape(summary(study)),
        warnings=warning_boxes(cautions),
        findings="".join(f'<p class="finding">{escape(line)}</p>' for line in sentences(result)),
        legend="".join(
            f'<span><i style="background: {colour}"></i>{escape(area)}</span>'
            for area, colour in zip(result.areas, _COLOURS, strict=False)
        ),
        courses="".join(_course(result, group) for group in result.groups),
        heat_maps=maps,
        maps_note=escape(" ".join(notes)),
        participants=_participants(participants),
        rules=table(("Rule", "A trial is left out if", "Trials"), rules),
        unread=f'<section id="unread" class="words">{unread}</section>' if study.unread else "",
    )


def summary(study: Study) -> str:
    everyone, kept = list(study.by_participant()), study.kept
    remaining = {trial.participant for trial in kept}
    excluded = [name for name in everyone if name not in remaining]
    choices, until = (
        study.choices,
        f"{study.choices.to_s:g} s" if study.choices.to_s < math.inf else "its end",
    )
    windowed = choices.from_s or choices.to_s < math.inf
    return (
        f"Kept {len(remaining)} of {len(everyone)} participants, "
        f"and {len(kept):,} of {len(study.trials):,} trials."
        + (f" Excluded: {', '.join(excluded)}." if excluded else "")
        + (f" Dwell and loss are from {choices.from_s:g} s after each onset to {until}." if windowed else "")
    )


def sentences(result: GroupResult) -> Iterator[str]:
    if result.compared is None:
        yield "Nothing was tested. Name two areas with --compare."
    elif not result.findings:
        yield f"Nothing was tested, as fewer than {MIN_PARTICIPANTS} participants looked at the two areas."
    for group in dict.fromkeys(finding.group for finding in result.findings):
        own = [finding for finding in result.findings if finding.group == group]
        no_time = [_no_onset(own[-1], result)] if own[-1].measure == "preference" else []
        yield " ".join(
            [f"{group.capitalize() if group == ALL_TRIALS else group}.", *map(_sentence, own), *no_time]
        )


def _no_onset(preference: Finding, result: GroupResult) -> str:
    needed = participants_for_a_cluster(count_of_tests(preference.group, result.groups))
    if preference.estimate.participants < needed:
        return f"Finding when they differ takes at least {needed} participants."
    return "There is no time at which they clearly differ."


def _sentence(finding: Finding) -> str:
    each, area, other = finding.estimate, finding.area, finding.other_area
    tested = "" if each.p is None else ", p < 0.001" if each.p < 0.001 else f", p = {each.p:.3f}"
    shares = f"{each.value:.0%} (95% interval {each.low:.0%} to {each.high:.0%}{tested})"
    verdict = "A" if each.p is not None and each.p < ALPHA else "No clear"
    match finding.measure:
        case "preference":
            return f"{verdict} preference: of the dwell on {area} or {other}, {area} had {shares}."
        case "onset_s":
            interval = f"{each.low:.2f} to {each.high:.2f} s{tested}"
            return f"The lead of {area} begins at {each.value:.2f} s ({interval})."
        case "preference_after_onset":
            return f"From then to {(finding.span_s or (0, 0))[1]:.2f} s, it had {shares}."
    points = f"{100 * each.value:+.0f} points ({100 * each.low:+.0f} to {100 * each.high:+.0f}{tested})"
    return f"{verdict} difference in the share of {area}: {points}."


def _course(result: GroupResult, group: str) -> str:
    curves = result.curves.filter(pl.col("group") == group)
    if curves.is_empty():
        return ""
    times_s = curves["time_s"].to_numpy()
    end_s = float(times_s.max() + times_s.min())

    def path(times_s: Sequence[float], shares: Sequence[float]) -> str:
        return " ".join(
            f"{_WIDTH * t / end_s:.1f},{_HEIGHT * (1 - s):.1f}" for t, s in zip(times_s, shares, strict=True)
        )

    parts = [
        f'<path class="grid" d="M0,{y:g}H{_WIDTH}"/><text class="side" x="-6" y="{y:g}">{share:.0%}</text>'
        for share in (0, 0.25, 0.5, 0.75, 1)
        for y in [_HEIGHT * (1 - share)]
    ]
    for tick_s in round_times_s(0, end_s, 7):
        parts.append(
            f'<text class="tick" x="{_WIDTH * tick_s / end_s:.0f}" y="{_HEIGHT + 22}">{tick_s:g} s</text>'
        )
    for area, colour in zip(result.areas, _COLOURS, strict=False):
        curve = curves.filter(pl.col("area") == area)
        at_s, low, high = (curve.drop_nulls()[name].to_list() for name in ("time_s", "low", "high"))
        parts.append(
            f'<polygon class="band" fill="{colour}" points="{path(at_s + at_s[::-1], low + high[::-1])}"/>'
        )
        line = path(curve["time_s"].to_list(), curve["share"].to_list())
        parts.append(f'<polyline class="curve" stroke="{colour}" points="{line}"/>')
    for each in result.findings:
        if (each.group, each.measure) == (group, "onset_s") and each.span_s:
            left, right = (_WIDTH * time_s / end_s for time_s in each.span_s)
            parts.append(f'<path class="found" d="M{left:.1f},{_HEIGHT + 2}H{right:.1f}v5H{left:.1f}z"/>')
            parts.append(f'<path class="onset" d="M{left:.1f},0V{_HEIGHT}"/>')
    content = f'<g transform="translate({_LEFT},{_TOP})">{"".join(parts)}</g>'
    drawn = svg(f"Looks over time, {group}", _LEFT + _WIDTH + 28, _TOP + _HEIGHT + 36, content)
    count = len({trial.participant for trial in result.groups[group]})
    return f"<figure><figcaption>{escape(group)} (participants: {count})</figcaption>{drawn}</figure>"


def _heat_maps(study: Study, stimuli: Path) -> tuple[str, list[str]]:
    """Also gives the stimuli that have no picture."""
    kept = {trial.participant for trial in study.kept}
    files = [path for path in visible_files(stimuli) if path.suffix.lower() not in (".csv", ".foveal")]
    urls = {heat.stimulus: _picture_url(heat.stimulus or "", files) for heat in study.heat.heats}
    parts = []
    for heat in sorted(study.heat.heats, key=lambda heat: heat.stimulus or ""):
        counts, count = heat.of_group(kept)
        if count:
            name, scene = (
                heat.stimulus or "The screen",
                figures.Scene(heat.size_mm, urls[heat.stimulus], areas=heat.areas),
            )
            caption = f"<figcaption>{escape(name)} (participants: {count})</figcaption>"
            parts.append(
                f"<figure>{caption}{figures.heat_map(counts, scene, f'Heat map of {name}')}</figure>"
            )
    return "".join(parts), [name for name, url in urls.items() if name and not url]


def _picture_url(stimulus: str, files: Sequence[Path]) -> str | None:
    """A recording may be anyone's, so its names only choose among these files."""
    wanted = PurePosixPath(composed(stimulus).replace("\\", "/"))
    named = [path for path in files if wanted.name in map(composed, (path.name, path.stem))]
    # Folders of stimuli often hold the same names.
    if len(named) > 1 and wanted.parent.name:
        named = [path for path in named if composed(path.parent.name) == wanted.parent.name]
    for path in named:
        with suppress(FovealError):
            return figures.stimulus_url(path, _STIMULUS_PX)
    return None


def _participants(participants: pl.DataFrame) -> str:
    rows = [
        (
            row["participant"],
            "Excluded" if row["excluded"] else "Kept",
            f"{row['trials_kept']} of {row['trials']}",
            row["exclusions"] or "",
            f"{row['loss']:.0%}",
            degrees(row["error_deg"]),
            row["profile"],
        )
        for row in participants.sort("excluded", descending=True, maintain_order=True).iter_rows(named=True)
    ]
    return table(
        ("Participant", "Verdict", "Trials kept", "Left out by", "Loss", "Largest error", "Profile"), rows
    )
