"""Commands that track files, with no daemon."""
