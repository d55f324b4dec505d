"""Names that users give to things."""

import re
import unicodedata
from collections.abc import Iterable

from .errors import FovealError

_NAME = re.compile(r"\w[\w .-]{0,63}")
_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")
_MAX_LISTED = 8


def composed(name: str) -> str:
    """A Mac stores "é" as two characters and others as one, and nobody can see which."""
    return unicodedata.normalize("NFC", name)


def plain_name(name: str, of_what: str) -> str:
    """The name, if it can only mean a file in the folder that it is joined to."""
    name = composed(name)
    # The vowels of Hindi and Thai are marks, which \w does not match.
    letters = ("a" if unicodedata.category(each).startswith("M") else each for each in name[1:])
    if not _NAME.fullmatch(name[:1] + "".join(letters)):
        raise FovealError(
            f"{name!r:.80} cannot name {of_what}: use up to 64 letters, digits, spaces, dots and dashes"
        )
    return name


def look_alikes(names: Iterable[str]) -> list[list[str]]:
    """Groups that differ only as typists and spreadsheets make a name differ, such as P01, p1 and "p01 "."""
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        words = unicodedata.normalize("NFKC", name).casefold().replace(",", ".").split()
        groups.setdefault(_LEADING_ZEROS.sub("", " ".join(words).rstrip(".") or name), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def listed(names: Iterable[str]) -> str:
    """For a message, which must stay short."""
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more
