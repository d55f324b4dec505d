"""The time and memory that tracking takes."""
