"""Plumbing that every folder uses, and that knows nothing of gaze."""
