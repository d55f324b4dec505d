"""Gazepoint's Open Gaze API, as PsychoPy and PyGaze speak it. docs/open-gaze.md is its manual."""
