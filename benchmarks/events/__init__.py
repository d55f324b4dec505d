"""How well fixations and blinks are found."""
