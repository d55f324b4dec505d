"""The wire format: one self-closing XML element a line.

Clients paste a marker into its element unescaped, so an XML parser would refuse `a < b` and lose it.
"""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass

Attributes = Mapping[str, object]

_REQUEST = re.compile(r'<(GET|SET)\s+ID="(\w{1,64})"(.*)/>', re.ASCII)
# A value ends at the quote that is followed by another attribute, or by nothing. One that never ends
# takes the rest of the line, or the search would start again from each name inside it.
_ATTRIBUTE = re.compile(r'\b([A-Z_]{1,32})="(.*?)(?:(")(?=\s*[A-Z_]{1,32}="|\s*$)|$)')
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
# Besides XML's own: PsychoPy splits at spaces and "=", and PyGaze may decode half of a character.
_TO_ESCAPE = re.compile(r'[^!-~]|[&<>"=]')


@dataclass(frozen=True)
class Request:
    sets: bool
    name: str
    attributes: dict[str, str]


def parse_request(line: bytes) -> Request | None:
    match = _REQUEST.fullmatch(line.decode(errors="replace").strip())
    if match is None:
        return None
    attributes = {
        name: _REFERENCE.sub(lambda reference: html.unescape(reference[0]), value)
        for name, value, closing_quote in _ATTRIBUTE.findall(match[3])
        if closing_quote
    }
    return Request(match[1] == "SET", match[2], attributes)


def format_element(tag: str, attributes: Attributes) -> bytes:
    pairs = " ".join(f'{name}="{_as_text(value)}"' for name, value in attributes.items())
    return f"<{tag} {pairs} />\r\n".encode()


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.5f}"
    if isinstance(value, int):
        return f"{value:d}"
    return _TO_ESCAPE.sub(lambda character: f"&#{ord(character[0])};", str(value))
