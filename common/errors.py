"""The errors that Foveal raises on purpose."""


class FovealError(Exception):
    """Something that the user can put right. The message is one line that names the cause."""


def how_to_install(extra: str) -> str:
    # Without -e, pip would swap the install that `make` made for a copy, which no longer follows the clone.
    return f'In your clone of Foveal, run: pip install -e ".[{extra}]" --prefer-binary'


def describe_unexpected(error: BaseException) -> str:
    """For someone who cannot see the traceback in the log."""
    return f"an unexpected error ({type(error).__name__}: {' '.join(str(error).split()):.200})"
