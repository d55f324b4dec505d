"""Checks untrusted values against type annotations."""

from typing import Any

import msgspec

from .errors import FovealError


def checked(value: object, kind: Any, complaint: str) -> Any:
    """`value` as a `kind`. Otherwise the error is `complaint`, in which {} stands for what was wrong."""
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:  # JSON's text may hold a lone surrogate.
        raise FovealError(complaint.replace("{}", f"{error!s:.200}".replace("$.", ""))) from None
