"""A recording of a tracked source, in the source's own time, as the daemon would have made it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from ...calibration.sample import Sample
from ...common.errors import FovealError
from ..sources import Frame, Source
from ..stream.messages import Message, Notice
from ..stream.pipeline import Pipeline
from ..stream.recording import RecordingFile, end_notice, start_notice


class TrackRecording:
    """Use it in a `with` block, and `finish` it there. If an error comes first, the file is removed."""

    def __init__(self, path: Path, source: Source, screen_mm: tuple[float, float]) -> None:
        self._path, self._source, self._file = path, source, RecordingFile(path)
        self._pipeline = Pipeline(screen_mm)
        self._status: dict[str, Any] | None = None
        self._time_s, self._finished = 0.0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with suppress(OSError, ValueError):  # `finish` has closed it, or has said why it could not.
            self._file.close()
        if kind is not None and not self._finished:
            self._path.unlink()

    def finish(self) -> None:
        self._finished = True
        self._write([*self._pipeline.finish(), end_notice(self._time_s)])
        with self._failure_named():
            self._file.close()

    def add(self, number: int, frame: Frame, sample: Sample, status: dict[str, Any]) -> None:
        """`status` is from `tracking_status`, and is written whenever it changes."""
        if frame.time_s is None:
            raise FovealError(
                "A recording needs times, and stills have none. List them in a CSV with a time_s column."
            )
        self._time_s, source = frame.time_s, self._source
        if self._status is None:
            self._write([start_notice(frame.time_s, time.time() if source.live else None)])
        if status != self._status:
            self._status = status
            frame_px = None if frame.pixels is None else frame.pixels.shape[1::-1]
            camera = {"name": source.name, "frame_px": frame_px, "nominal_rate_hz": source.rate_hz}
            self._write([Notice("status", {"time_s": frame.time_s, "camera": camera, **status})])
        self._write(self._pipeline.add(sample, frame.time_s, number))

    def _write(self, messages: list[Message]) -> None:
        with self._failure_named():
            for message in messages:
                self._file.write(message)
            # At once, so that a frame is counted only when the file has it.
            self._file.flush()

    @contextmanager
    def _failure_named(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FovealError(f"Cannot write {self._path}: {error.strerror}.") from error
