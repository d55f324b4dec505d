"""The check on an emulated 64-bit Arm."""
