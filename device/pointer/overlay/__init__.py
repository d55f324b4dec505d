"""Draws the pointer's scene over the desktop, and lets all input through."""
