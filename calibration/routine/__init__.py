"""The live calibration routine: what it shows, and which frames it learns from."""
