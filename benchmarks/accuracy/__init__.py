"""Accuracy, on real and on rendered people."""
