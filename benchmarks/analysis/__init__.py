"""Tries `foveal analyse` on studies whose truth is known, and measures its time and memory."""
