"""Gazepoint's Open Gaze API, as PsychoPy and PyGaze speak it. docs/other-programs.md is its manual."""
