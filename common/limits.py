"""Limits that must be known before NumPy or OpenCV is loaded."""

MAX_PICTURE_PIXELS = 64_000_000
