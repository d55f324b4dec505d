"""Pieces of a page that has no script and needs no other file. Text that goes in stays text."""

import base64
import math
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

import cv2
import numpy as np

from ...common.arrays import Array
from ...common.files import check_replaces_own_kind, whole_file

_FRAME_PATH = Path(__file__).with_name("page.html")


def signature(generator: str) -> str:
    """What a page starts with, by which a later one knows that it may take its place."""
    return f'<!doctype html>\n<meta name="generator" content="{generator}">'


def write_page(output: Path, generator: str, title: str, body_path: Path, **markup: str) -> None:
    """Fills in the template at `body_path`. It replaces an earlier page of its kind, and no other file."""
    check_replaces_own_kind(output, signature(generator))
    frame, body = (Template(path.read_text(encoding="utf-8")) for path in (_FRAME_PATH, body_path))
    page = frame.substitute(signature=signature(generator), title=escape(title), body=body.substitute(markup))
    # As private as a recording.
    with whole_file(output, private=True) as file:
        file.write(page.encode(errors="replace"))


def warning_boxes(warnings: Iterable[str]) -> str:
    return "".join(f'<p class="warning">{escape(warning)}</p>' for warning in warnings)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    return f"<table>{line('th', headings)}{''.join(line('td', row) for row in rows)}</table>"


def degrees(value: float | None, unit: str = "°") -> str:
    return "not known" if value is None else f"{value:.2f}{unit}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}\N{HORIZONTAL ELLIPSIS}"


def svg(name: str, width: float, height: float, content: str) -> str:
    return f'<svg role="img" aria-label="{escape(name)}" viewBox="0 0 {width:g} {height:g}">{content}</svg>'


def data_url(kind: str, picture: Array) -> str:
    encoded = cv2.imencode(f".{kind}", picture)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"


def round_times_s(from_s: float, to_s: float, count: int = 10) -> Array:
    """Up to about `count`, at steps of 1, 2 or 5 times a power of ten."""
    least_s = (to_s - from_s) / count
    power = 10 ** math.floor(math.log10(least_s))
    step_s = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_s)
    return step_s * np.arange(math.ceil(from_s / step_s), math.floor(to_s / step_s) + 1)
