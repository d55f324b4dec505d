"""Gaze against time, as inline SVG whose size does not grow with the recording's length."""

from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Array
from .markup import round_times_s, shortened, svg
from .take import RecordingData

_LEFT, _WIDTH, _RIGHT, _TRACE_HEIGHT, _LANE_HEIGHT, _GAP = 80, 1000, 30, 130, 14, 10
# The traces reach this share of the screen past its edges.
_OVERSCAN = 0.1
# More would hide the traces.
_MAX_MARKER_LINES = 100
_CHARACTER_WIDTH = 7
_MAX_LABEL_CHARACTERS, _MIN_LABEL_CHARACTERS = 30, 4


def timeline(take: RecordingData) -> str:
    def column(times_s: ArrayLike) -> Array:
        shares = (np.asarray(times_s, float) - take.from_s) / take.duration_s
        return (shares * _WIDTH).clip(0, _WIDTH - 1).astype(np.int32)

    parts, top, columns = [], _GAP, column(take.times_s)
    lost_s = _spans_without_gaze_s(take)
    # No line may lead to these samples.
    after_loss = np.searchsorted(take.times_s, lost_s[:, 1]).clip(max=len(columns) - 1)
    for name, values in zip(("x", "y"), take.points.T, strict=True):
        parts.append(_row(name, top, _TRACE_HEIGHT, _trace(columns, values, set(columns[after_loss]), name)))
        top += _TRACE_HEIGHT + _GAP

    spans_s = {
        "Fixations": [(event.time_s, event.time_s + event.duration_s) for event in take.fixations],
        "Blinks": [(event.time_s, event.time_s + event.duration_s) for event in take.blinks],
        "No gaze": lost_s,
    }
    for name, spans in spans_s.items():
        parts.append(_row(name, top, _LANE_HEIGHT, _lane(column(spans).reshape(-1, 2))))
        top += _LANE_HEIGHT + _GAP

    lanes = {
        "Trials": [
            (trial.onset_s, f"{trial.number} {trial.stimulus or ''}".strip()) for trial in take.trials
        ],
        "Markers": [(marker.time_s, marker.text) for marker in take.markers],
    }
    for name, labels in lanes.items():
        if labels or name == "Markers":
            flags = _flags(column([time_s for time_s, _ in labels]), [text for _, text in labels], top - _GAP)
            parts.append(_row(name, top, _LANE_HEIGHT, flags))
            top += _LANE_HEIGHT + _GAP

    ticks_s = round_times_s(take.from_s - take.start_s, take.to_s - take.start_s)
    for tick_s, x in zip(ticks_s, column(ticks_s + take.start_s), strict=True):
        parts.append(f'<text class="tick" x="{_LEFT + x}" y="{top + _GAP}">{tick_s:.9g} s</text>')
    return svg("Gaze against time", _LEFT + _WIDTH + _RIGHT, top + 2 * _GAP, "".join(parts))


def _spans_without_gaze_s(take: RecordingData) -> Array:
    """A row of start and end for each, whether the samples were invalid or never came."""
    from_s, until_s = (times_s[take.valid] for times_s in take.stands_s)
    known_until_s, next_s = np.append(take.from_s, until_s), np.append(from_s, take.to_s)
    lost = next_s - known_until_s > take.step_s / 4
    return np.column_stack([known_until_s[lost], next_s[lost]])


def _trace(columns: Array, values: Array, unjoined: set[int], axis: str) -> str:
    """Each column's least and greatest value, joined to the last column's unless gaze was lost between."""
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    lows, highs = (
        _height(extreme.reduceat(values, starts).clip(-_OVERSCAN, 1 + _OVERSCAN))
        for extreme in (np.fmin, np.fmax)
    )
    steps, last_x = [], None
    for x, low, high in zip(columns[starts].tolist(), lows, highs, strict=True):
        if not np.isnan(low):
            joined = last_x is not None and (x not in unjoined or x == last_x + 1)
            steps.append(f"{'L' if joined else 'M'}{x},{low:.1f}V{high:.1f}")
            last_x = x
    names = ("left", "right") if axis == "x" else ("top", "bottom")
    edges = "".join(
        f'<path class="edge" d="M0,{y:.0f}H{_WIDTH}"/><text class="side" x="-8" y="{y:.0f}">{name}</text>'
        for name, y in zip(names, _height(np.array([0, 1])), strict=True)
    )
    return f'{edges}<path class="trace" d="{"".join(steps)}"/>'


def _height(fractions: Array) -> Array:
    return (fractions + _OVERSCAN) / (1 + 2 * _OVERSCAN) * _TRACE_HEIGHT


def _lane(spans: Array) -> str:
    covered = np.zeros(_WIDTH, int)
    for start, end in np.unique(spans, axis=0):
        covered[start : max(end, start + 1)] = 1
    runs = np.flatnonzero(np.diff(covered, prepend=0, append=0)).reshape(-1, 2)
    outline = "".join(f"M{start},0H{end}v{_LANE_HEIGHT}H{start}z" for start, end in runs)
    return f'<path class="lane" d="{outline}"/>'


def _flags(columns: Array, texts: Sequence[str], reach: int) -> str:
    """Of those that share a column, the last is drawn. Each has as much of its text as there is room for."""
    by_column = dict(sorted(dict(zip(columns.tolist(), texts, strict=True)).items()))
    line = f"V-{reach}" if len(by_column) <= _MAX_MARKER_LINES else ""
    parts = []
    for (x, text), next_x in zip(by_column.items(), [*list(by_column)[1:], _WIDTH + _RIGHT], strict=False):
        room = min((next_x - x - 6) // _CHARACTER_WIDTH, _MAX_LABEL_CHARACTERS)
        shown = shortened(text, room) if room >= min(_MIN_LABEL_CHARACTERS, len(text)) else ""
        label = f'<text x="{x + 5}" y="{_LANE_HEIGHT / 2}">{escape(shown)}</text>' if shown else ""
        parts.append(
            f'<g class="marker"><title>{escape(shortened(text, 200))}</title><path d="M{x},0{line}"/>'
            f'<rect x="{x - 1.5}" width="3" height="{_LANE_HEIGHT}"/>{label}</g>'
        )
    return "".join(parts)


def _row(name: str, top: int, height: int, content: str) -> str:
    return (
        f'<g transform="translate({_LEFT},{top})"><rect class="paper" width="{_WIDTH}" '
        f'height="{height}"/><text class="name" x="-8" y="{height / 2}">{name}</text>{content}</g>'
    )
