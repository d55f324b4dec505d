"""The report's figures, as inline SVG whose size does not grow with the recording's length."""

import base64
import math
from collections.abc import Iterable
from html import escape

import cv2
import numpy as np

from ...common.arrays import Array
from .take import RecordingData

MAX_PATH_FIXATIONS = 200

_SCREEN_WIDTH = 960
_MAX_STIMULUS_PX = 1600
_HEAT_COLUMNS = 240
# As a share of the screen's width: about a degree on a laptop.
_HEAT_SIGMA = 0.025
_PLOT_LEFT, _PLOT_WIDTH, _TRACE_HEIGHT, _LANE_HEIGHT, _GAP = 80, 1000, 130, 14, 10
# The traces reach this share of the screen past its edges.
_OVERSCAN = 0.1
# More would hide the traces.
_MAX_MARKER_LINES = 100


def stimulus_url(picture: Array) -> str:
    """Encoded afresh, which also leaves the file's metadata behind."""
    scale = min(_MAX_STIMULUS_PX / max(picture.shape[:2]), 1)
    size_px = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return _data_url("jpeg", cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA))


def heat_map(take: RecordingData, backdrop_url: str | None) -> str:
    width, height = _screen_size(take)
    bins = max(round(_HEAT_COLUMNS * height / width), 1), _HEAT_COLUMNS
    x, y = take.points[take.valid].T
    counts = np.histogram2d(y, x, bins, [(0, 1), (0, 1)])[0]
    heat = cv2.GaussianBlur(counts, (0, 0), _HEAT_SIGMA * _HEAT_COLUMNS, borderType=cv2.BORDER_CONSTANT)
    heat /= heat.max() or 1
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_PLASMA)
    opacity = (215 * np.sqrt(np.minimum(3 * heat, 1))).astype(np.uint8)
    url = _data_url("png", np.dstack([colours, opacity]))
    layer = f'<image href="{url}" width="{width}" height="{height}" preserveAspectRatio="none"/>'
    return _screen("Heat map", take, backdrop_url, layer)


def scan_path(take: RecordingData, backdrop_url: str | None) -> str:
    width, height = _screen_size(take)
    fixations = take.fixations[:MAX_PATH_FIXATIONS]
    places = [(round(fixation.x * width), round(fixation.y * height)) for fixation in fixations]
    parts = [f'<polyline class="jumps" points="{" ".join(f"{x},{y}" for x, y in places)}"/>']
    for number, (fixation, (x, y)) in enumerate(zip(fixations, places, strict=True), 1):
        radius = np.clip(26 * math.sqrt(fixation.duration_s), 8, 45)
        when = f"At {fixation.time_s - take.start_s:.2f} s, for {fixation.duration_s:.2f} s"
        parts.append(
            f'<g class="stop"><title>{when}</title>'
            f'<circle cx="{x}" cy="{y}" r="{radius:.0f}"/><text x="{x}" y="{y}">{number}</text></g>'
        )
    return _screen("Scan path", take, backdrop_url, "".join(parts))


def timeline(take: RecordingData) -> str:
    first_s, last_s = take.times_s[0], take.times_s[-1]

    def column(times_s: Iterable[float]) -> Array:
        shares = (np.fromiter(times_s, float) - first_s) / (last_s - first_s)
        return (shares * (_PLOT_WIDTH - 1)).clip(0, _PLOT_WIDTH - 1).round().astype(int)

    parts, top, columns = [], _GAP, column(take.times_s)
    for name, values in zip(("x", "y"), take.points.T, strict=True):
        parts.append(_row(name, top, _TRACE_HEIGHT, _trace(columns, values, name)))
        top += _TRACE_HEIGHT + _GAP

    lost_s = take.times_s[~take.valid]
    spans_s = {
        "Fixations": [(event.time_s, event.time_s + event.duration_s) for event in take.fixations],
        "Blinks": [(event.time_s, event.time_s + event.duration_s) for event in take.blinks],
        "No gaze": list(zip(lost_s, lost_s + take.step_s, strict=True)),
    }
    for name, spans in spans_s.items():
        starts, ends = (column(span[side] for span in spans) for side in (0, 1))
        parts.append(_row(name, top, _LANE_HEIGHT, _lane(starts, ends)))
        top += _LANE_HEIGHT + _GAP

    # Of the markers that share a column, the last is drawn.
    by_column = dict(zip(column(marker.time_s for marker in take.markers), take.markers, strict=True))
    reach = top - _GAP if len(by_column) <= _MAX_MARKER_LINES else 0
    flags = "".join(
        f'<g class="marker"><title>{escape(marker.text)}</title><path d="M{x},0V-{reach}"/>'
        f'<rect x="{x - 1.5}" width="3" height="{_LANE_HEIGHT}"/></g>'
        for x, marker in by_column.items()
    )
    parts.append(_row("Markers", top, _LANE_HEIGHT, flags))
    top += _LANE_HEIGHT + 2 * _GAP

    ticks_s = _round_times_s(first_s - take.start_s, last_s - take.start_s)
    for tick_s, x in zip(ticks_s, column(ticks_s + take.start_s), strict=True):
        parts.append(f'<text class="tick" x="{_PLOT_LEFT + x}" y="{top}">{tick_s:g} s</text>')
    return _svg("Gaze against time", _PLOT_LEFT + _PLOT_WIDTH + 30, top + _GAP, "".join(parts))


