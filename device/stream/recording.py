"""Writes the stream as a CSV, as it goes. docs/formats.md defines the format."""

import csv
import json
import os
import threading
from collections import deque
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...calibration.sample import in_released_order
from ...common.errors import FovealError, describe_unexpected
from ...common.tables import as_cell
from .messages import Gaze, Message, Notice, as_dict

FORMAT_NAME = "foveal-recording"
FORMAT_VERSION = 1
# Every recording has these.
FIRST_COLUMNS = (
    *("type", "time_s", "frame", "x", "y", "valid", "reason", "smooth_x", "smooth_y"),
    *("error_deg", "error_mm", "yaw_deg", "pitch_deg", "head_x_mm", "head_y_mm", "head_z_mm"),
    *("openness", "duration_s", "text"),
)
COLUMNS = in_released_order(FIRST_COLUMNS, (field.name for field in fields(Gaze)))

_WRITE_EVERY_S = 0.25
# Most of an hour of a camera. A disk that is further behind must not take all the memory.
_MAX_WAITING_MESSAGES = 100_000
_NOTICES_LEFT_OUT = ("seating", "cancel")


def start_notice(time_s: float, time_unix_s: float | None) -> Notice:
    """A recording's first row. The times are of one moment, whose date a video file does not tell."""
    times = {"time_s": time_s, "time_unix_s": time_unix_s}
    return Notice(
        "recording",
        {"format": FORMAT_NAME, "version": FORMAT_VERSION, **times, "foveal_version": version("foveal")},
    )


def end_notice(time_s: float) -> Notice:
    """Its last row, which tells a recording that was stopped from one that was cut off."""
    return Notice("end", {"time_s": time_s})


class RecordingFile:
    """A new file, for its owner alone. Writing and closing may raise OSError."""

    def __init__(self, path: Path) -> None:
        try:
            descriptor = _create_with_header(path)
        except FileExistsError:
            raise FovealError(
                f"{path} exists, and a recording never overwrites. Choose another name."
            ) from None
        except OSError as error:
            raise FovealError(f"Cannot write {path}: {error.strerror}.") from error
        self._file = os.fdopen(descriptor, "w", encoding="utf-8", newline="")
        self._writer = csv.DictWriter(self._file, COLUMNS, extrasaction="ignore", lineterminator="\n")

    def write(self, message: Message) -> None:
        if row := _as_row(message):
            self._writer.writerow(row)

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        with self._file:
            self._file.flush()
            os.fsync(self._file.fileno())


class Recorder:
    """Writes on a thread of its own, so that a slow card never holds up a live stream.

    Attributes:
        problem: Why writing has stopped, if it has. What was written until then is kept.
    """

    def __init__(self, path: Path, start: Notice) -> None:
        self.path = path
        self.problem: str | None = None
        self._file = RecordingFile(path)
        self._waiting = deque[Message]([start])
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._write, name="recorder", daemon=True)
        self._thread.start()

    def add(self, message: Message) -> None:
        if self.problem is None:
            self._waiting.append(message)
            if len(self._waiting) == _MAX_WAITING_MESSAGES:
                self._stop("the disk does not keep up")

    def status(self) -> dict[str, Any]:
        return {"path": str(self.path), "problem": self.problem}

    def close(self, timeout_s: float) -> None:
        self._closing.set()
        self._thread.join(timeout_s)
        if self._thread.is_alive() and self.problem is None:
            self.problem = f"The end of {self.path} may be missing: the disk has not yet taken it."

    def _stop(self, because: str | None) -> None:
        self.problem = f"Recording to {self.path} has stopped: {because}."
        self._closing.set()

    def _write(self) -> None:
        try:
            try:
                while not self._closing.is_set() or self._waiting:
                    while self._waiting:
                        self._file.write(self._waiting.popleft())
                    self._file.flush()
                    self._closing.wait(_WRITE_EVERY_S)
            finally:
                self._file.close()
        except OSError as error:
            self._stop(error.strerror)
        except Exception as error:  # Nobody waits for this thread, so nobody else would hear of it.
            self._stop(f"it met {describe_unexpected(error)}")


def _create_with_header(path: Path) -> int:
    """Writing at once shows a full disk before anyone relies on the recording."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600)
    try:
        os.write(descriptor, f"{','.join(COLUMNS)}\n".encode())
    except OSError:
        os.close(descriptor)
        path.unlink()
        raise
    return descriptor


def _as_row(message: Message) -> dict[str, Any] | None:
    if isinstance(message, Notice):
        if message.type in _NOTICES_LEFT_OUT:
            return None
        time_s = round(message.body["time_s"], 6)
        return {"type": message.type, "time_s": time_s, "text": json.dumps(message.body)}
    row = as_dict(message)
    if not row.get("ended", True):
        return None
    if "text" in row:
        # A marker's own leading apostrophe is doubled, so that the reader can always drop one.
        row["text"] = f"'{row['text']}" if row["text"].startswith("'") else as_cell(row["text"])
    return {
        name: round(value, 6) if isinstance(value, float) else as_number(value) for name, value in row.items()
    }


def as_number(value: object) -> object:
    """Tables hold true and false as 1 and 0."""
    return int(value) if isinstance(value, bool) else value
