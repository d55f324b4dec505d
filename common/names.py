"""Names that users give to things that are kept as files."""

import re

from .errors import FovealError

_NAME = re.compile(r"\w[\w .-]{0,63}")


def plain_name(name: object, of_what: str) -> str:
    """The name, if it can only mean a file in the folder that it is joined to."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise FovealError(
            f"{name!r:.80} cannot name {of_what}: use up to 64 letters, digits, spaces, dots and dashes"
        )
    return name