def _trace(columns: Array, values: Array, axis: str) -> str:
    """Each column's least and greatest value, joined to the next unless gaze was lost in between."""
    heights = _height(values.clip(-_OVERSCAN, 1 + _OVERSCAN))
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    steps, pen = [], "M"
    lows, highs = np.fmin.reduceat(heights, starts), np.fmax.reduceat(heights, starts)
    for x, low, high in zip(columns[starts], lows, highs, strict=True):
        if not np.isnan(low):
            steps.append(f"{pen}{x},{low:.1f}V{high:.1f}")
        pen = "M" if np.isnan(low) else "L"
    names = ("left", "right") if axis == "x" else ("top", "bottom")
    edges = "".join(
        f'<path class="edge" d="M0,{y:.0f}H{_PLOT_WIDTH}"/>'
        f'<text class="side" x="-8" y="{y:.0f}">{name}</text>'
        for name, y in zip(names, _height(np.array([0, 1])), strict=True)
    )
    return f'{edges}<path class="trace" d="{"".join(steps)}"/>'


def _height(fractions: Array) -> Array:
    return (fractions + _OVERSCAN) / (1 + 2 * _OVERSCAN) * _TRACE_HEIGHT


def _lane(starts: Array, ends: Array) -> str:
    covered = np.zeros(_PLOT_WIDTH, int)
    for start, end in zip(starts, ends, strict=True):
        covered[start : max(end, start + 1)] = 1
    runs = np.flatnonzero(np.diff(covered, prepend=0, append=0)).reshape(-1, 2)
    outline = "".join(f"M{start},0H{end}v{_LANE_HEIGHT}H{start}z" for start, end in runs)
    return f'<path class="lane" d="{outline}"/>'


def _row(name: str, top: int, height: int, content: str) -> str:
    return (
        f'<g transform="translate({_PLOT_LEFT},{top})"><rect class="paper" width="{_PLOT_WIDTH}" '
        f'height="{height}"/><text class="name" x="-8" y="{height / 2}">{name}</text>{content}</g>'
    )


def _round_times_s(from_s: float, to_s: float) -> Array:
    """Up to ten, at steps of 1, 2 or 5 times a power of ten."""
    least_s = (to_s - from_s) / 10
    power = 10 ** math.floor(math.log10(least_s))
    step_s = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_s)
    return step_s * np.arange(math.ceil(from_s / step_s), math.floor(to_s / step_s) + 1)


def _screen_size(take: RecordingData) -> tuple[int, int]:
    return _SCREEN_WIDTH, round(_SCREEN_WIDTH * take.screen_mm[1] / take.screen_mm[0])


def _screen(name: str, take: RecordingData, backdrop_url: str | None, content: str) -> str:
    width, height = _screen_size(take)
    size = f'width="{width}" height="{height}"'
    backdrop = f'<image href="{backdrop_url}" {size}/>' if backdrop_url else ""
    return _svg(name, width, height, f'<rect class="paper" {size}/>{backdrop}{content}')


def _svg(name: str, width: int, height: int, content: str) -> str:
    return f'<svg role="img" aria-label="{name}" viewBox="0 0 {width} {height}">{content}</svg>'


def _data_url(kind: str, picture: Array) -> str:
    encoded = cv2.imencode(f".{kind}", picture)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"
