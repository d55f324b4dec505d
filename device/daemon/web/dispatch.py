"""From a request's text to a call of the method that it names, and from its outcome to a reply."""

import inspect
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, TypeVar

from msgspec import NODEFAULT, Meta, Struct, defstruct, structs

from ....common.checking import checked
from ....common.errors import FovealError, describe_unexpected

Reply = dict[str, Any]
Number = Annotated[int, Meta(gt=-(2**63), lt=2**63 - 1)] | Annotated[float, Meta(ge=-1e300, le=1e300)]

_Method = TypeVar("_Method", bound=Callable[..., Awaitable[Reply | None]])
# For each type of request, what its fields must be.
_FIELDS: dict[str, type[Struct]] = {}

_log = logging.getLogger(__name__)


def request(method: _Method) -> _Method:
    """Makes a method a type of request, whose fields are checked against the method's annotations."""
    _, *parameters = inspect.signature(method).parameters.values()
    fields = [
        (each.name, each.annotation, NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    _FIELDS[method.__name__] = defstruct(method.__name__, fields, kw_only=True, forbid_unknown_fields=True)
    return method


async def dispatch(requests: object, text: str | bytes) -> Reply:
    """A reply or an error, under the request's `id`."""
    request_id = None
    try:
        fields = _parsed(text)
        request_id = checked(fields.pop("id", None), Number | str | None, "id must be a number or text")
        kind = checked(
            fields.pop("type", None), Literal[*_FIELDS], f"type must be one of {', '.join(_FIELDS)}"
        )
        arguments = structs.asdict(checked(fields, _FIELDS[kind], f"{kind}: {{}}"))
        return {"type": "reply", "id": request_id, **(await getattr(requests, kind)(**arguments) or {})}
    except (FovealError, OSError) as error:
        return {"type": "error", "id": request_id, "message": str(error)}
    except Exception as error:  # The client's stream, and any run that it has started, go on.
        _log.exception("A request failed.")
        return {"type": "error", "id": request_id, "message": describe_unexpected(error)}


def _parsed(text: str | bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise FovealError('a request must be a JSON object, such as {"type": "status"}')
    return fields
