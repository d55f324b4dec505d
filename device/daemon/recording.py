"""Reading a recording, under the import that the manual gives."""

from ..stream.recording_reader import read_recording

__all__ = ["read_recording"]
