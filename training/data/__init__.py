"""Training data: how it is found, stored, cut and batched."""
