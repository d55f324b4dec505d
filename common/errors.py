"""The errors that Foveal raises on purpose."""

import sys


class FovealError(Exception):
    """Something that the user can put right. The message is one line that names the cause."""


def how_to_install(extra: str) -> str:
    # This Python's pip keeps the Foveal that it has, from a clone, a wheel or a URL, and adds only the extra.
    return f'Run: {sys.executable} -m pip install --prefer-binary "foveal[{extra}]"'


def describe_unexpected(error: BaseException) -> str:
    """For someone who cannot see the traceback in the log."""
    return f"an unexpected error ({type(error).__name__}: {' '.join(str(error).split()):.200})"
