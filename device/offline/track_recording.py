"""A recording of a tracked source, in the source's own time, as the daemon would have made it."""

import time
from pathlib import Path
from typing import Any, Self

from ...calibration.sample import Sample
from ...common.errors import FovealError
from ..sources import Frame, Source
from ..stream.messages import Message, Notice
from ..stream.pipeline import Pipeline
from ..stream.recording import RecordingFile, end_notice, start_notice


class TrackRecording:
    """Use it in a `with` block. If that ends in an error, the file is removed."""

    def __init__(self, path: Path, source: Source, screen_mm: tuple[float, float]) -> None:
        self._path, self._source, self._file = path, source, RecordingFile(path)
        self._pipeline = Pipeline(screen_mm)
        self._status: dict[str, Any] | None = None
        self._time_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            try:
                self._file.close()
            finally:
                self._path.unlink()
            return
        self._write([*self._pipeline.finish(), end_notice(self._time_s)])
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
            frame_px = None if frame.image is None else frame.image.shape[1::-1]
            camera = {"name": source.name, "frame_px": frame_px, "nominal_rate_hz": source.rate_hz}
            self._write([Notice("status", {"time_s": frame.time_s, "camera": camera, **status})])
        self._write(self._pipeline.add(sample, frame.time_s, number))

    def _write(self, messages: list[Message]) -> None:
        try:
            for message in messages:
                self._file.write(message)
            if self._source.live:
                self._file.flush()
        except OSError as error:
            raise FovealError(f"Cannot write {self._path}: {error.strerror}.") from error
